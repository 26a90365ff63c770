package model

import (
	"net"
	"strings"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

type engineSuite struct{ fixture }

var _ = gc.Suite(&engineSuite{})

func (s *engineSuite) deploy(c *gc.C, units int) {
	_, err := s.model.Deploy(s.ctx, state.DeployArgs{CharmURL: statetest.AddCharm(c, s.model, charmtest.New("db")).URL, NumUnits: units})
	c.Assert(err, jc.ErrorIsNil)
}

func (s *engineSuite) awaitProblem(c *gc.C, text string) {
	s.await(c, func(v state.ModelView) bool { return strings.Contains(v.Status().Message, text) })
}

func (s *engineSuite) TestFromDeployToRemovedModel(c *gc.C) {
	s.start(c)
	s.deploy(c, 2)
	s.awaitProvisioned(c, "0", "1")
	c.Check(s.report(undertakerName)[dependency.KeyWaitingFor], gc.Equals, notAliveFlagName)

	// No agent answers, so only the cleaner's timer can finish this.
	s.cloud.fail("destroy", errors.New("network in use"))
	c.Assert(s.model.Destroy(s.ctx, state.Removal{Force: true, MaxWait: 200 * time.Millisecond}), jc.ErrorIsNil)
	s.awaitProblem(c, "cannot release the model's cloud resources: network in use; retrying")
	c.Check(s.cloud.running(), gc.HasLen, 0)

	s.cloud.on("destroy", nil)
	s.awaitEnd(c, s.engine)
	c.Check(s.cloud.destroyed, jc.IsTrue)
	_, err := state.ReadModel(s.ctx, s.model, func(v state.ModelView) (state.Model, error) { return v.Model(), nil })
	c.Check(errors.Is(err, state.ErrModelNotFound), jc.IsTrue)

	s.start(c)
	s.awaitEnd(c, s.engine)
}

func (s *engineSuite) TestControllerModelStopsAtDead(c *gc.C) {
	s.start(c)
	hosted := s.engine
	s.cloud, s.model = newFakeCloud(), s.server.State.Model(statetest.ControllerModelUUID)
	s.config.Model = names.NewModelTag(statetest.ControllerModelUUID)
	s.start(c)
	c.Assert(s.server.State.DestroyController(s.ctx, true, state.Removal{}), jc.ErrorIsNil)
	s.await(c, func(v state.ModelView) bool { return v.Model().Life == life.Dead })
	s.awaitEnd(c, hosted)
	s.eventually(c, func() bool { return s.report(undertakerName)[dependency.KeyState] == "stopped" })
	s.eventually(c, func() bool { return s.report(unitAssignerName)[dependency.KeyRootCause] == notDeadFlagName })
	s.stop(c)
	c.Check(s.cloud.destroyed, jc.IsFalse)
}

func (s *engineSuite) TestWaitsForTheLease(c *gc.C) {
	rival := s.model.Responsibility("machine-7")
	granted, err := rival.Claim(s.ctx, state.MaxLease)
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(granted, jc.IsTrue)
	s.addMachines(c, 1)
	s.start(c)
	s.eventually(c, func() bool { return s.report(isResponsibleFlagName)[dependency.KeyState] == "started" })
	s.eventually(c, func() bool { return s.report(provisionerName)[dependency.KeyRootCause] == isResponsibleFlagName })
	c.Check(s.cloud.starts(), gc.HasLen, 0)

	c.Assert(rival.Release(s.ctx), jc.ErrorIsNil)
	s.awaitProvisioned(c, "0")
}

func (s *engineSuite) TestEveryWriteIsFenced(c *gc.C) {
	s.deploy(c, 1)
	c.Assert(s.model.Destroy(s.ctx, state.Removal{}), jc.ErrorIsNil)
	conn, err := api.Open(s.ctx, api.Info{
		Addrs: s.config.APIAddresses, CACert: s.config.CACert, ModelTag: s.config.Model,
		Tag: s.config.Tag, Password: s.config.APIPassword, Nonce: s.config.Nonce,
	}, api.DialOpts{})
	c.Assert(err, jc.ErrorIsNil)
	defer conn.Close()

	provisioner := agentapi.NewProvisioner(conn)
	_, prepare := provisioner.Prepare(s.ctx, agentapi.PrepareArgs{Machine: "0", Password: statetest.AgentPassword, Nonce: "n"})
	_, cleanup := agentapi.NewCleaner(conn).Cleanup(s.ctx)
	_, scale := agentapi.NewScaler(conn).Scale(s.ctx, agentapi.ScaleArgs{Application: "db"})
	for i, err := range []error{
		prepare,
		provisioner.Confirm(s.ctx),
		provisioner.SetInstance(s.ctx, statetest.Instance("0")),
		provisioner.SetInstanceStatus(s.ctx, "0", status.Info{Status: status.Running}),
		provisioner.EnsureDead(s.ctx, "0"),
		provisioner.MarkForRemoval(s.ctx, "0"),
		cleanup,
		scale,
		agentapi.NewImageUpdater(conn).Record(s.ctx, agentapi.ImageListing{Source: "elsewhere"}),
		agentapi.NewModel(conn).SetProblem(s.ctx, "problem"),
		agentapi.NewUnitAssigner(conn).Assign(s.ctx),
		agentapi.NewMachineUndertaker(conn).Remove(s.ctx, "0"),
		agentapi.NewUndertaker(conn).MarkDead(s.ctx),
		agentapi.NewUndertaker(conn).Remove(s.ctx),
	} {
		c.Check(params.ErrCode(err), gc.Equals, params.CodeLeaseNotHeld, gc.Commentf("call %d: %v", i, err))
	}
}

func (s *engineSuite) TestCloudThatWillNotOpenShowsInTheModelsStatus(c *gc.C) {
	s.cloud.fail("open", errors.New("no such socket"))
	s.start(c)
	s.awaitProblem(c, `cannot open cloud "local": no such socket`)
	s.cloud.on("open", nil)
	s.await(c, func(v state.ModelView) bool { return v.Status().Message == "" })
}

func (s *engineSuite) TestNewConfigReachesTheProviderInPlace(c *gc.C) {
	s.addMachines(c, 1)
	s.start(c)
	s.awaitProvisioned(c, "0")
	s.cloud.fail("open", errors.New("opened twice"))
	c.Assert(s.model.UpdateConfig(s.ctx, map[string]any{"default-base": "ubuntu@22.04"}, nil), jc.ErrorIsNil)
	s.eventually(c, func() (applied bool) {
		s.cloud.locked(func() { applied = s.cloud.spec.Config.DefaultBase() == "ubuntu@22.04" })
		return applied
	})
	c.Check(s.report(environTrackerName)[dependency.KeyLastError], gc.IsNil)
}

func (s *engineSuite) TestReportAndFailuresReachTheUser(c *gc.C) {
	s.cloud.fail("open", errors.New("no such socket"))
	s.start(c)
	s.await(c, func(v state.ModelView) bool {
		failing := v.FailingWorkers()[s.config.Model.String()]
		return len(failing) == 1 && failing[0].Name == environTrackerName && strings.Contains(failing[0].Error, "no such socket")
	})
	var result params.EngineReport
	err := s.server.Admin(c, statetest.ModelUUID).Call(s.ctx, "Engines", 1, "Report", params.EngineReportArgs{Target: "model"}, &result)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(string(result.Report), gc.Matches, `.*"environ-tracker":.*no such socket.*`)
}

func (s *engineSuite) TestMovesToANewAddressWithThePasswordThatItBorrowed(c *gc.C) {
	s.start(c)
	s.addMachines(c, 1)
	s.awaitProvisioned(c, "0")
	_, port, _ := net.SplitHostPort(s.server.Addr)
	moved := net.JoinHostPort("localhost", port)
	c.Assert(s.agent.ChangeConfig(func(conf *agent.Config) error {
		conf.APIAddresses, conf.UpgradedToVersion = []string{moved}, version.Current()
		return nil
	}), jc.ErrorIsNil)
	s.eventually(c, func() bool { return agenttest.Lookup(s.report(common.APICallerName), "report", "address") == moved })
	c.Check(s.agent.CurrentConfig().APIPassword, gc.Equals, statetest.ControllerPassword)
}

func (s *engineSuite) TestCarriesOnAfterTheServerRestarts(c *gc.C) {
	started := s.cloud.hang("started 0")
	s.deploy(c, 1)
	s.start(c)
	s.receive(c, started)
	s.server.Restart(c)
	s.awaitProvisioned(c, "0")
	c.Check(s.cloud.starts(), gc.HasLen, 1)
}
