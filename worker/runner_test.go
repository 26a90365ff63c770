package worker_test

import (
	"testing/synctest"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/synccheck"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/workertest"
)

type runnerSuite struct{}

var _ = gc.Suite(runnerSuite{})

func never(error) bool { return false }

func withRunner(params worker.RunnerParams, test func(*worker.Runner)) {
	bubbles.Run(func() {
		runner := worker.NewRunner(params)
		defer func() { _ = worker.Stop(runner) }()
		test(runner)
	})
}

// add starts workers that end with result when anyone kills them, and returns the first.
func add(c *gc.C, runner *worker.Runner, id string, result error) worker.Worker {
	err := runner.StartWorker(id, func() (worker.Worker, error) { return workertest.NewErrorWorker(result), nil })
	c.Assert(err, jc.ErrorIsNil)
	w, err := runner.Worker(id, nil)
	c.Assert(err, jc.ErrorIsNil)
	return w
}

func end(w worker.Worker) {
	w.Kill()
	synctest.Wait()
}

func (runnerSuite) TestRestartsAfterAnErrorAndRemovesAfterNil(c *gc.C) {
	withRunner(worker.RunnerParams{IsFatal: never}, func(runner *worker.Runner) {
		end(add(c, runner, "done", nil))
		end(add(c, runner, "failing", errBoom))
		c.Check(runner.Report(), jc.DeepEquals, map[string]any{"workers": map[string]any{
			"failing": map[string]any{"state": "stopped", "started": "2000-01-01 00:00:00", "error": "boom"},
		}})
		failed := time.Now()
		_, err := runner.Worker("failing", nil)
		c.Check(err, jc.ErrorIsNil)
		c.Check(time.Since(failed), gc.Equals, worker.DefaultRestartDelay)
		workertest.CleanKill(c, runner)
	})
}

func (runnerSuite) TestShouldRestart(c *gc.C) {
	withRunner(worker.RunnerParams{IsFatal: never, ShouldRestart: never}, func(runner *worker.Runner) {
		end(add(c, runner, "a", errBoom))
		c.Check(runner.WorkerNames(), gc.HasLen, 0)
	})
}

func (runnerSuite) TestFatalErrorStopsEveryWorker(c *gc.C) {
	const errLater = errors.ConstError("later")
	for want, moreImportant := range map[error]func(_, _ error) bool{
		errLater: nil,
		errBoom:  func(_, _ error) bool { return false },
	} {
		withRunner(worker.RunnerParams{MoreImportant: moreImportant}, func(runner *worker.Runner) {
			add(c, runner, "a", errLater)
			end(add(c, runner, "b", errBoom))
			c.Check(runner.Wait(), gc.Equals, want)
			c.Check(runner.StartWorker("c", nil), gc.Equals, worker.ErrDead)
			c.Check(runner.StopWorker("a"), gc.Equals, worker.ErrDead)
		})
	}
}

func (runnerSuite) TestBrokenStartIsAnError(c *gc.C) {
	for want, start := range map[string]func() (worker.Worker, error){
		"(?s)panic resulted in: oops.*":                      func() (worker.Worker, error) { panic("oops") },
		`cannot start "a": .* neither a worker nor an error`: func() (worker.Worker, error) { return nil, nil },
	} {
		withRunner(worker.RunnerParams{}, func(runner *worker.Runner) {
			c.Check(runner.StartWorker("a", start), jc.ErrorIsNil)
			c.Check(runner.Wait(), gc.ErrorMatches, want)
		})
	}
}

func (runnerSuite) TestIDIsTakenUntilTheWorkerHasStopped(c *gc.C) {
	withRunner(worker.RunnerParams{IsFatal: never}, func(runner *worker.Runner) {
		slow := workertest.NewForeverWorker(errBoom)
		start := func() (worker.Worker, error) { return slow, nil }
		c.Check(runner.StartWorker("a", start), jc.ErrorIsNil)
		aborted := make(chan struct{})
		close(aborted)
		c.Check(runner.StopAndRemoveWorker("a", aborted), gc.Equals, worker.ErrAborted)
		c.Check(errors.Is(runner.StartWorker("a", start), errors.AlreadyExists), jc.IsTrue)

		time.AfterFunc(time.Hour, slow.ReallyKill)
		c.Check(runner.StopAndRemoveWorker("a", nil), gc.Equals, errBoom)
		_, err := runner.Worker("a", nil)
		c.Check(errors.Is(err, errors.NotFound), jc.IsTrue)
		c.Check(runner.StopWorker("a"), jc.ErrorIsNil)
		add(c, runner, "a", nil)
	})
}

func (runnerSuite) TestStopWorkerCancelsARestart(c *gc.C) {
	withRunner(worker.RunnerParams{IsFatal: never}, func(runner *worker.Runner) {
		end(add(c, runner, "a", errBoom))
		c.Check(runner.StopWorker("a"), jc.ErrorIsNil)
		synctest.Wait()
		c.Check(runner.WorkerNames(), gc.HasLen, 0)
	})
}

func (runnerSuite) TestStuckWorkerKeepsItsID(c *gc.C) {
	withRunner(worker.RunnerParams{IsFatal: never}, func(runner *worker.Runner) {
		end(add(c, runner, "a", worker.ErrStuck))
		synccheck.Advance(time.Hour)
		_, err := runner.Worker("a", nil)
		c.Check(err, gc.Equals, worker.ErrStuck)
		c.Check(runner.StopAndRemoveWorker("a", nil), gc.Equals, worker.ErrStuck)
		c.Check(errors.Is(runner.StartWorker("a", nil), errors.AlreadyExists), jc.IsTrue)
		err = worker.Stop(runner)
		c.Check(err, gc.ErrorMatches, `cannot stop "a": worker is stuck`)
		c.Check(errors.Is(err, worker.ErrStuck), jc.IsTrue)
	})
}
