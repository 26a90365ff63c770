package worker

import (
	"context"
	stderrors "errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
)

// DefaultRestartDelay is how long a Runner waits to restart a failed worker,
// unless told otherwise.
const DefaultRestartDelay = 3 * time.Second

const (
	// ErrAborted means that the caller's abort channel closed first.
	ErrAborted = errors.ConstError("aborted waiting for worker")
	// ErrDead means that the Runner has been killed.
	ErrDead = errors.ConstError("worker runner is not running")
)

// Clock is what a Runner needs of a clock.Clock.
type Clock interface {
	Now() time.Time
	After(time.Duration) <-chan time.Time
}

// Logger is what a Runner needs of a loggo.Logger.
type Logger interface {
	Debugf(format string, args ...any)
	Infof(format string, args ...any)
	Errorf(format string, args ...any)
}

// RunnerParams configures a Runner. Every field is optional.
type RunnerParams struct {
	// IsFatal picks the errors that stop the whole Runner. By default all do.
	IsFatal func(error) bool
	// ShouldRestart picks, of the other errors, those after which a worker
	// starts again. By default it always does.
	ShouldRestart func(error) bool
	// MoreImportant reports whether the new fatal error err0 should replace
	// err1 as the Runner's result. By default the last one wins.
	MoreImportant func(err0, err1 error) bool
	// RestartDelay defaults to DefaultRestartDelay.
	RestartDelay time.Duration
	// Clock defaults to the wall clock.
	Clock Clock
	// Logger defaults to silence.
	Logger Logger
}

func (p RunnerParams) withDefaults() RunnerParams {
	always := func(error) bool { return true }
	if p.IsFatal == nil {
		p.IsFatal = always
	}
	if p.ShouldRestart == nil {
		p.ShouldRestart = always
	}
	if p.MoreImportant == nil {
		p.MoreImportant = func(error, error) bool { return true }
	}
	if p.RestartDelay == 0 {
		p.RestartDelay = DefaultRestartDelay
	}
	if p.Clock == nil {
		p.Clock = clock.WallClock
	}
	if p.Logger == nil {
		p.Logger = silence{}
	}
	return p
}

type silence struct{}

func (silence) Debugf(string, ...any) {}
func (silence) Infof(string, ...any)  {}
func (silence) Errorf(string, ...any) {}

// Runner is a worker that keeps a changing set of independent workers running.
// One that ends with nil is removed, one that fails is restarted, and a fatal
// error stops them all. One that ends with ErrStuck keeps its id for good.
type Runner struct {
	params  RunnerParams
	ctx     context.Context
	kill    context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	tasks map[string]*task
	fatal error
}

// NewRunner returns a running Runner with no workers.
func NewRunner(params RunnerParams) *Runner {
	ctx, kill := context.WithCancel(context.Background())
	return &Runner{params: params.withDefaults(), ctx: ctx, kill: kill, tasks: map[string]*task{}}
}

// Kill stops every worker.
func (r *Runner) Kill() {
	// The lock orders this against StartWorker, so that Wait misses no task.
	r.mu.Lock()
	defer r.mu.Unlock()
	r.kill()
}

// Wait blocks until the Runner and all its workers have stopped, and returns
// the most important fatal error, together with any ErrStuck.
func (r *Runner) Wait() error {
	<-r.ctx.Done()
	r.running.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.fatal
	// Only stuck workers keep their ids to the end.
	for _, id := range slices.Sorted(maps.Keys(r.tasks)) {
		if stuck := r.tasks[id].result; !errors.Is(err, stuck) {
			err = stderrors.Join(err, errors.Annotatef(stuck, "cannot stop %q", id))
		}
	}
	return err
}

// StartWorker has the Runner call start, on another goroutine, now and for
// each restart. An id is taken until its worker has been removed.
func (r *Runner) StartWorker(id string, start func() (Worker, error)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return ErrDead
	}
	if r.tasks[id] != nil {
		return errors.AlreadyExistsf("worker %q", id)
	}
	t := &task{id: id, start: start, up: make(chan struct{}), ended: make(chan struct{})}
	t.ctx, t.stop = context.WithCancel(r.ctx)
	r.tasks[id] = t
	r.running.Go(func() { r.supervise(t) })
	return nil
}

// StopWorker asks a worker to stop for good, and does not wait for it. An
// unknown id is no error.
func (r *Runner) StopWorker(id string) error {
	t, err := r.task(id)
	if errors.Is(err, errors.NotFound) {
		return nil
	} else if err != nil {
		return err
	}
	t.stop()
	return nil
}

// StopAndRemoveWorker stops a worker, waits until its id is free, and returns
// the error that it stopped with.
func (r *Runner) StopAndRemoveWorker(id string, abort <-chan struct{}) error {
	t, err := r.task(id)
	if err != nil {
		return err
	}
	t.stop()
	select {
	case <-t.ended:
		return t.result
	case <-abort:
		return ErrAborted
	}
}

// Worker returns the worker with the given id, waiting for it to start if need
// be. An unknown id gives an errors.NotFound.
func (r *Runner) Worker(id string, abort <-chan struct{}) (Worker, error) {
	for {
		t, err := r.task(id)
		if err != nil {
			return nil, err
		}
		r.mu.Lock()
		w, up := t.worker, t.up
		r.mu.Unlock()
		if w != nil {
			return w, nil
		}
		select {
		case <-up:
		case <-t.ended:
			if errors.Is(t.result, ErrStuck) {
				return nil, t.result
			}
		case <-r.ctx.Done():
		case <-abort:
			return nil, ErrAborted
		}
	}
}

// WorkerNames returns the ids in use, sorted.
func (r *Runner) WorkerNames() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Sorted(maps.Keys(r.tasks))
}

// Report describes each worker under the key "workers". One that is waiting to
// restart also has "error".
func (r *Runner) Report() map[string]any {
	r.mu.Lock()
	tasks := make([]task, 0, len(r.tasks))
	for _, t := range r.tasks {
		tasks = append(tasks, *t)
	}
	r.mu.Unlock()

	workers := make(map[string]any, len(tasks))
	for _, t := range tasks {
		workers[t.id] = t.report()
	}
	return map[string]any{"workers": workers}
}

func (r *Runner) task(id string) (*task, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return nil, ErrDead
	}
	t := r.tasks[id]
	if t == nil {
		return nil, errors.NotFoundf("worker %q", id)
	}
	return t, nil
}
