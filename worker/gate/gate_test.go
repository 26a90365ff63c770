package gate_test

import (
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	dt "github.com/grigri-dev/grigri/dependency/testing"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/gate"
	"github.com/grigri-dev/grigri/worker/workertest"
)

type gateSuite struct{}

var _ = gc.Suite(gateSuite{})

func (gateSuite) TestCallersLockIsTheOutput(c *gc.C) {
	lock := gate.NewLock()
	manifold := gate.ManifoldEx(lock)
	w, err := manifold.Start(nil)
	c.Assert(err, jc.ErrorIsNil)
	defer workertest.CleanKill(c, w)
	var waiter gate.Waiter
	c.Assert(manifold.Output(w, &waiter), jc.ErrorIsNil)
	c.Check(waiter.IsUnlocked(), jc.IsFalse)

	lock.Unlock()
	lock.Unlock()
	c.Check(waiter.IsUnlocked(), jc.IsTrue)
	c.Check(manifold.Output(w, new(int)), gc.ErrorMatches, `cannot output .* into \*int`)
}

func (gateSuite) TestLockOutlivesItsWorker(c *gc.C) {
	manifold := gate.Manifold()
	first, err := manifold.Start(nil)
	c.Assert(err, jc.ErrorIsNil)
	var unlocker gate.Unlocker
	c.Assert(manifold.Output(first, &unlocker), jc.ErrorIsNil)
	unlocker.Unlock()
	workertest.CleanKill(c, first)

	second, err := manifold.Start(nil)
	c.Assert(err, jc.ErrorIsNil)
	defer workertest.CleanKill(c, second)
	var lock gate.Lock
	c.Assert(manifold.Output(second, &lock), jc.ErrorIsNil)
	c.Check(lock.IsUnlocked(), jc.IsTrue)
}

func (gateSuite) TestFlagBouncesWhenTheGateOpens(c *gc.C) {
	bubbles.Run(func() {
		manifold := gate.FlagManifold(gate.FlagManifoldConfig{GateName: "gate"})
		start := func(lock gate.Lock, want bool) worker.Worker {
			w, err := manifold.Start(dt.StubContext(nil, map[string]any{"gate": lock}))
			c.Assert(err, jc.ErrorIsNil)
			var flag engine.Flag
			c.Assert(manifold.Output(w, &flag), jc.ErrorIsNil)
			c.Check(flag.Check(), gc.Equals, want)
			workertest.CheckAlive(c, w)
			return w
		}
		lock := gate.NewLock()
		workertest.CleanKill(c, start(lock, false))
		w := start(lock, false)
		lock.Unlock()
		c.Check(w.Wait(), gc.Equals, gate.ErrUnlocked)
		c.Check(manifold.Filter(w.Wait()), gc.Equals, dependency.ErrBounce)
		workertest.CleanKill(c, start(lock, true))
		workertest.CleanKill(c, start(gate.AlreadyUnlocked{}, true))
	})
}
