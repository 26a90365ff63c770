package engine_test

import (
	"context"
	"time"

	"github.com/juju/clock"
	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/synccheck"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/fortress"
	"github.com/grigri-dev/grigri/worker/gate"
	"github.com/grigri-dev/grigri/worker/workertest"
)

type housingSuite struct{}

var _ = gc.Suite(housingSuite{})

func newEngine() *dependency.Engine {
	e, err := dependency.NewEngine(dependency.EngineConfig{
		IsFatal:    func(error) bool { return false },
		WorstError: func(err, _ error) error { return err },
		ErrorDelay: time.Hour,
		Clock:      clock.WallClock,
		Metrics:    dependency.DefaultMetrics(),
		Logger:     loggo.NewContext(loggo.ERROR).GetLogger("engine"),
	})
	if err != nil {
		panic(err)
	}
	return e
}

func reason(e *dependency.Engine, name string) any {
	synccheck.Advance(time.Second)
	return e.Report()[dependency.KeyManifolds].(map[string]any)[name].(map[string]any)[dependency.KeyReason]
}

// castle is an engine whose "tenant" is housed under a flag and a fortress.
type castle struct {
	*dependency.Engine
	guards chan fortress.Guard
	open   gate.Lock
}

func withCastle(c *gc.C, tenant dependency.StartFunc, test func(castle)) {
	bubbles.Run(func() {
		k := castle{newEngine(), make(chan fortress.Guard, 9), gate.NewLock()}
		defer k.Kill()
		keep := fortress.Manifold()
		keep.Inputs = []string{"moat"}
		c.Assert(dependency.Install(k.Engine, dependency.Manifolds{
			"gate":     gate.ManifoldEx(k.open),
			"flag":     gate.FlagManifold(gate.FlagManifoldConfig{GateName: "gate"}),
			"fortress": keep,
			"guard": engine.Manifold1("fortress", func(_ context.Context, guard fortress.Guard) error {
				k.guards <- guard
				return nil
			}),
			"tenant": engine.Housing{Flags: []string{"flag"}, Occupy: "fortress"}.Decorate(dependency.Manifold{Start: tenant}),
		}), jc.ErrorIsNil)
		test(k)
	})
}

func (k castle) admit(c *gc.C) fortress.Guard {
	k.open.Unlock()
	guard := <-k.guards
	c.Assert(guard.Unlock(), jc.ErrorIsNil)
	return guard
}

func willing(dependency.Context) (worker.Worker, error) { return workertest.NewErrorWorker(nil), nil }

func (housingSuite) TestDecorateLeavesTheOriginalAlone(c *gc.C) {
	inputs := []string{"a", "flag", "spare"}
	base := dependency.Manifold{Inputs: inputs[:2], Filter: func(error) error { return dependency.ErrMissing }}
	housing := engine.Housing{Flags: []string{"flag", "other"}, Occupy: "fortress"}
	c.Check(housing.Decorate(base).Inputs, jc.DeepEquals, []string{"a", "flag", "fortress", "other"})
	c.Check(inputs, jc.DeepEquals, []string{"a", "flag", "spare"})
	c.Check(housing.Decorate(base).Filter(nil), gc.Equals, dependency.ErrMissing)
	housing.Filter = func(error) error { return dependency.ErrBounce }
	c.Check(housing.Decorate(base).Filter(nil), gc.Equals, dependency.ErrBounce)
}

func (housingSuite) TestTenantWaitsForFlagThenFortressAndSaysSo(c *gc.C) {
	withCastle(c, willing, func(k castle) {
		c.Check(reason(k.Engine, "tenant"), gc.Equals, `it is waiting for "flag", which is not set`)
		k.open.Unlock()
		c.Check(reason(k.Engine, "tenant"), gc.Equals, `it is waiting for "fortress", which is locked`)
		k.admit(c)
		c.Check(reason(k.Engine, "tenant"), gc.IsNil)
		workertest.CleanKill(c, k)
	})
}

func (housingSuite) TestFortressCanRestartAlone(c *gc.C) {
	withCastle(c, willing, func(k castle) {
		k.admit(c)
		c.Check(reason(k.Engine, "tenant"), gc.IsNil)
		c.Assert(k.Install("moat", engine.Constant(1)), jc.ErrorIsNil)
		c.Check(reason(k.Engine, "tenant"), gc.Equals, `it is waiting for "fortress", which is locked`)
		workertest.CleanKill(c, k)
	})
}

func (housingSuite) TestPanicInsideTheFortressIsTheTenantsError(c *gc.C) {
	withCastle(c, func(dependency.Context) (worker.Worker, error) { panic("oops") }, func(k castle) {
		guard := k.admit(c)
		c.Check(reason(k.Engine, "tenant"), gc.Matches, "it failed and will try again: panic .*oops")
		c.Check(guard.Lockdown(nil), jc.ErrorIsNil)
	})
}

func (housingSuite) TestStuckTenantKeepsItsVisit(c *gc.C) {
	var tenant *workertest.ForeverWorker
	withCastle(c, func(dependency.Context) (worker.Worker, error) {
		tenant = workertest.NewForeverWorker(nil)
		return tenant, nil
	}, func(k castle) {
		k.admit(c)
		c.Assert(reason(k.Engine, "tenant"), gc.IsNil)
		defer tenant.ReallyKill()
		c.Check(worker.Stop(k), gc.ErrorMatches, `cannot stop "fortress", "tenant": worker is stuck`)
	})
}
