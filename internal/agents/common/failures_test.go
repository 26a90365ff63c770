package common

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/juju/clock/testclock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/worker"
)

type failuresSuite struct{}

var _ = gc.Suite(failuresSuite{})

// failingEngine has one worker, which has failed this many times in a row.
type failingEngine struct{ atomic.Int64 }

func (e *failingEngine) Report() map[string]any {
	return map[string]any{dependency.KeyManifolds: map[string]any{"uniter": map[string]any{
		dependency.KeyFailures: int(e.Load()), dependency.KeyLastError: "boom\nstack",
	}}}
}

func (failuresSuite) TestOnlyACrashLoopAndItsEndAreReported(c *gc.C) {
	const patience = 3 * time.Minute
	engine, clk := new(failingEngine), testclock.NewClock(time.Time{})
	engine.Store(crashLoop - 1)
	sent := make(chan []agentapi.FailingWorker, 10)
	reporter := worker.Go(func(ctx context.Context) error {
		return reportFailures(ctx, watchedEngine{engine, nil}, func(_ context.Context, workers []agentapi.FailingWorker) error {
			sent <- workers
			return nil
		}, clk)
	})
	defer func() { c.Check(worker.Stop(reporter), jc.ErrorIsNil) }()
	poll := func(failures int64) {
		c.Assert(clk.WaitAdvance(0, patience, 1), jc.ErrorIsNil)
		engine.Store(failures)
		clk.Advance(failurePoll)
	}

	poll(crashLoop)
	poll(crashLoop)
	poll(0)
	for _, want := range [][]agentapi.FailingWorker{nil, {{Name: "uniter", Failures: crashLoop, Error: "boom"}}, nil} {
		select {
		case got := <-sent:
			c.Check(got, jc.DeepEquals, want)
		case <-time.After(patience):
			c.Fatalf("gave up waiting for %v", want)
		}
	}
}
