package state_test

import (
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
)

type unitSuite struct{ fixture }

var _ = gc.Suite(&unitSuite{})

func (s *unitSuite) TestAssignmentFollowsTheOrderOfRequests(c *gc.C) {
	s.reopen(c, func(args *state.InitializeArgs) { args.ModelConstraints = must(constraints.Parse("cores=2 mem=1G"))(c) })
	want := s.deploy(c, webCharm(), state.DeployArgs{NumUnits: 11, Constraints: must(constraints.Parse("mem=4G"))(c)})
	want = append(want, s.deploy(c, dbCharm(), state.DeployArgs{NumUnits: 1})...)
	queue := statetest.Read(c, s.Model, state.ModelView.UnassignedUnits)
	c.Assert(queue, jc.DeepEquals, want)

	ok(c, s.Model.AssignUnits(s.ctx, queue))
	s.unchanged(c, func() { ok(c, s.Model.AssignUnits(s.ctx, append(queue, "lost/0"))) })
	s.view(c, func(v state.ModelView) {
		for i, machine := range v.Machines() {
			c.Check(v.MachineUnits(machine.ID), jc.DeepEquals, []state.Unit{{Name: want[i], Life: life.Alive, MachineID: strconv.Itoa(i)}})
		}
		c.Check(v.Machines()[0].Constraints.String(), gc.Equals, "cores=2 mem=4096M")
	})
}

func (s *unitSuite) TestConcurrentRequestsGetTheirOwnUnits(c *gc.C) {
	s.deploy(c, dbCharm(), state.DeployArgs{})
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() {
			units, err := s.Model.AddUnits(s.ctx, "db", 2, nil)
			c.Check(err, jc.ErrorIsNil)
			c.Check(s.Model.AssignUnits(s.ctx, units), jc.ErrorIsNil)
		})
	}
	wg.Wait()
	c.Check(s.overview(c).Applications[0].Units, gc.HasLen, 40)
	c.Check(s.overview(c).Machines, gc.HasLen, 40)
}

func (s *unitSuite) TestLastOfConcurrentRemovalsTakesTheApplication(c *gc.C) {
	id := statetest.AddMachine(c, s.Model)
	units := s.deploy(c, webCharm(), state.DeployArgs{NumUnits: 12, Placement: slices.Repeat([]string{id}, 12)})
	statetest.StartUnits(c, s.Model, units...)
	s.enter(c, ringID, units...)
	must(s.Model.DestroyApplication(s.ctx, "web", gently))(c)
	var wg sync.WaitGroup
	for _, unit := range units {
		wg.Go(func() {
			c.Check(s.Model.EnsureUnitDead(s.ctx, unit), jc.ErrorIsNil)
			c.Check(s.Model.RemoveUnit(s.ctx, unit), jc.ErrorIsNil)
		})
	}
	wg.Wait()
	c.Check(s.applicationLife(c, "web"), gc.Equals, gone)
	c.Check(s.machineLife(c, id), gc.Equals, life.Dying)
}

func (s *unitSuite) TestLifeCycle(c *gc.C) {
	s.related(c)
	s.lead(c, "web/0")
	ok(c, s.Model.UpdateUnit(s.ctx, "web/0", agentapi.UnitUpdate{Agent: &status.Info{Status: status.Idle}}))
	ensureDead := func() error { return s.Model.EnsureUnitDead(s.ctx, "web/0") }
	remove := func() error { return s.Model.RemoveUnit(s.ctx, "web/0") }
	s.refused(c, state.ErrTooEarly, ".*it is alive", ensureDead)
	s.refused(c, state.ErrTooEarly, ".*it is alive", remove)

	ok(c, s.Model.DestroyUnit(s.ctx, "web/0", gently))
	c.Check(s.snapshot(c, "db/0").Relations[0].Members, jc.DeepEquals, map[string]int64{"web/1": 1})
	s.refused(c, state.ErrTooEarly, ".*its agent has not finished", remove)
	s.lead(c, "web/0")

	ok(c, ensureDead())
	s.unchanged(c, func() { ok(c, ensureDead()) })
	failsWith(c, errorOf(s.Model.Leadership("web/0").Claim(s.ctx, time.Minute)), state.ErrDead, ".*unit web/0 is dead")
	s.lead(c, "web/1")
	c.Check(s.machineLife(c, "0"), gc.Equals, life.Alive)

	ok(c, remove())
	s.unchanged(c, func() { ok(c, remove()) })
	c.Check(s.machineLife(c, "0"), gc.Equals, life.Dying)
	c.Check(s.applicationLife(c, "web"), gc.Equals, life.Alive)
}

func (s *unitSuite) TestUnitWithoutAgentGoesAtOnce(c *gc.C) {
	s.deploy(c, dbCharm(), state.DeployArgs{NumUnits: 3})
	ok(c, s.Model.AssignUnits(s.ctx, []string{"db/1"}))
	statetest.StartUnits(c, s.Model, "db/2")
	for _, unit := range []string{"db/0", "db/1", "db/2"} {
		ok(c, s.Model.DestroyUnit(s.ctx, unit, inMinute))
	}
	c.Check(s.unitLife(c, "db/0"), gc.Equals, gone)
	c.Check(s.unitLife(c, "db/1"), gc.Equals, gone)

	// Only its deployer knows that this one's agent was never installed.
	c.Check(s.unitLife(c, "db/2"), gc.Equals, life.Dying)
	ok(c, s.Model.RemoveUnit(s.ctx, "db/2"))
	c.Check(s.unitLife(c, "db/2"), gc.Equals, gone)
}

func (s *unitSuite) TestForceFollowsToALostMachine(c *gc.C) {
	s.related(c)
	ok(c, s.Model.DestroyUnit(s.ctx, "web/0", forced))
	ok(c, s.Model.DestroyUnit(s.ctx, "web/1", gently))
	s.finishUnit(c, "web/1")
	must(s.Model.DestroyApplication(s.ctx, "db", forced))(c)
	c.Check(s.clean(c), gc.Equals, state.DefaultMaxWait)

	s.clock.Advance(state.DefaultMaxWait)
	s.clean(c)
	for id, want := range map[string]life.Value{"0": life.Dead, "1": life.Dying, "2": life.Dead} {
		c.Check(s.machineLife(c, id), gc.Equals, want)
	}
}

func (s *unitSuite) TestForceWaitsAndLeavesTheLeaseToRunOut(c *gc.C) {
	s.related(c)
	s.lead(c, "web/0")
	ok(c, s.Model.DestroyUnit(s.ctx, "web/0", inMinute))
	ok(c, s.Model.DestroyUnit(s.ctx, "web/0", state.Removal{Force: true, MaxWait: time.Hour}))
	s.clock.Advance(59 * time.Second)
	c.Check(s.clean(c), gc.Equals, time.Second)
	c.Check(s.unitLife(c, "web/0"), gc.Equals, life.Dying)

	s.clock.Advance(time.Second)
	s.clean(c)
	c.Check(s.unitLife(c, "web/0"), gc.Equals, gone)
	c.Check(must(s.Model.Leadership("web/1").Claim(s.ctx, time.Minute))(c), jc.IsFalse)
	c.Check(s.overview(c).Applications[1].Leader, gc.Equals, "")
	failsWith(c, errorOf(s.Model.Leadership("web/0").Claim(s.ctx, time.Minute)), errors.NotFound, `.*unit "web/0" not found`)
	s.refused(c, errors.NotFound, `.*unit "web/0" not found`, func() error {
		return s.Model.MergeLeaderSettings(s.ctx, "web/0", map[string]string{"late": "yes"})
	})
}

func (s *unitSuite) TestResolve(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 1)
	s.refused(c, errors.NotValid, "cannot resolve unit db/0: it is not in an error state", func() error { return s.Model.Resolve(s.ctx, "db/0", true) })
	ok(c, s.Model.UpdateUnit(s.ctx, "db/0", agentapi.UnitUpdate{Agent: &status.Info{Status: status.Error}}))
	ok(c, s.Model.Resolve(s.ctx, "db/0", true))
	c.Check(s.snapshot(c, "db/0").Resolved, gc.Equals, agentapi.Resolved{Serial: 1, Retry: true})
	ok(c, s.Model.Resolve(s.ctx, "db/0", false))
	c.Check(s.snapshot(c, "db/0").Resolved, gc.Equals, agentapi.Resolved{Serial: 2})
}
