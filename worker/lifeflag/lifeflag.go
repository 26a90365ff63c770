// Package lifeflag turns an entity's life into a flag, so that workers can be
// made to run only while it is, say, not dead.
//
// The worker ends only when the answer to its question changes, not at every
// step of the life cycle, so those it guards are not restarted for nothing.
package lifeflag

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/worker"
)

const (
	// ErrValueChanged ends a worker whose flag is no longer the truth.
	ErrValueChanged = errors.ConstError("flag value changed")
	// ErrNotFound means that the entity has been removed.
	ErrNotFound = errors.ConstError("entity not found")
)

// Watch calls changed with an entity's life, at once and after each change,
// until ctx ends or something fails. It returns any error from changed, and an
// errors.NotFound if the entity does not exist.
type Watch func(ctx context.Context, changed func(life.Value) error) error

// ManifoldConfig configures Manifold.
type ManifoldConfig struct {
	// Inputs names the manifolds that NewWatch needs.
	Inputs []string
	// NewWatch picks the entity.
	NewWatch func(dependency.Context) (Watch, error)
	// Result is the question that the flag answers, such as life.IsNotDead.
	Result life.Predicate
	// Filter translates ErrValueChanged and ErrNotFound. The default restarts
	// the worker at once after ErrValueChanged.
	Filter dependency.FilterFunc
}

// Manifold offers an engine.Flag that follows an entity's life.
func Manifold(config ManifoldConfig) dependency.Manifold {
	if config.Filter == nil {
		config.Filter = engine.BounceOn(ErrValueChanged)
	}
	return dependency.Manifold{
		Inputs: config.Inputs,
		Start: func(start dependency.Context) (worker.Worker, error) {
			if config.NewWatch == nil || config.Result == nil {
				return nil, errors.NotValidf("life flag without NewWatch or Result")
			}
			watch, err := config.NewWatch(start)
			if err != nil {
				return nil, errors.Trace(err)
			}
			return newWorker(watch, config.Result, start.Abort())
		},
		Output: engine.FlagOutput,
		Filter: config.Filter,
	}
}

// newWorker returns once the watch has given the first value.
func newWorker(watch Watch, result life.Predicate, abort <-chan struct{}) (worker.Worker, error) {
	first := make(chan bool, 1)
	w := worker.Go(func(ctx context.Context) error {
		defer close(first)
		var known, value bool
		err := watch(ctx, func(current life.Value) error {
			if !known {
				known, value = true, result(current)
				first <- value
			} else if result(current) != value {
				return ErrValueChanged
			}
			return nil
		})
		switch {
		case errors.Is(err, errors.NotFound):
			return ErrNotFound
		case errors.Is(err, ErrValueChanged):
			return ErrValueChanged
		case err == nil && ctx.Err() == nil:
			// A clean exit would leave the flag stopped for good.
			err = errors.New("the watch ended")
		}
		return errors.Annotate(err, "cannot watch life")
	})
	select {
	case value, ok := <-first:
		if !ok {
			return nil, w.Wait()
		}
		return engine.NewFlagWorker(value, w), nil
	case <-abort:
		_ = worker.Stop(w) // Nobody wants the flag, or its error.
		return nil, errors.Annotate(context.Canceled, "cannot read life")
	}
}
