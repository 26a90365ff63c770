package dependency_test

import (
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/synccheck"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/workertest"
)

type stopSuite struct{}

var _ = gc.Suite(stopSuite{})

func (stopSuite) TestDependentsStopFirst(c *gc.C) {
	for _, fatal := range []bool{false, true} {
		withRig(c, func(r *rig) {
			r.add("a")
			r.add("b", "a")
			release := r.hang(r.add("c", "a", "b"))
			other := r.add("other")
			r.events.take()
			if fatal {
				other.end(errFatal)
			} else {
				r.Kill()
				settle()
			}
			r.expect("end other")
			c.Check(r.Report()["state"], gc.Equals, "stopping")
			r.check("c", fields{"state": "stopping", "reason": "it is slow to stop"})
			r.check("a", fields{"state": "stopping", "reason": `it is waiting for "b", because "c" is slow to stop`})
			release()
			r.expect("end c", "end b", "end a")
			c.Check(errors.Is(r.Wait(), errFatal), gc.Equals, fatal)
		})
	}
}

func (stopSuite) TestOrderHoldsThroughAWorkerThatDiesMeanwhile(c *gc.C) {
	withRig(c, func(r *rig) {
		r.add("a")
		b := r.add("b", "a")
		release := r.hang(r.add("c", "b"))
		r.events.take()
		r.Kill()
		b.end(errBoom)
		r.expect("end b")
		release()
		r.expect("end c", "end a")
	})
}

func (stopSuite) TestFatalErrorsAreRankedThenFiltered(c *gc.C) {
	withRig(c, func(r *rig) {
		r.add("a").onKill = func() error { return errors.Annotate(errFatal, "second") }
		r.add("b").end(errors.Annotate(errFatal, "first"))
		c.Check(r.Wait(), gc.ErrorMatches, `filtered: second: fatal over first: fatal over <nil>`)
	}, func(config *dependency.EngineConfig) {
		config.WorstError = func(err, worst error) error { return errors.Errorf("%v over %v", err, worst) }
		config.Filter = func(err error) error { return errors.Annotate(err, "filtered") }
	})
}

func (stopSuite) TestShutdownLeavesAStuckWorkerBehind(c *gc.C) {
	withRig(c, func(r *rig) {
		r.add("a")
		r.hang(r.add("b", "a"))
		r.events.take()
		r.Kill()
		synccheck.Advance(time.Minute - time.Millisecond)
		r.expect()
		synccheck.Advance(time.Millisecond)
		r.expect("end a")

		c.Check(r.Wait(), gc.ErrorMatches, `cannot stop "b": worker is stuck`)
		c.Check(errors.Is(r.Wait(), worker.ErrStuck), jc.IsTrue)
		r.expectLogged(`ERROR "b" manifold worker has not stopped after 1m0s`)
		c.Check(r.Report()["error"], gc.Equals, r.Wait().Error())
		r.check("b", fields{"state": "stopping", "stuck": true, "reason": "it is stuck: it did not stop within 1m0s of being asked to"})
	}, func(config *dependency.EngineConfig) {
		config.StopTimeout = time.Minute
		config.Filter = func(error) error { return nil }
	})
}

func (stopSuite) TestStartThatNeverReturnsIsStuckToo(c *gc.C) {
	withRig(c, func(r *rig) {
		r.install("deaf", starts(func(dependency.Context) (worker.Worker, error) {
			<-r.ending
			return nil, errBoom
		}))
		r.add("a").end(errFatal)
		c.Check(r.Wait(), gc.ErrorMatches, `fatal; cannot stop "deaf": worker is stuck`)
		c.Check(errors.Is(r.Wait(), errFatal), jc.IsTrue)
	})
}

func (stopSuite) TestStuckWorkerGetsNoTwinAndHoldsUpNobody(c *gc.C) {
	withRig(c, func(r *rig) {
		a := r.add("a")
		release := r.hang(r.add("b", "a"))
		r.add("needy", "b")
		r.add("easy", "b?")
		r.events.take()
		a.end(dependency.ErrBounce)
		r.expectInAnyOrder("end a", "start a", "end needy", "end easy", "start easy")

		synccheck.Advance(time.Hour)
		r.expect()
		r.check("b", fields{"state": "stopping", "stuck": true})
		r.check("needy", fields{"state": "stopped", "root-cause": "b"})

		release()
		r.expectInAnyOrder("end b", "start b", "start needy", "end easy", "start easy")
		r.check("b", fields{"state": "started", "stuck": nil})
		workertest.CleanKill(c, r)
	})
}

func (stopSuite) TestNestedEngineWithAStuckWorkerNeverRestarts(c *gc.C) {
	withRig(c, func(r *rig) {
		deaf, trigger := r.probe("deaf"), r.probe("trigger")
		r.hang(deaf)
		nested := starts(func(dependency.Context) (worker.Worker, error) {
			inner, err := dependency.NewEngine(validConfig())
			c.Check(err, jc.ErrorIsNil)
			return inner, dependency.Install(inner, dependency.Manifolds{"deaf": deaf.Manifold, "trigger": trigger.Manifold})
		}, "a")
		nested.Filter = func(error) error { return dependency.ErrBounce }
		r.install("nested", nested)
		trigger.end(errFatal)
		r.events.take()
		synccheck.Advance(time.Hour)
		r.add("a")
		r.expect("start a")
		r.check("nested", fields{
			"state": "stopped", "stuck": true,
			"reason": `it cannot start again until the process restarts: fatal; cannot stop "deaf": worker is stuck`,
		})
		c.Check(worker.Stop(r), gc.ErrorMatches, `cannot stop "nested" \(.*"deaf".*\): worker is stuck`)
	})
}
