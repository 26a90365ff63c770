package catacomb_test

import (
	"context"
	"testing/synctest"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
	"gopkg.in/tomb.v2"

	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/catacomb"
	"github.com/grigri-dev/grigri/worker/workertest"
)

const (
	errFirst  = errors.ConstError("first")
	errSecond = errors.ConstError("second")
)

type catacombSuite struct{}

var _ = gc.Suite(catacombSuite{})

// idle returns a catacomb whose Work waits to be killed.
func idle(c *gc.C, children ...worker.Worker) *catacomb.Catacomb {
	var site catacomb.Catacomb
	c.Assert(catacomb.Invoke(catacomb.Plan{Site: &site, Init: children, Work: func() error {
		<-site.Dying()
		return errors.Trace(site.ErrDying())
	}}), jc.ErrorIsNil)
	return &site
}

func (catacombSuite) TestBadPlanStopsInit(c *gc.C) {
	bubbles.Run(func() {
		work := func() error { return nil }
		used := idle(c)
		defer used.Kill(nil)
		for want, plan := range map[string]catacomb.Plan{
			"nil Site not valid":                {Work: work},
			"nil Work not valid":                {Site: &catacomb.Catacomb{}},
			"nil Init item 0 not valid":         {Site: &catacomb.Catacomb{}, Work: work, Init: []worker.Worker{nil}},
			"catacomb .* has already been used": {Site: used, Work: work},
		} {
			child := workertest.NewErrorWorker(errFirst)
			plan.Init = append(plan.Init, child)
			c.Check(catacomb.Invoke(plan), gc.ErrorMatches, want)
			c.Check(workertest.CheckKilled(c, child), gc.Equals, errFirst)
		}
	})
}

func (catacombSuite) TestOnlyAFailedChildKillsItsParent(c *gc.C) {
	bubbles.Run(func() {
		site := idle(c, workertest.NewDeadWorker(nil), workertest.NewErrorWorker(errSecond))
		ctx := site.Context(context.Background())
		synctest.Wait()
		c.Check(site.Err(), gc.Equals, tomb.ErrStillAlive)
		c.Check(ctx.Err(), jc.ErrorIsNil)

		c.Check(site.Add(workertest.NewDeadWorker(errFirst)), jc.ErrorIsNil)
		c.Check(site.Wait(), gc.Equals, errFirst)
		c.Check(ctx.Err(), gc.Equals, context.Canceled)
	})
}

func (catacombSuite) TestWaitOutlastsEveryChild(c *gc.C) {
	bubbles.Run(func() {
		slow := workertest.NewForeverWorker(errFirst)
		site := idle(c, slow)
		site.Kill(nil)
		time.AfterFunc(time.Hour, slow.ReallyKill)
		<-site.Dead()
		c.Check(site.Wait(), gc.Equals, errFirst)
	})
}

func (catacombSuite) TestAddWhileDyingStopsTheChild(c *gc.C) {
	bubbles.Run(func() {
		site := idle(c)
		site.Kill(nil)
		c.Check(site.Add(workertest.NewErrorWorker(nil)), gc.Equals, site.ErrDying())
		c.Check(site.Add(workertest.NewErrorWorker(errFirst)), gc.ErrorMatches, "first")
		c.Check(site.Wait(), jc.ErrorIsNil)
	})
}

func (catacombSuite) TestPanicInWorkStopsChildren(c *gc.C) {
	bubbles.Run(func() {
		var site catacomb.Catacomb
		child := workertest.NewErrorWorker(errSecond)
		plan := catacomb.Plan{Site: &site, Init: []worker.Worker{child}, Work: func() error { panic("oops") }}
		c.Assert(catacomb.Invoke(plan), jc.ErrorIsNil)
		c.Check(site.Wait(), gc.ErrorMatches, "(?s)panic resulted in: oops.*")
		c.Check(workertest.CheckKilled(c, child), gc.Equals, errSecond)
	})
}

func (catacombSuite) TestMisuseOfErrDying(c *gc.C) {
	bubbles.Run(func() {
		other := idle(c)
		c.Check(other.ErrDying(), gc.ErrorMatches, "bad catacomb ErrDying: still alive")
		other.Kill(nil)
		for want, err := range map[string]error{
			"other catacomb's ErrDying": other.ErrDying(),
			"tomb.ErrDying":             tomb.ErrDying,
			"tomb.ErrStillAlive":        tomb.ErrStillAlive,
		} {
			site := idle(c)
			site.Kill(err)
			c.Check(site.Wait(), gc.ErrorMatches, "bad catacomb Kill: "+want)
		}
	})
}

func (catacombSuite) TestEarlierErrorDoesNotHideAStuckChild(c *gc.C) {
	bubbles.Run(func() {
		site := idle(c, workertest.NewErrorWorker(worker.ErrStuck))
		site.Kill(errFirst)
		c.Check(errors.Is(site.Wait(), errFirst), jc.IsTrue)
		c.Check(errors.Is(site.Wait(), worker.ErrStuck), jc.IsTrue)
	})
}
