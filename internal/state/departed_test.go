package state_test

import (
	"strings"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

func (s *relationSuite) TestRemovedUnitsDatabagsLastAsLongAsTheRelation(c *gc.C) {
	s.related(c)
	stored := func() (size int) {
		for key, value := range s.dump(c, "") {
			if strings.Contains(key, "/databags/") {
				size += len(key) + len(value)
			}
		}
		return size
	}
	written := map[string]agentapi.Settings{}
	comeAndGo := func(value string) {
		unit := must(s.Model.AddUnits(s.ctx, "db", 1, nil))(c)[0]
		statetest.StartUnits(c, s.Model, unit)
		s.enter(c, dbID, unit)
		change := agentapi.RelationChange{ID: dbID, Unit: map[string]string{"name": unit, "value": value}}
		ok(c, s.Model.CommitHook(s.ctx, unit, agentapi.Commit{Sequence: 1, Relations: []agentapi.RelationChange{change}}))
		s.view(c, func(v state.ModelView) { written[unit] = must(v.Databag("web/0", dbID, unit))(c) })
		ok(c, s.Model.DestroyUnit(s.ctx, unit, gently))
		s.finishUnit(c, unit)
	}
	const units = 66 // More than one pack holds.
	before := stored()
	for range units {
		comeAndGo("small")
	}
	each := (stored() - before) / units
	c.Check(each < 50, jc.IsTrue, gc.Commentf("%d bytes for each unit", each))
	comeAndGo(strings.Repeat("large", 1000))

	s.view(c, func(v state.ModelView) {
		for unit, bag := range written {
			c.Check(bag.Values["name"], gc.Equals, unit)
			c.Check(must(v.Databag("web/0", dbID, unit))(c), jc.DeepEquals, bag)
		}
		failsWith(c, errorOf(v.Databag("web/0", dbID, "db/99")), errors.NotFound, ".*settings not found")
	})

	ok(c, s.Model.DestroyRelation(s.ctx, dbID, forced))
	s.clean(c)
	for key := range s.dump(c, "") {
		c.Check(key, gc.Not(jc.Contains), "/pack-")
	}
}
