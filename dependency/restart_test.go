package dependency_test

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/juju/clock/testclock"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/synccheck"
	"github.com/grigri-dev/grigri/worker"
)

type restartSuite struct{}

var _ = gc.Suite(restartSuite{})

func (restartSuite) TestErrorRestartsWorkerAndDependentsButNotInputs(c *gc.C) {
	withRig(c, func(r *rig) {
		r.add("a")
		b := r.add("b", "a")
		r.add("c", "b")
		r.add("d", "c")
		r.events.take()
		b.end(errBoom)
		r.expectInAnyOrder("end b", "end c", "end d")
		r.expectLogged(`ERROR "b" manifold worker returned unexpected error: boom`)
		synccheck.Advance(2 * errorDelay)
		r.expect("start b", "start c", "start d")

		b.end(errors.New("busy, try again"))
		r.expectLogged(`INFO "b" manifold worker returned unexpected error: busy`)
	})
}

func (restartSuite) TestStoppedUntilAnInputChanges(c *gc.C) {
	for _, result := range []error{nil, errors.Annotate(dependency.ErrMissing, "sorry")} {
		withRig(c, func(r *rig) {
			r.add("b", "a?").end(result)
			synccheck.Advance(time.Hour)
			r.expect("start b", "end b")
			r.add("a")
			r.expect("start a", "start b")
		})
	}
}

func (restartSuite) TestBounceIsRecognisedThroughWrapping(c *gc.C) {
	withRig(c, func(r *rig) {
		a := r.add("a")
		r.events.take()
		for _, err := range []error{
			errors.Trace(dependency.ErrBounce),
			errors.Wrap(errBoom, dependency.ErrBounce),
			fmt.Errorf("because: %w", dependency.ErrBounce),
		} {
			a.end(err)
			r.expect("end a", "start a")
		}
	})
}

func (restartSuite) TestUninstallFreesTheName(c *gc.C) {
	withRig(c, func(r *rig) {
		a := r.add("a")
		r.add("b", "a")
		a.end(dependency.ErrUninstall)
		r.expect("start a", "start b", "end a", "end b")
		c.Check(r.entry("a"), gc.IsNil)
		r.add("a")
		r.expect("start a", "start b")
	})
}

func (restartSuite) TestWorkerThatWasAskedToStopAlwaysRestarts(c *gc.C) {
	for _, result := range []error{nil, errBoom, dependency.ErrUninstall, dependency.ErrMissing} {
		withRig(c, func(r *rig) {
			r.add("b", "a?").onKill = func() error { return result }
			r.add("a")
			r.expect("start b", "start a", "end b", "start b")
		})
	}
}

func (restartSuite) TestFailedStartBouncesNobody(c *gc.C) {
	withRig(c, func(r *rig) {
		r.add("b", "a?")
		r.install("a", fails(errBoom))
		synccheck.Advance(10 * errorDelay)
		r.expect("start b")
	})
}

func (restartSuite) TestInputChangeEndsBackoff(c *gc.C) {
	withRig(c, func(r *rig) {
		r.add("b", "a?").end(errBoom)
		r.add("a")
		r.expect("start b", "end b", "start a", "start b")
	})
}

func (restartSuite) TestBlockedInputDoesNotHoldUpAnOptionalDependent(c *gc.C) {
	withRig(c, func(r *rig) {
		r.add("user", "a?", "blocked?")
		c.Assert(r.Install("blocked", starts(func(ctx dependency.Context) (worker.Worker, error) {
			<-ctx.Abort()
			return nil, errBoom
		})), jc.ErrorIsNil)
		r.add("a")
		r.expect("start user", "start a", "end user", "start user")
	})
}

func (restartSuite) TestFilterRunsBeforeIsFatal(c *gc.C) {
	withRig(c, func(r *rig) {
		a := r.probe("a")
		a.Filter = func(err error) error {
			if err == nil {
				return errFatal
			}
			return dependency.ErrBounce
		}
		r.install("a", a.Manifold)
		a.end(errFatal)
		r.expect("start a", "end a", "start a")
		a.end(nil)
		c.Check(r.Wait(), gc.Equals, errFatal)
	})
}

func withBackoff(config *dependency.EngineConfig) {
	config.ErrorDelay, config.BounceDelay = 10*time.Second, time.Second
	config.BackoffFactor, config.BackoffResetTime, config.MaxDelay = 2, time.Hour, time.Minute
}

func (restartSuite) TestBackoff(c *gc.C) {
	const long = 2 * time.Hour
	for _, test := range []struct {
		about    string
		result   error
		maxDelay time.Duration
		lives    []time.Duration
		seconds  []float64
	}{
		{"grows to the cap", errBoom, 0, []time.Duration{0, 0, 0, 0, 0}, []float64{10, 20, 40, 60, 60}},
		{"resets after a long run", errBoom, 0, []time.Duration{0, 0, long, 0}, []float64{10, 20, 10, 20}},
		{"applies to bounces", dependency.ErrBounce, 0, []time.Duration{0, 0, 0}, []float64{1, 2, 4}},
		{"has a cap per manifold", errBoom, 15 * time.Second, []time.Duration{0, 0, 0}, []float64{10, 15, 15}},
	} {
		withRig(c, func(r *rig) {
			started := make(chan chan<- error)
			a := starts(func(dependency.Context) (worker.Worker, error) {
				exit := make(chan error, 1)
				started <- exit
				return worker.Go(func(context.Context) error { return <-exit }), nil
			})
			a.MaxDelay = test.maxDelay
			c.Assert(r.Install("a", a), jc.ErrorIsNil)
			exit := <-started
			for i, want := range test.seconds {
				synccheck.Advance(test.lives[i])
				exit <- test.result
				ended := time.Now()
				exit = <-started
				got := time.Since(ended).Seconds()
				c.Check(math.Abs(got-want) <= want/10+0.001, jc.IsTrue, gc.Commentf("%s: wait %d was %vs", test.about, i, got))
			}
			exit <- nil
		}, withBackoff)
	}
}

func (restartSuite) TestBackoffNeverOverflows(c *gc.C) {
	withRig(c, func(r *rig) {
		r.install("a", fails(errBoom))
		synccheck.Advance(100 * 365 * 24 * time.Hour)
		r.check("a", fields{"failures": 2})
	}, func(config *dependency.EngineConfig) { config.BackoffFactor = math.MaxFloat64 })
}

func (restartSuite) TestDelaysUseTheGivenClockAndNothingElseDoes(c *gc.C) {
	manual := testclock.NewClock(time.Time{})
	withRig(c, func(r *rig) {
		a := r.add("a")
		r.add("b", "a")
		a.end(errBoom)
		synccheck.Advance(time.Hour)
		r.expect("start a", "start b", "end a", "end b")
		c.Assert(manual.WaitAdvance(2*bounceDelay, 0, 2), jc.ErrorIsNil)
		settle()
		c.Assert(manual.WaitAdvance(2*errorDelay, 0, 1), jc.ErrorIsNil)
		r.expect("start a")
	}, func(config *dependency.EngineConfig) { config.Clock = manual })
}

type startLog struct{ names []string }

func (m *startLog) RecordStart(name string) { m.names = append(m.names, name) }

func (restartSuite) TestMetricsCountSuccessfulStarts(c *gc.C) {
	var metrics startLog
	withRig(c, func(r *rig) {
		r.install("broken", fails(errBoom))
		r.add("a").end(dependency.ErrBounce)
	}, func(config *dependency.EngineConfig) { config.Metrics = &metrics })
	c.Check(metrics.names, jc.DeepEquals, []string{"a", "a"})
}
