package model

import (
	"time"

	"github.com/juju/clock/testclock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

func (s *engineSuite) TestLostAndRemovedUnitsAreReplaced(c *gc.C) {
	awaitPlaced := func(name string) (unit state.Unit) {
		s.await(c, func(v state.ModelView) bool {
			unit, _ = v.Unit(name)
			return unit.MachineID != ""
		})
		return unit
	}
	statetest.StartUnits(c, s.model, statetest.Deploy(c, s.model, charmtest.New("web"), 1)...)
	c.Assert(s.model.UpdateUnit(s.ctx, "web/0", agentapi.UnitUpdate{Agent: &status.Info{Status: status.Idle}}), jc.ErrorIsNil)
	agent := s.server.Agent(c, names.NewUnitTag("web/0"))
	c.Assert(s.model.UpdateConfig(s.ctx, map[string]any{config.LostUnitTimeoutKey: "20s"}, nil), jc.ErrorIsNil)
	c.Assert(s.model.SetMinUnits(s.ctx, "web", 2), jc.ErrorIsNil)
	s.start(c)
	awaitPlaced("web/1")

	c.Assert(s.model.DestroyUnit(s.ctx, "web/1", state.Removal{}), jc.ErrorIsNil)
	c.Check(awaitPlaced("web/2").StandsInFor, gc.Equals, "")

	c.Assert(agent.Close(), jc.ErrorIsNil)
	c.Check(awaitPlaced("web/3").StandsInFor, gc.Equals, "web/0")
	c.Check(statetest.Read(c, s.model, func(v state.ModelView) []state.Unit { return v.AliveUnits("web") }), gc.HasLen, 3)
}

type scalerSuite struct{}

var _ = gc.Suite(scalerSuite{})

func (scalerSuite) TestAUnitThatReturnsGetsTheWholeTimeoutAgain(c *gc.C) {
	clock := testclock.NewClock(time.Now())
	s := scaler{clock: clock}
	for i, step := range []struct{ absent, lost []string }{
		{absent: []string{"web/0", "web/1"}},
		{absent: []string{"web/0"}},
		{absent: []string{"web/0", "web/1"}, lost: []string{"web/0"}},
		{absent: []string{"web/1"}},
		{absent: []string{"web/1"}, lost: []string{"web/1"}},
	} {
		c.Check(s.overdue(map[string][]string{"web": step.absent}, 2*time.Minute)["web"], jc.DeepEquals, step.lost, gc.Commentf("step %d", i))
		clock.Advance(time.Minute)
	}
}
