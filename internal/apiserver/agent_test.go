package apiserver_test

import (
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

// agentSuite covers what the server does for every agent: presence and long polls.
type agentSuite struct{ serverSuite }

var _ = gc.Suite(&agentSuite{})

var web0 = names.NewUnitTag("web/0")

func (s *agentSuite) SetUpTest(c *gc.C) {
	s.serverSuite.SetUpTest(c)
	s.Deploy(c, charmtest.New("web"), 1)
}

func (s *agentSuite) TestPresenceFollowsConnections(c *gc.C) {
	user := s.Admin(c, statetest.ModelUUID)
	shown := func() string {
		var full params.FullStatus
		c.Assert(user.Call(s.ctx, "Client", 6, "FullStatus", nil, &full), jc.ErrorIsNil)
		web := full.Applications["web"]
		unit := web.Units["web/0"]
		return full.Machines["0"].AgentStatus.Status + " " + unit.AgentStatus.Status + " " + unit.WorkloadStatus.Status + " " + web.Status.Status
	}
	c.Check(shown(), gc.Equals, "pending allocating waiting waiting")

	c.Assert(s.Model.SetMachineStatus(s.ctx, "0", status.Info{Status: status.Started}), jc.ErrorIsNil)
	update := agentapi.UnitUpdate{Agent: &status.Info{Status: status.Idle}, Workload: &status.Info{Status: status.Active}}
	c.Assert(s.Model.UpdateUnit(s.ctx, "web/0", update), jc.ErrorIsNil)
	// The controller's agent is machine-0 too, but not this model's.
	s.Open(c, s.ControllerAgentInfo(statetest.ModelUUID))
	c.Check(shown(), gc.Equals, "down lost unknown unknown")

	s.exchange(c, s.dial(c, modelPath+"/api", nil), loginFrame(s.Info(statetest.ModelUUID, names.NewMachineTag("0"))))
	unit := s.Agent(c, web0)
	c.Check(shown(), gc.Equals, "started idle active active")

	unit.Close()
	s.eventually(c, "the unit is lost", func() bool { return shown() == "started lost unknown unknown" })
	// The machine's socket stays open, as a frozen agent's would.
	s.clock.Advance(30 * time.Second)
	c.Check(shown(), gc.Equals, "started lost unknown unknown")
	s.clock.Advance(30 * time.Second)
	s.eventually(c, "the machine is down", func() bool { return shown() == "down lost unknown unknown" })
}

func (s *agentSuite) TestWatchWakesForItsValueOnlyAndSurvivesARestart(c *gc.C) {
	watch := agentapi.NewUniter(s.Agent(c, web0)).WatchRetryStrategy()
	first, err := watch(s.ctx, "")
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(first.Value.Enabled, jc.IsTrue)

	failed := make(chan error, 1)
	go func() {
		_, err := watch(s.ctx, first.Token)
		failed <- err
	}()
	c.Assert(s.Model.UpdateConfig(s.ctx, map[string]any{"unrelated": "x"}, nil), jc.ErrorIsNil)
	s.Restart(c)
	err = <-failed
	c.Check(errors.Is(err, api.ErrBroken), jc.IsTrue, gc.Commentf("%v", err))

	resumed := agentapi.NewUniter(s.Agent(c, web0)).WatchRetryStrategy()
	go func() { failed <- s.Model.UpdateConfig(s.ctx, map[string]any{"automatically-retry-hooks": false}, nil) }()
	second, err := resumed(s.ctx, first.Token)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(second.Value.Enabled, jc.IsFalse)
	c.Check(second.Token, gc.Not(gc.Equals), first.Token)
	c.Check(<-failed, jc.ErrorIsNil)
}
