package dependency

import (
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/worker"
)

// Manifold describes one worker to an Engine.
type Manifold struct {
	// Inputs names the manifolds that Start may Get. The worker restarts when
	// any of them starts or stops, whether or not it was fetched.
	Inputs []string
	// Start makes the worker.
	Start StartFunc
	// Filter, if set, translates each result of Start and of the worker.
	Filter FilterFunc
	// Output, if set, lets dependents fetch a value from the worker. That
	// value is not watched: a worker whose output changes must exit.
	Output OutputFunc
	// MaxDelay, if positive, replaces EngineConfig.MaxDelay for this manifold.
	MaxDelay time.Duration
}

// Manifolds is a set of manifolds by name.
type Manifolds map[string]Manifold

// StartFunc returns a running worker or an error. It has a goroutine to itself
// and may block, but should give up when the context is aborted.
type StartFunc func(Context) (worker.Worker, error)

// OutputFunc stores, through the pointer out, a value that the worker offers.
type OutputFunc func(in worker.Worker, out any) error

// FilterFunc translates an error. It also receives nil.
type FilterFunc func(error) error

// IsFatalFunc reports whether an error should stop the engine. It also receives nil.
type IsFatalFunc func(error) bool

// WorstErrorFunc picks the more important of a new fatal error and the worst
// one so far, which is nil the first time.
type WorstErrorFunc func(err0, err1 error) error

// Context gives a StartFunc its inputs, as they were when it was called.
type Context interface {
	// Abort closes when the worker is no longer wanted.
	Abort() <-chan struct{}
	// Get passes out to the named input's Output, or with a nil out only
	// checks that the input is running. An input that is not available gives
	// ErrMissing. Get works only until Start returns.
	Get(name string, out any) error
}

// Installer accepts manifolds. An Engine is one.
type Installer interface {
	Install(name string, manifold Manifold) error
}

// Reporter describes its state. An Engine is one, and includes in its report
// that of each worker that is.
type Reporter interface {
	Report() map[string]any
}

// Errors by which a StartFunc or a worker steers the engine. They may be wrapped.
const (
	// ErrMissing leaves the manifold stopped until an input changes.
	ErrMissing = errors.ConstError("dependency not available")
	// ErrBounce restarts the worker after BounceDelay.
	ErrBounce = errors.ConstError("restart immediately")
	// ErrUninstall removes the manifold.
	ErrUninstall = errors.ConstError("resource permanently unavailable")
)

// SelfManifold offers the engine to its own workers, as an Installer or a Reporter.
func SelfManifold(engine *Engine) Manifold {
	return Manifold{
		Start: func(Context) (worker.Worker, error) { return engine, nil },
		Output: func(in worker.Worker, out any) error {
			engine, ok := in.(*Engine)
			if !ok {
				return errors.New("unexpected input worker")
			}
			switch out := out.(type) {
			case *Installer:
				*out = engine
			case *Reporter:
				*out = engine
			default:
				return errors.Errorf("out should be a *Installer or a *Reporter; is %#v", out)
			}
			return nil
		},
	}
}
