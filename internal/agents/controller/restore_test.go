package controller

import (
	"context"
	"time"

	"github.com/juju/clock/testclock"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/names"
)

type restoreSuite struct{}

var _ = gc.Suite(restoreSuite{})

func (restoreSuite) TestTheWatcherOpensWhenConfirmedOrAbandoned(c *gc.C) {
	ctx, unit := context.Background(), state.Identity{Tag: names.NewUnitTag("web/0")}
	f := statetest.Open(c)
	defer f.Close(c)
	for _, confirmed := range []bool{true, false} {
		c.Assert(f.State.Restore(ctx, state.RestoreArgs{
			User: "admin", Instance: statetest.Instance("0"), Password: statetest.ControllerPassword, Nonce: statetest.Nonce,
		}), jc.ErrorIsNil)
		clock, done := testclock.NewClock(time.Now()), make(chan error)
		go func() { done <- seeRestoreThrough(ctx, f.State, clock, loggo.GetLogger("test")) }()
		c.Assert(clock.WaitAdvance(confirmationPatience-time.Second, 3*time.Minute, 1), jc.ErrorIsNil)
		c.Check(errors.Is(f.State.CheckAdmitted(ctx, unit), state.ErrRestoring), jc.IsTrue)
		if confirmed {
			c.Check(f.State.ConfirmRestore(ctx), jc.ErrorIsNil)
		} else {
			clock.Advance(time.Second)
		}
		c.Check(<-done, jc.ErrorIsNil)
		c.Check(f.State.CheckAdmitted(ctx, unit), jc.ErrorIsNil)
	}
}
