package state_test

import (
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type handoverSuite struct{ fixture }

var _ = gc.Suite(&handoverSuite{})

func (s *handoverSuite) SetUpTest(c *gc.C) {
	s.fixture.SetUpTest(c)
	statetest.Deploy(c, s.Model, webCharm(), 4)
	s.lead(c, "web/0")
}

// transfer takes web/3 for lost.
func (s *handoverSuite) transfer(to string) (string, error) {
	return s.Model.TransferLeadership(s.ctx, "web", to, func(unit string) bool { return unit != "web/3" })
}

func (s *handoverSuite) granted(c *gc.C, unit string) bool {
	return must(s.Model.Leadership(unit).Claim(s.ctx, state.MaxLease))(c)
}

func (s *handoverSuite) TestOnlyTheSuccessorMayLeadAndOnlyOnceTheLeaderLetsGo(c *gc.C) {
	must(s.transfer("web/2"))(c)
	c.Check(s.snapshot(c, "web/0").Yield, jc.IsTrue)
	c.Check(s.granted(c, "web/2"), jc.IsFalse)
	c.Check(s.granted(c, "web/0"), jc.IsTrue)
	ok(c, s.Model.Leadership("web/0").Release(s.ctx))
	c.Check(s.granted(c, "web/0"), jc.IsFalse)
	c.Check(s.granted(c, "web/1"), jc.IsFalse)
	c.Check(s.granted(c, "web/2"), jc.IsTrue)
	c.Check(s.snapshot(c, "web/0").Yield, jc.IsFalse)
	c.Check(s.clean(c).Seconds(), gc.Equals, 0.0)
}

func (s *handoverSuite) TestASuccessorThatNeverComesLeavesNoVacancy(c *gc.C) {
	for to, spoil := range map[string]func(){
		"web/1": func() { s.clock.Advance(state.HandoverLimit); s.clean(c) },
		"web/2": func() { ok(c, s.Model.DestroyUnit(s.ctx, "web/2", gently)) },
	} {
		must(s.transfer(to))(c)
		ok(c, s.Model.Leadership("web/0").Release(s.ctx))
		spoil()
		c.Check(s.granted(c, "web/0"), jc.IsTrue)
		c.Check(s.snapshot(c, "web/0").Yield, jc.IsFalse)
	}
}

func (s *handoverSuite) TestUnfitUnitsAreRefusedOrPassedOver(c *gc.C) {
	ok(c, s.Model.PauseHooks(s.ctx, "alice", "web/1"))
	s.refused(c, errors.NotValid, ".*web/1 is paused\n.*", func() error { return errorOf(s.transfer("web/1")) })
	s.refused(c, errors.NotValid, ".*web/3 has no agent connected\n.*", func() error { return errorOf(s.transfer("web/3")) })
	s.refused(c, errors.NotFound, ".*it has no unit db/0", func() error { return errorOf(s.transfer("db/0")) })
	c.Check(must(s.transfer(""))(c), gc.Equals, "web/2")

	// Naming the leader calls a transfer off.
	c.Check(must(s.transfer("web/0"))(c), gc.Equals, "web/0")
	c.Check(s.snapshot(c, "web/0").Yield, jc.IsFalse)
	ok(c, s.Model.PauseHooks(s.ctx, "alice", "web/2"))
	s.refused(c, errors.NotValid, ".*no other unit that can lead\n.*", func() error { return errorOf(s.transfer("")) })
}

func (s *handoverSuite) TestAPausedUnitKeepsTheLeadButTakesItOnlyIfAllArePaused(c *gc.C) {
	s.refused(c, errors.NotFound, `cannot pause hooks: .*web/9.*`, func() error { return s.Model.PauseHooks(s.ctx, "alice", "web/0", "web/9") })
	ok(c, s.Model.PauseHooks(s.ctx, "alice", "web/0"))
	c.Check(s.granted(c, "web/0"), jc.IsTrue)
	ok(c, s.Model.Leadership("web/0").Release(s.ctx))
	c.Check(s.granted(c, "web/0"), jc.IsFalse)
	ok(c, s.Model.PauseHooks(s.ctx, "bob", "web/0", "web/1", "web/2", "web/3"))
	c.Check(s.granted(c, "web/0"), jc.IsTrue)
	c.Check(s.snapshot(c, "web/0").Pause.By, gc.Equals, "alice")
}
