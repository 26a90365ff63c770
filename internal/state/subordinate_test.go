package state_test

import (
	"maps"
	"slices"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type subordinateSuite struct{ fixture }

var _ = gc.Suite(&subordinateSuite{})

func logsCharm() charmtest.Files {
	return charmtest.New("logs", "subordinate: true", "requires: {host: {interface: juju-info, scope: container}}")
}

// attached runs db/0 and db/1 with logs/0 and logs/1, all in relation 0.
func (s *subordinateSuite) attached(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 2)
	s.deploy(c, logsCharm(), state.DeployArgs{})
	must(s.Model.AddRelation(s.ctx, "db", "logs"))(c)
	s.enter(c, 0, "db/0", "db/1")
	statetest.StartUnits(c, s.Model, "logs/0", "logs/1")
	s.enter(c, 0, "logs/0", "logs/1")
}

func (s *subordinateSuite) TestEachPairSeesOnlyItself(c *gc.C) {
	s.attached(c)
	principal, subordinate := s.snapshot(c, "db/1"), s.snapshot(c, "logs/1")
	c.Check(principal.Subordinates, jc.DeepEquals, []string{"logs/1"})
	c.Check(principal.Relations[0].Implicit, jc.IsTrue)
	c.Check(principal.Relations[0].Members, jc.DeepEquals, map[string]int64{"logs/1": 1})
	c.Check(subordinate.Principal, gc.Equals, "db/1")
	c.Check(subordinate.MachineID, gc.Equals, principal.MachineID)
	c.Check(subordinate.Relations[0].Members, jc.DeepEquals, map[string]int64{"db/1": 1})
	s.view(c, func(v state.ModelView) {
		ok(c, errorOf(v.Databag("logs/1", 0, "db/1")))
		failsWith(c, errorOf(v.Databag("logs/1", 0, "db/0")), errors.NotFound, ".*settings not found")
		goal := must(v.GoalState("logs/1"))(c)
		c.Check(slices.Sorted(maps.Keys(goal.Relations["host"])), jc.DeepEquals, []string{"db", "db/1"})
	})
	s.refused(c, errors.NotValid, ".*it is a subordinate, .*", func() error { return errorOf(s.Model.AddUnits(s.ctx, "logs", 1, nil)) })
	s.refused(c, errors.NotValid, ".*a subordinate of db/0\n.*remove-relation logs db.*", func() error { return s.Model.DestroyUnit(s.ctx, "logs/0", forced) })
}

func (s *subordinateSuite) TestAnotherPrincipalHasItsOwnUnits(c *gc.C) {
	s.attached(c)
	statetest.Deploy(c, s.Model, charmtest.New("cache"), 1)
	other := must(s.Model.AddRelation(s.ctx, "cache", "logs"))(c).ID
	s.enter(c, other, "cache/0")
	statetest.StartUnits(c, s.Model, "logs/2")
	c.Check(s.snapshot(c, "logs/0").Relations, gc.HasLen, 1)
	s.refused(c, errors.NotFound, ".*relation not found", func() error { return errorOf(s.Model.EnterRelation(s.ctx, "logs/0", other)) })

	ok(c, s.Model.DestroyRelation(s.ctx, other, gently))
	s.clean(c)
	c.Check(s.unitLife(c, "logs/2"), gc.Equals, life.Dying)
	c.Check(s.unitLife(c, "logs/0"), gc.Equals, life.Alive)
}

func (s *subordinateSuite) TestPrincipalGoesLast(c *gc.C) {
	s.attached(c)
	c.Check(must(s.Model.DestroyApplication(s.ctx, "db", state.Removal{DryRun: true}))(c), jc.DeepEquals, []string{"db/0", "logs/0", "db/1", "logs/1"})
	ok(c, s.Model.DestroyUnit(s.ctx, "db/0", gently))
	c.Check(s.unitLife(c, "logs/0"), gc.Equals, life.Dying)
	s.refused(c, state.ErrTooEarly, ".*unit has subordinates: it waits for unit logs/0", func() error { return s.Model.EnsureUnitDead(s.ctx, "db/0") })
	s.finishUnit(c, "logs/0")
	c.Check(s.machineLife(c, "0"), gc.Equals, life.Alive)
	s.finishUnit(c, "db/0")
	c.Check(s.machineLife(c, "0"), gc.Equals, life.Dying)

	ok(c, s.Model.DestroyUnit(s.ctx, "db/1", forced))
	s.clean(c)
	c.Check(s.unitLife(c, "logs/1"), gc.Equals, gone)
	c.Check(s.applicationLife(c, "logs"), gc.Equals, life.Alive)
}

func (s *subordinateSuite) TestRelatingAgainReplacesADyingUnit(c *gc.C) {
	s.attached(c)
	ok(c, s.Model.DestroyRelation(s.ctx, 0, forced))
	s.clean(c)
	s.enter(c, must(s.Model.AddRelation(s.ctx, "db", "logs"))(c).ID, "db/0")
	c.Check(s.snapshot(c, "db/0").Subordinates, jc.DeepEquals, []string{"logs/0"})
	s.finishUnit(c, "logs/0")
	c.Check(s.snapshot(c, "db/0").Subordinates, jc.DeepEquals, []string{"logs/2"})
}

func (s *subordinateSuite) TestGoalStateHasUnitsThatHaveNotStarted(c *gc.C) {
	s.related(c)
	must(s.Model.AddUnits(s.ctx, "db", 1, nil))(c)
	ok(c, s.Model.DestroyUnit(s.ctx, "web/1", gently))
	is := func(status string) agentapi.Goal { return agentapi.Goal{Status: status, Since: s.clock.Now()} }
	s.view(c, func(v state.ModelView) {
		c.Check(must(v.GoalState("web/0"))(c), jc.DeepEquals, agentapi.GoalState{
			Units:     agentapi.Goals{"web/0": is("waiting"), "web/1": is("dying")},
			Relations: map[string]agentapi.Goals{"db": {"db": is("joined"), "db/0": is("waiting"), "db/1": is("waiting")}},
		})
	})
}
