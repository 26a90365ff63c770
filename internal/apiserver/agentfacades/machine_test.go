package agentfacades_test

import (
	"context"
	"encoding/json"
	"time"

	"github.com/juju/clock/testclock"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/apiserver/apiservertest"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/names"
)

// machineSuite is connected as machine 0, which hosts db/0. Machine 1 hosts db/1.
// What the methods do for an honest agent is tested with the workers that call them.
type machineSuite struct {
	ctx            context.Context
	clock          *testclock.Clock
	server         *apiservertest.Server
	machine, admin *api.Conn
}

var _ = gc.Suite(&machineSuite{ctx: context.Background()})

func (s *machineSuite) SetUpTest(c *gc.C) {
	s.clock = testclock.NewClock(time.Now())
	s.server = apiservertest.StartWith(c, s.clock)
	s.server.Deploy(c, charmtest.New("db"), 2)
	s.machine = s.server.Agent(c, names.NewMachineTag("0"))
	s.admin = s.server.Admin(c, statetest.ModelUUID)
}

func (s *machineSuite) TearDownTest(c *gc.C) { s.server.Close(c) }

func (s *machineSuite) TestDeployerReachesOnlyItsOwnUnits(c *gc.C) {
	const password = "a-password-that-is-long-enough"
	deployer := agentapi.NewDeployer(s.machine)
	units, err := deployer.WatchUnits()(s.ctx, "")
	c.Assert(err, jc.ErrorIsNil)
	c.Check(units.Value, jc.DeepEquals, map[string]life.Value{"db/0": life.Alive})

	c.Check(deployer.SetPassword(s.ctx, "db/0", password), jc.ErrorIsNil)
	c.Check(deployer.SetPassword(s.ctx, "db/1", password), gc.ErrorMatches, "permission denied")
	c.Check(deployer.SetPassword(s.ctx, "db", password), gc.ErrorMatches, `unit name "db" not valid`)
	c.Check(deployer.Remove(s.ctx, "db/1"), gc.ErrorMatches, "permission denied")
	c.Check(deployer.Remove(s.ctx, "db/0"), gc.ErrorMatches, "cannot remove unit db/0: .*")
	c.Check(deployer.Remove(s.ctx, "db/9"), jc.ErrorIsNil)
}

func (s *machineSuite) TestUnitFollowsItsMachinesVersion(c *gc.C) {
	watch := agentapi.NewAgent(s.server.Agent(c, names.NewUnitTag("db/0"))).WatchWantedVersion()
	wanted, err := watch(s.ctx, "")
	c.Assert(err, jc.ErrorIsNil)
	c.Check(wanted.Value, gc.Equals, version.Current())

	newer := version.CurrentBinary()
	newer.Number.Build++
	c.Assert(agentapi.NewAgent(s.machine).SetVersion(s.ctx, newer), jc.ErrorIsNil)
	wanted, err = watch(s.ctx, wanted.Token)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(wanted.Value, gc.Equals, newer.Number)
}

// askReport returns a channel that delivers the target's report, or the error's text.
func (s *machineSuite) askReport(target string) chan string {
	outcome := make(chan string, 1)
	go func() {
		var result params.EngineReport
		if err := s.admin.Call(s.ctx, "Engines", 1, "Report", params.EngineReportArgs{Target: target}, &result); err != nil {
			outcome <- err.Error()
			return
		}
		outcome <- string(result.Report)
	}()
	return outcome
}

func (s *machineSuite) TestEachEngineAnswersForItself(c *gc.C) {
	controller := s.server.Open(c, s.server.ControllerAgentInfo(statetest.ModelUUID))
	for target, engine := range map[string]agentapi.Engines{
		"0":     agentapi.NewEngines(s.machine),
		"db/1":  agentapi.NewEngines(s.server.Agent(c, names.NewUnitTag("db/1"))),
		"model": agentapi.NewModelEngines(controller),
	} {
		outcome := s.askReport(target)
		request, err := engine.AwaitRequest(s.ctx)
		c.Assert(err, jc.ErrorIsNil)
		earlier := agentapi.ReportRequest{Serial: request.Serial - 1}
		c.Assert(engine.Answer(s.ctx, earlier, json.RawMessage(`"stale"`)), jc.ErrorIsNil)
		c.Assert(engine.Answer(s.ctx, request, json.RawMessage(`"fresh"`)), jc.ErrorIsNil)
		c.Check(<-outcome, gc.Equals, `"fresh"`)
	}

	// The controller's tag is machine-0 too, but it is not this model's machine.
	for _, impostor := range []agentapi.Engines{agentapi.NewEngines(controller), agentapi.NewModelEngines(s.machine)} {
		_, err := impostor.AwaitRequest(s.ctx)
		c.Check(errors.Is(err, errors.Unauthorized), jc.IsTrue)
	}
}

func (s *machineSuite) TestReportSaysWhyThereIsNone(c *gc.C) {
	for target, want := range map[string]string{
		"db":   `"db" is not a machine id, a unit name or "model"`,
		"7":    `machine 7 not found`,
		"1":    `the agent of machine 1 is not connected to the controller\nCheck .*`,
		"db/0": `the agent of unit db/0 is not connected to the controller\nThe report of its machine .*`,
	} {
		c.Check(<-s.askReport(target), gc.Matches, want)
	}

	outcome := s.askReport("0")
	_, err := agentapi.NewEngines(s.machine).AwaitRequest(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	s.clock.Advance(15 * time.Second)
	agenttest.Await(c, "the time-out", func() bool { return len(outcome) > 0 })
	c.Check(<-outcome, gc.Matches, `the agent of machine 0 did not answer within 15s\n.*`)
}
