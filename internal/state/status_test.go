package state_test

import (
	"strings"
	"time"

	"github.com/juju/errors"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

type statusSuite struct{ fixture }

var _ = gc.Suite(&statusSuite{})

func (s *statusSuite) update(unit string, update agentapi.UnitUpdate) func() error {
	return func() error { return s.Model.UpdateUnit(s.ctx, unit, update) }
}

func (s *statusSuite) application(c *gc.C) state.ApplicationOverview {
	return s.overview(c).Applications[0]
}

func (s *statusSuite) TestNewUnitSaysWhatItWaitsFor(c *gc.C) {
	units := s.deploy(c, dbCharm(), state.DeployArgs{NumUnits: 1})
	message := func() string { return s.application(c).Units[0].Workload.Message }
	ok(c, s.Model.AssignUnits(s.ctx, units))
	c.Check(message(), gc.Equals, "waiting for machine")
	statetest.Provision(c, s.Model, "0")
	c.Check(message(), gc.Equals, "installing agent")
	statetest.StartUnits(c, s.Model, units...)
	c.Check(message(), gc.Equals, "agent initialising")

	// The same words from a charm are the charm's.
	ok(c, s.update("db/0", agentapi.UnitUpdate{
		Agent: &status.Info{Status: status.Executing}, Workload: &status.Info{Status: status.Waiting, Message: "waiting for machine"},
	})())
	c.Check(message(), gc.Equals, "waiting for machine")
}

func (s *statusSuite) TestRepeatKeepsItsTime(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 1)
	s.lead(c, "db/0")
	active := &status.Info{Status: status.Active, Message: "ready"}
	report := s.update("db/0", agentapi.UnitUpdate{Workload: active, Application: active, WorkloadVersion: new("16.2"), CharmURL: new("local:db-0")})
	s.clock.Advance(time.Minute)
	ok(c, report())
	unit := s.application(c).Units[0]
	c.Check(unit.Workload.Since, gc.Equals, s.clock.Now())
	c.Check(unit.WorkloadVersion, gc.Equals, "16.2")
	c.Check(unit.CharmURL, gc.Equals, "local:db-0")

	s.clock.Advance(time.Minute)
	s.unchanged(c, func() { ok(c, report()) })
}

func (s *statusSuite) TestFailedHookShowsAsWorkloadError(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 2)
	ok(c, s.update("db/1", agentapi.UnitUpdate{
		Agent: &status.Info{Status: status.Error, Message: `hook failed: "start"`}, Workload: &status.Info{Status: status.Blocked},
	})())
	application := s.application(c)
	c.Check(application.Units[1].Agent.Status, gc.Equals, status.Idle)
	c.Check(application.Units[1].Workload.Message, gc.Equals, `hook failed: "start"`)
	c.Check(application.Status.Status, gc.Equals, status.Error)

	ok(c, s.update("db/1", agentapi.UnitUpdate{Agent: &status.Info{Status: status.Idle}})())
	c.Check(s.application(c).Status.Status, gc.Equals, status.Blocked)
}

func (s *statusSuite) TestApplicationStatusIsTheLeaders(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 2)
	s.lead(c, "db/0")
	active := &status.Info{Status: status.Active}
	s.refused(c, state.ErrNotLeader, ".*this unit is not the leader", s.update("db/1", agentapi.UnitUpdate{Workload: active, Application: active}))
	ok(c, s.update("db/0", agentapi.UnitUpdate{Application: active})())
	s.view(c, func(v state.ModelView) {
		failsWith(c, errorOf(v.ApplicationStatus("db/1")), state.ErrNotLeader, "this unit is not the leader")
		result := must(v.ApplicationStatus("db/0"))(c)
		c.Check(result.Application.Status, gc.Equals, status.Active)
		c.Check(result.Units["db/1"].Status, gc.Equals, status.Waiting)
	})
}

func (s *statusSuite) TestBadStatus(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 1)
	s.refused(c, errors.NotValid, `.*invalid status "error" for a workload.*`,
		s.update("db/0", agentapi.UnitUpdate{Workload: &status.Info{Status: status.Error}}))
	s.refused(c, errors.QuotaLimitExceeded, ".*a status may hold at most 256 KiB",
		s.update("db/0", agentapi.UnitUpdate{Workload: &status.Info{Status: status.Active, Message: strings.Repeat("x", 1<<20)}}))
	s.refused(c, errors.NotValid, `.*invalid status "active" for a machine's agent.*`, func() error {
		return s.Model.SetMachineStatus(s.ctx, "0", status.Info{Status: status.Active})
	})
	s.refused(c, errors.NotFound, ".*machine 9 not found", func() error {
		return s.Model.SetInstanceStatus(s.ctx, "9", status.Info{Status: status.Running})
	})
}

func (s *statusSuite) TestEachAgentHasItsOwnVersion(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 1)
	older, newer := version.MustParse("3.6.14.1"), version.MustParse("3.6.14.2")
	ok(c, s.Model.SetAgentVersion(s.ctx, names.NewUnitTag("db/0"), older))
	ok(c, s.Model.SetAgentVersion(s.ctx, names.NewMachineTag("0"), newer))
	c.Check(s.application(c).Units[0].AgentVersion, gc.Equals, older)
	c.Check(s.overview(c).Machines[0].Status.AgentVersion, gc.Equals, newer)
}

func (s *statusSuite) TestModelProblem(c *gc.C) {
	for _, message := range []string{"cannot reach the cloud", ""} {
		ok(c, s.Model.SetProblem(s.ctx, message))
		c.Check(s.overview(c).Status.Message, gc.Equals, message)
	}
}

func (s *statusSuite) BenchmarkOverviewOf1000Units(c *gc.C) {
	ok(c, s.Model.AssignUnits(s.ctx, s.deploy(c, dbCharm(), state.DeployArgs{NumUnits: 1000})))
	c.ResetTimer()
	for range c.N {
		s.overview(c)
	}
}
