package common

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/workertest"
)

type engineSuite struct{ env Env }

var _ = gc.Suite(&engineSuite{})

func (s *engineSuite) SetUpTest(*gc.C) {
	s.env = Env{Clock: clock.WallClock, Logs: NewLogs(io.Discard)}
}

func (s *engineSuite) TestFatalErrorsAreRanked(c *gc.C) {
	config := EngineConfig(s.env)
	mildestFirst := []error{worker.ErrStuck, worker.ErrRebootMachine, errors.Annotate(worker.ErrTerminateAgent, "dead")}
	for i, worse := range mildestFirst {
		c.Check(config.IsFatal(worse), jc.IsTrue)
		for _, milder := range mildestFirst[:i] {
			c.Check(config.WorstError(worse, milder), gc.Equals, worse)
			c.Check(config.WorstError(milder, worse), gc.Equals, worse)
		}
	}
	c.Check(config.IsFatal(nil), jc.IsFalse)
	c.Check(config.IsFatal(api.ErrBroken), jc.IsFalse)
}

// nest runs an engine that has the workers inside RunEngines, and tells ended how it did.
func (s *engineSuite) nest(c *gc.C, ended chan<- error, workers map[string]worker.Worker) worker.Worker {
	config := EngineConfig(s.env)
	config.StopTimeout = 100 * time.Millisecond
	runEngine := func(ctx context.Context, nest Nester) error {
		engine, err := StartEngine(config, func(dependency.Reporter) dependency.Manifolds {
			manifolds := dependency.Manifolds{}
			for name, w := range workers {
				manifolds[name] = dependency.Manifold{Start: func(dependency.Context) (worker.Worker, error) { return w, nil }}
			}
			return manifolds
		})
		if err == nil {
			err = nest.Run(ctx, engine)
		}
		ended <- err
		return err
	}
	outer, err := RunEngines(s.env, s.env.Logger("test"), func(ctx context.Context, runner *worker.Runner) error {
		if err := runner.StartWorker("inner", func() (worker.Worker, error) { return Nest(runEngine), nil }); err != nil {
			return err
		}
		<-ctx.Done()
		return ctx.Err()
	})
	c.Assert(err, jc.ErrorIsNil)
	return outer
}

func (s *engineSuite) TestNestedTerminationSparesTheOuterAgent(c *gc.C) {
	ended := make(chan error, 1)
	outer := s.nest(c, ended, map[string]worker.Worker{"uniter": workertest.NewDeadWorker(worker.ErrTerminateAgent)})
	c.Check(<-ended, jc.ErrorIsNil)
	workertest.CleanKill(c, outer)
}

// stubborn ignores Kill, and says when an engine has begun to wait for it.
type stubborn struct {
	*workertest.ForeverWorker
	running chan struct{}
}

func (w stubborn) Wait() error {
	close(w.running)
	return w.ForeverWorker.Wait()
}

func (s *engineSuite) TestStuckNestedWorkerRestartsTheProcess(c *gc.C) {
	limpet := stubborn{workertest.NewForeverWorker(nil), make(chan struct{})}
	defer limpet.ReallyKill()
	outer := s.nest(c, make(chan error, 1), map[string]worker.Worker{
		"limpet": limpet,
		"uniter": worker.Go(func(context.Context) error {
			<-limpet.running
			return worker.ErrTerminateAgent
		}),
	})
	err := workertest.CheckKilled(c, outer)
	c.Check(err, gc.ErrorMatches, `(?s).*limpet.*`)
	c.Check(errors.Is(err, worker.ErrStuck), jc.IsTrue)
	c.Check(errors.Is(err, worker.ErrTerminateAgent), jc.IsFalse)
}

func (s *engineSuite) TestLockAdmitsOneAgent(c *gc.C) {
	dataDir, tag := c.MkDir(), names.NewUnitTag("db/0")
	c.Assert(os.MkdirAll(agent.Dir(dataDir, tag), 0o755), jc.ErrorIsNil)
	for range 2 {
		unlock, err := Lock(dataDir, tag)
		c.Assert(err, jc.ErrorIsNil)
		_, err = Lock(dataDir, tag)
		c.Check(err, gc.Equals, ErrRunning)
		unlock()
	}
}

func (s *engineSuite) TestRemoveTreeTakesReadOnlyDirectories(c *gc.C) {
	root, outside := filepath.Join(c.MkDir(), "charm"), c.MkDir()
	c.Assert(os.MkdirAll(filepath.Join(root, "cache", "module"), 0o755), jc.ErrorIsNil)
	c.Assert(os.Symlink(outside, filepath.Join(root, "cache", "link")), jc.ErrorIsNil)
	c.Assert(os.Chmod(filepath.Join(root, "cache"), 0), jc.ErrorIsNil)
	c.Assert(RemoveTree(root), jc.ErrorIsNil)
	c.Check(root, jc.DoesNotExist)
	c.Check(outside, jc.IsDirectory)
}
