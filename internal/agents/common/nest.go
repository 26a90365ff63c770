package common

import (
	"context"
	"sync"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/catacomb"
)

// nestRestartDelay is the pause before a failed nested engine starts again.
const nestRestartDelay = time.Second

// RunEngines returns a worker that runs manage, which starts one worker for
// each nested engine on runner. Those fail and restart alone, unless one leaves
// a worker stuck: that engine may not run again in this process, so it ends the agent.
func RunEngines(env Env, logger loggo.Logger, manage func(context.Context, *worker.Runner) error) (worker.Worker, error) {
	w := &engines{runner: worker.NewRunner(worker.RunnerParams{
		IsFatal:      isStuck,
		RestartDelay: nestRestartDelay,
		Clock:        env.Clock,
		Logger:       logger,
	})}
	err := catacomb.Invoke(catacomb.Plan{
		Site: &w.catacomb,
		Init: []worker.Worker{w.runner},
		Work: func() error {
			ctx := w.catacomb.Context(context.Background())
			if err := manage(ctx, w.runner); ctx.Err() == nil {
				return errors.Trace(err)
			}
			return w.catacomb.ErrDying()
		},
	})
	return w, errors.Trace(err)
}

type engines struct {
	catacomb catacomb.Catacomb
	runner   *worker.Runner
}

func (w *engines) Kill() { w.catacomb.Kill(nil) }

// Wait prefers the runner's error, which would otherwise lose to the one that
// began the shutdown.
func (w *engines) Wait() error {
	err := w.catacomb.Wait()
	if stuck := w.runner.Wait(); stuck != nil {
		return stuck
	}
	return err
}

func (w *engines) Report() map[string]any { return w.runner.Report() }

// Nester is how a worker made by Nest runs its engine, and says what it is
// doing when it has none.
type Nester struct{ *nested }

type nested struct {
	mu     sync.Mutex
	doing  string
	engine *dependency.Engine
}

// Nest is worker.Go for a function that runs an engine. The worker's report is the engine's.
func Nest(run func(context.Context, Nester) error) worker.Worker {
	n := &nested{}
	return struct {
		worker.Worker
		worker.Reporter
	}{worker.Go(func(ctx context.Context) error { return run(ctx, Nester{n}) }), n}
}

// Doing sets what the report says while no engine runs.
func (n Nester) Doing(activity string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.doing, n.engine = activity, nil
}

// Run waits for engine, and kills it if ctx ends. An engine that terminates its
// own agent gives nil, as that must not pass for the end of the agent around it.
func (n Nester) Run(ctx context.Context, engine *dependency.Engine) error {
	n.mu.Lock()
	n.engine = engine
	n.mu.Unlock()
	defer context.AfterFunc(ctx, engine.Kill)()
	err := engine.Wait()
	switch {
	case isStuck(err):
		return errors.WithType(errors.New(err.Error()), worker.ErrStuck)
	case errors.Is(err, worker.ErrTerminateAgent):
		return nil
	}
	return err
}

func (n *nested) Report() map[string]any {
	n.mu.Lock()
	doing, engine := n.doing, n.engine
	n.mu.Unlock()
	if engine == nil {
		return map[string]any{"doing": doing}
	}
	return engine.Report()
}
