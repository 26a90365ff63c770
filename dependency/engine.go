package dependency

import (
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/juju/errors"
)

// Engine runs a graph of manifolds. It is itself a worker, so engines nest.
type Engine struct {
	config EngineConfig
	dead   chan struct{}
	result func() error

	// callbacks serialises IsFatal, WorstError and Metrics. It is taken before mu.
	callbacks sync.Mutex

	// mu guards what follows, and every node and attempt. No code of a
	// manifold or a worker runs while it is held.
	mu          sync.Mutex
	nodes       graph
	due         []*pending
	dispatching bool // a goroutine is working through due
	dying       bool
	unreleased  int   // nodes that shutdown still waits for
	worst       error // the worst fatal error
	abandoned   error // names the workers that shutdown left running
}

// NewEngine returns a running Engine with no manifolds.
func NewEngine(config EngineConfig) (*Engine, error) {
	if err := config.Validate(); err != nil {
		return nil, errors.Annotate(err, "invalid config")
	}
	if config.StopTimeout == 0 {
		config.StopTimeout = DefaultStopTimeout
	}
	e := &Engine{config: config, dead: make(chan struct{}), nodes: graph{}}
	e.result = sync.OnceValue(e.finalError)
	return e, nil
}

// Install adds a manifold and tries at once to start it. Its inputs need not
// be installed yet.
func (e *Engine) Install(name string, manifold Manifold) error {
	return e.install([]string{name}, Manifolds{name: manifold})
}

func (e *Engine) install(order []string, manifolds Manifolds) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.dying {
		return errors.New("engine is shutting down")
	}
	added := make([]*node, 0, len(order))
	for _, name := range order {
		n, err := e.add(name, manifolds[name])
		if err != nil {
			for _, n := range added {
				e.nodes.remove(n)
			}
			return err
		}
		added = append(added, n)
	}
	now := e.config.Clock.Now()
	for _, n := range added {
		n.downSince = now
		e.schedule(n, firstStart)
	}
	return nil
}

func (e *Engine) add(name string, manifold Manifold) (*node, error) {
	if n := e.nodes[name]; n != nil && n.installed {
		return nil, errors.Errorf("%q manifold already installed", name)
	}
	if manifold.Start == nil {
		return nil, errors.Errorf("cannot install %q manifold: it has no Start function", name)
	}
	n, err := e.nodes.add(name, manifold)
	return n, errors.Annotatef(err, "cannot install %q manifold", name)
}

// Kill starts the shutdown, in which dependents stop before their inputs.
func (e *Engine) Kill() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.shutDown()
}

// Wait blocks until every worker has stopped or is stuck, and returns the
// worst fatal error after EngineConfig.Filter. If any worker is stuck, the
// error is also a worker.ErrStuck that names it, whatever the Filter says.
func (e *Engine) Wait() error {
	<-e.dead
	return e.result()
}

func (e *Engine) finalError() error {
	e.mu.Lock()
	worst, abandoned := e.worst, e.abandoned
	e.mu.Unlock()
	if e.config.Filter == nil {
		return both(worst, abandoned)
	}
	return both(e.protect(callee{function: "the engine's Filter"}, func() error { return e.config.Filter(worst) }), abandoned)
}

// callee names a function that the engine was given, for use in an error.
type callee struct{ function, manifold string }

func (c callee) String() string {
	if c.manifold == "" {
		return c.function
	}
	return fmt.Sprintf("%s of %q", c.function, c.manifold)
}

// protect calls code that the engine was given, and makes an error of a panic.
func (e *Engine) protect(what callee, call func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = panicError(fmt.Sprintf("panic in %s: %v", what, value))
			e.config.Logger.Errorf("%v\n%s", err, debug.Stack())
		}
	}()
	return call()
}

type panicError string

func (e panicError) Error() string { return string(e) }

// both returns an error that is each of its arguments, either of which may be nil.
func both(first, second error) error {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	}
	return fmt.Errorf("%w; %w", first, second)
}

// is sees through every kind of wrapping: errors.Wrap sets a cause that is not
// on the chain which errors.Is follows.
func is(err, target error) bool {
	return errors.Is(err, target) || errors.Is(errors.Cause(err), target)
}
