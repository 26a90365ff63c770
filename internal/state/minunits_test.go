package state_test

import (
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type minUnitsSuite struct{ fixture }

var _ = gc.Suite(&minUnitsSuite{})

func (s *minUnitsSuite) scale(c *gc.C, lost ...string) []string {
	return must(s.Model.Scale(s.ctx, "db", lost))(c)
}

func (s *minUnitsSuite) TestRefusals(c *gc.C) {
	statetest.StartUnits(c, s.Model, statetest.Deploy(c, s.Model, dbCharm(), 1)...)
	statetest.Deploy(c, s.Model, charmtest.New("log", "subordinate: true", "requires: {host: {interface: juju-info, scope: container}}"), 0)
	set := func(name string, n int) func() error {
		return func() error { return s.Model.SetMinUnits(s.ctx, name, n) }
	}
	s.refused(c, errors.NotFound, `.*application "web" not found`, set("web", 1))
	s.refused(c, errors.NotValid, ".*cannot be negative", set("db", -1))
	s.refused(c, errors.QuotaLimitExceeded, ".*at most 10000", set("db", 10_001))
	s.refused(c, errors.NotValid, "(?s).*it is a subordinate.*", set("log", 1))

	ok(c, set("db", 3)())
	must(s.Model.DestroyApplication(s.ctx, "db", state.Removal{}))(c)
	s.refused(c, state.ErrNotAlive, ".*is being removed", set("db", 1))
	s.unchanged(c, func() { s.scale(c) })
}

func (s *minUnitsSuite) TestOnlyTheShortfallIsAdded(c *gc.C) {
	statetest.StartUnits(c, s.Model, statetest.Deploy(c, s.Model, dbCharm(), 1)...)
	s.unchanged(c, func() { s.scale(c, "db/0") })
	ok(c, s.Model.SetMinUnits(s.ctx, "db", 2))
	c.Check(s.scale(c), jc.DeepEquals, []string{"db/1"})
	s.unchanged(c, func() { s.scale(c) })

	ok(c, s.Model.DestroyUnit(s.ctx, "db/0", state.Removal{}))
	c.Check(s.scale(c, "db/0"), jc.DeepEquals, []string{"db/2"})

	ok(c, s.Model.SetMinUnits(s.ctx, "db", 1))
	s.unchanged(c, func() { s.scale(c, "db/1") })

	ok(c, s.Model.SetMinUnits(s.ctx, "db", 300))
	c.Check(s.scale(c), gc.HasLen, 250)
	c.Check(s.scale(c), gc.HasLen, 48)

	ok(c, s.Model.SetMinUnits(s.ctx, "db", 301))
	ok(c, s.Model.Destroy(s.ctx, state.Removal{}))
	s.unchanged(c, func() { s.scale(c) })
}

func (s *minUnitsSuite) TestStandInsAreLimited(c *gc.C) {
	lost := statetest.Deploy(c, s.Model, dbCharm(), 5)
	ok(c, s.Model.SetMinUnits(s.ctx, "db", 2))
	s.unchanged(c, func() { s.scale(c, lost[:3]...) })
	c.Check(s.scale(c, lost[:4]...), jc.DeepEquals, []string{"db/5"})
	c.Check(s.scale(c, lost...), jc.DeepEquals, []string{"db/6"})
	s.unchanged(c, func() { s.scale(c, append(lost, "db/5", "db/6")...) })

	for _, unit := range lost {
		ok(c, s.Model.DestroyUnit(s.ctx, unit, state.Removal{}))
	}
	c.Check(s.scale(c, "db/5", "db/6"), jc.DeepEquals, []string{"db/7", "db/8"})
}
