package dependency_test

import (
	"encoding/json"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/synccheck"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/workertest"
)

type reportSuite struct{}

var _ = gc.Suite(reportSuite{})

// epoch is where a bubble's time starts.
const epoch = "2000-01-01 00:00:00"

func (reportSuite) TestHealthyWorkersHaveOnlyJujusKeys(c *gc.C) {
	withRig(c, func(r *rig) {
		w := newOdd()
		w.report = func() map[string]any { return fields{"answer": 42} }
		r.install("a", runs(w))
		r.add("b", "a")
		a := fields{"state": "started", "inputs": []string(nil), "start-count": 1, "started": epoch, "report": fields{"answer": 42}}
		b := fields{"state": "started", "inputs": []string{"a"}, "start-count": 1, "started": "2000-01-01 00:00:01"}
		c.Check(r.Report(), jc.DeepEquals, fields{"state": "started", "manifolds": fields{"a": a, "b": b}})

		workertest.CleanKill(c, r)
		a["state"], b["state"] = "stopped", "stopped"
		delete(a, "report")
		c.Check(r.Report(), jc.DeepEquals, fields{"state": "stopped", "manifolds": fields{"a": a, "b": b}})
	})
}

func (reportSuite) TestCrashLoopKeepsItsErrorAndNextAttempt(c *gc.C) {
	withRig(c, func(r *rig) {
		a := r.add("a")
		a.end(errBoom)
		r.check("a", fields{
			"state": "starting", "error": "boom", "failures": 1, "since": "2000-01-01 00:00:01",
			"reason": "it failed and will try again: boom",
		})
		next, err := time.Parse(time.DateTime, r.entry("a")["next-attempt"].(string))
		c.Assert(err, jc.ErrorIsNil)
		synccheck.Advance(time.Until(next) - time.Millisecond)
		r.check("a", fields{"state": "starting"})
		synccheck.Advance(time.Second)
		r.check("a", fields{
			"state": "started", "error": nil, "reason": nil, "next-attempt": nil,
			"last-error": "boom", "last-error-time": "2000-01-01 00:00:01",
		})

		a.end(errors.New("bang\nwith a long trace"))
		r.check("a", fields{"failures": 2, "reason": "it has failed 2 times in a row and will try again: bang"})
	}, func(config *dependency.EngineConfig) { config.BackoffResetTime = time.Hour })
}

func (reportSuite) TestErrorOutlastsTheNextAttemptsStart(c *gc.C) {
	withRig(c, func(r *rig) {
		tried := false
		r.install("dial", starts(func(ctx dependency.Context) (worker.Worker, error) {
			if tried {
				<-ctx.Abort()
			}
			tried = true
			return nil, errBoom
		}))
		synccheck.Advance(2 * errorDelay)
		r.check("dial", fields{"state": "starting", "error": "boom", "since": epoch, "reason": "it is starting again after it failed: boom"})
	})
}

func (reportSuite) TestRootCause(c *gc.C) {
	for problem, setUp := range map[string]func(*rig){
		"is not installed":                func(*rig) {},
		"failed and will try again: boom": func(r *rig) { r.install("root", fails(errBoom)) },
		"has finished its work":           func(r *rig) { r.add("root").end(nil) },
		"is starting": func(r *rig) {
			r.install("root", starts(func(ctx dependency.Context) (worker.Worker, error) {
				<-ctx.Abort()
				return nil, errBoom
			}))
		},
		"will not start until an input changes: no disk: dependency not available": func(r *rig) {
			r.install("root", fails(errors.Annotate(dependency.ErrMissing, "no disk")))
		},
		`asked for "typo", which is not among its inputs`: func(r *rig) {
			r.install("root", starts(func(ctx dependency.Context) (worker.Worker, error) { return nil, ctx.Get("typo", nil) }))
		},
	} {
		withRig(c, func(r *rig) {
			r.add("fine")
			r.add("near", "fine", "absent?", "root")
			r.add("far", "near")
			setUp(r)
			r.check("near", fields{"state": "stopped", "root-cause": "root", "reason": `it is waiting for "root", which ` + problem})
			r.check("far", fields{
				"state": "stopped", "waiting-for": "near", "root-cause": "root",
				"error":  `"near" not running: dependency not available`,
				"reason": `it is waiting for "near", because "root" ` + problem,
			})
			_, err := json.Marshal(r.Report())
			c.Check(err, jc.ErrorIsNil)
		})
	}
}

func (reportSuite) TestRunningInputCanBeTheCause(c *gc.C) {
	for problem, start := range map[string]dependency.StartFunc{
		"is not set": func(dependency.Context) (worker.Worker, error) {
			return nil, errors.Trace(dependency.Missing("a", "not set"))
		},
		"has no output": func(ctx dependency.Context) (worker.Worker, error) {
			_ = ctx.Get("a", new(string))
			return nil, dependency.ErrMissing
		},
		"is locked": func(ctx dependency.Context) (worker.Worker, error) {
			defer dependency.Awaiting(ctx, "a", "locked")()
			<-ctx.Abort()
			return nil, errBoom
		},
	} {
		withRig(c, func(r *rig) {
			r.install("a", runs(newOdd()))
			r.install("b", starts(start, "a"))
			r.check("b", fields{"root-cause": "a", "reason": `it is waiting for "a", which ` + problem})
		})
	}
}
