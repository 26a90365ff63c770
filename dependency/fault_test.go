package dependency_test

import (
	"runtime"
	"sync/atomic"
	"testing/synctest"
	"time"

	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/synccheck"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/workertest"
)

type faultSuite struct{}

var _ = gc.Suite(faultSuite{})

// odd is a worker whose methods a test can replace.
type odd struct {
	worker.Worker
	beforeKill, beforeWait func()
	report                 func() map[string]any
}

func newOdd() *odd {
	return &odd{workertest.NewErrorWorker(nil), func() {}, func() {}, func() map[string]any { return nil }}
}

func (w *odd) Kill() {
	defer w.Worker.Kill()
	w.beforeKill()
}

func (w *odd) Wait() error {
	w.beforeWait()
	return w.Worker.Wait()
}

func (w *odd) Report() map[string]any { return w.report() }

func (faultSuite) TestBrokenManifoldFailsAloneAndIsRetried(c *gc.C) {
	badFilter := fails(dependency.ErrMissing)
	badFilter.Filter = func(error) error { panic("oops") }
	for _, test := range []struct {
		manifold dependency.Manifold
		want     string
	}{
		{starts(func(dependency.Context) (worker.Worker, error) { panic("oops") }), `panic in Start of "bad": oops`},
		{badFilter, `panic in Filter of "bad": oops`},
		{runs(nil), `Start of "bad" returned neither a worker nor an error`},
		{runs((*odd)(nil)), `Start of "bad" returned neither a worker nor an error`},
		{starts(func(dependency.Context) (worker.Worker, error) {
			w := newOdd()
			w.beforeWait = func() { panic("oops") }
			return w, nil
		}), `panic in Wait of "bad": oops`},
		{starts(func(dependency.Context) (worker.Worker, error) {
			runtime.Goexit()
			return nil, errBoom
		}), "goroutine exited without returning"},
	} {
		withRig(c, func(r *rig) {
			r.add("good")
			r.install("bad", test.manifold)
			r.check("bad", fields{"state": "starting", "error": test.want})
			r.expectLogged(test.want)
			synccheck.Advance(errorDelay * 3 / 2)
			r.check("bad", fields{"failures": 2})
			r.expect("start good")
			workertest.CleanKill(c, r)
		}, func(config *dependency.EngineConfig) { config.BackoffResetTime = time.Hour })
	}
}

func (faultSuite) TestPanicInOutput(c *gc.C) {
	withRig(c, func(r *rig) {
		bad := r.probe("bad")
		bad.Output = func(worker.Worker, any) error { panic("oops") }
		r.install("bad", bad.Manifold)
		r.install("user", starts(func(ctx dependency.Context) (worker.Worker, error) {
			return nil, ctx.Get("bad", new(string))
		}, "bad"))
		const want = `panic in Output of "bad": oops`
		r.check("bad", fields{"state": "started", "error": want})
		r.check("user", fields{"state": "starting", "error": want})
		r.expectLogged("fault_test.go")
	})
}

func (faultSuite) TestPanicInReportOrKill(c *gc.C) {
	withRig(c, func(r *rig) {
		w := newOdd()
		w.report = func() map[string]any { panic("oops") }
		w.beforeKill = func() { panic("ouch") }
		r.install("bad", runs(w))
		r.check("bad", fields{"state": "started", "error": `panic in Report of "bad": oops`})
		workertest.CleanKill(c, r)
		synctest.Wait()
		r.expectLogged(`panic in Kill of "bad": ouch`)
	})
}

func (faultSuite) TestPanicInIsFatalEndsTheEngine(c *gc.C) {
	withRig(c, func(r *rig) {
		r.install("a", fails(errBoom))
		c.Check(r.Wait(), gc.ErrorMatches, "panic in IsFatal or WorstError: oops")
	}, func(config *dependency.EngineConfig) { config.IsFatal = func(error) bool { panic("oops") } })
}

func (faultSuite) TestSlowKillFreezesNothing(c *gc.C) {
	withRig(c, func(r *rig) {
		w := newOdd()
		w.beforeKill = func() { <-r.ending }
		slow := runs(w)
		slow.Inputs = []string{"a"}
		r.install("slow", slow)
		r.add("a").end(dependency.ErrBounce)
		r.expect("start a", "end a", "start a")
		r.check("slow", fields{"state": "stopping"})
		c.Check(worker.Stop(r), gc.ErrorMatches, `cannot stop "slow": worker is stuck`)
	})
}

func (faultSuite) TestSlowReportsCostOneWaitAndOneCallEach(c *gc.C) {
	withRig(c, func(r *rig) {
		var calls atomic.Int32
		for _, name := range []string{"slow1", "slow2"} {
			w := newOdd()
			w.report = func() map[string]any {
				calls.Add(1)
				<-r.ending
				return nil
			}
			r.install(name, runs(w))
		}
		quick := newOdd()
		quick.report = func() map[string]any { return fields{"fine": true} }
		r.install("quick", runs(quick))

		asked := time.Now()
		r.check("quick", fields{"report": fields{"fine": true}})
		r.check("slow1", fields{"state": "started", "error": "cannot get the worker's report: no answer in 1s"})
		c.Check(time.Since(asked), gc.Equals, time.Second)
		c.Check(calls.Load(), gc.Equals, int32(2))
		workertest.CleanKill(c, r)
	})
}

func (faultSuite) TestWorkersAndFiltersMayCallTheEngine(c *gc.C) {
	withRig(c, func(r *rig) {
		w := newOdd()
		w.beforeKill = r.Kill
		w.report = func() map[string]any { return fields{"installed": r.Install("b", fails(errBoom)) == nil} }
		a := runs(w)
		a.Filter = func(err error) error {
			r.Kill()
			return err
		}
		r.install("a", a)
		r.check("a", fields{"report": fields{"installed": true}})
		workertest.CleanKill(c, r)
	})
}
