package dependency_test

import (
	"fmt"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/synccheck"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/workertest"
)

type contextSuite struct{}

var _ = gc.Suite(contextSuite{})

func (contextSuite) TestGet(c *gc.C) {
	withRig(c, func(r *rig) {
		r.add("a")
		r.add("undeclared")
		r.install("mute", runs(workertest.NewErrorWorker(nil)))
		var kept dependency.Context
		r.install("user", starts(func(ctx dependency.Context) (worker.Worker, error) {
			kept = ctx
			var out string
			c.Check(ctx.Get("a", &out), jc.ErrorIsNil)
			c.Check(out, gc.Equals, "a")
			c.Check(ctx.Get("mute", nil), jc.ErrorIsNil)
			for name, problem := range map[string]string{
				"undeclared": "not declared", "unknown": "not declared", "absent": "not running", "mute": "not exposed",
			} {
				err := ctx.Get(name, &out)
				c.Check(err, gc.ErrorMatches, fmt.Sprintf("%q %s: dependency not available", name, problem))
				c.Check(errors.Is(err, dependency.ErrMissing), jc.IsTrue)
				c.Check(errors.Cause(errors.Trace(err)), gc.Equals, dependency.ErrMissing)
			}
			return workertest.NewErrorWorker(nil), nil
		}, "a", "mute", "absent"))
		c.Check(kept.Get("a", nil), gc.ErrorMatches, "expired context: cannot be used outside Start func")
	})
}

func (contextSuite) TestAbortedStartKeepsItsSnapshotAndIsNeverPublished(c *gc.C) {
	withRig(c, func(r *rig) {
		a := r.add("a")
		r.add("after", "slow")
		slow := r.probe("slow")
		r.install("slow", starts(func(ctx dependency.Context) (worker.Worker, error) {
			if err := ctx.Get("a", nil); err != nil {
				return nil, err
			}
			<-ctx.Abort()
			c.Check(ctx.Get("a", nil), jc.ErrorIsNil)
			return slow.Start(ctx)
		}, "a"))
		a.end(nil)
		r.expect("start a", "end a", "start slow", "end slow")
		r.check("slow", fields{"state": "stopped", "start-count": nil})
	})
}

func (contextSuite) TestKillAbortsStartsAndDelays(c *gc.C) {
	withRig(c, func(r *rig) {
		r.add("waiting").end(errBoom)
		r.install("starting", starts(func(ctx dependency.Context) (worker.Worker, error) {
			<-ctx.Abort()
			return nil, errBoom
		}))
		killed := time.Now()
		workertest.CleanKill(c, r)
		c.Check(time.Since(killed), gc.Equals, time.Duration(0))
		synccheck.Advance(2 * errorDelay)
		r.expect("start waiting", "end waiting")
	})
}
