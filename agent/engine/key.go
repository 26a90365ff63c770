// Package engine is the vocabulary in which an agent's manifolds are written.
//
// A [Key] joins a manifold's name to the type of its output, and [Manifold1]
// and its kin derive a manifold's inputs from keys, so that neither can be
// fetched undeclared or as the wrong type. A [Housing] makes any manifold
// wait for flags and occupy a fortress, without the worker knowing of either.
package engine

import (
	"reflect"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/worker"
)

// Key is the name of a manifold whose output is a T.
type Key[T any] string

// Name returns the manifold's name.
func (k Key[T]) Name() string { return string(k) }

// Get fetches the manifold's output.
func (k Key[T]) Get(ctx dependency.Context) (T, error) {
	var value T
	err := ctx.Get(string(k), &value)
	return value, err
}

// Output returns the OutputFunc of a worker that is a T, or has a method
// Output() T. Dependents may ask for a T or for any interface that it satisfies.
func Output[T any]() dependency.OutputFunc {
	return func(in worker.Worker, out any) error {
		switch in := in.(type) {
		case interface{ Output() T }:
			return assign(out, in.Output())
		case T:
			return assign(out, in)
		}
		return errors.Errorf("cannot output %v: the worker is a %T", reflect.TypeFor[T](), in)
	}
}

// assign stores value through the pointer out, if it fits.
func assign[T any](out any, value T) error {
	if out, ok := out.(*T); ok && out != nil {
		*out = value
		return nil
	}
	from, to := reflect.ValueOf(value), reflect.ValueOf(out)
	if !from.IsValid() || to.Kind() != reflect.Pointer || to.IsNil() || !from.Type().AssignableTo(to.Type().Elem()) {
		return errors.Errorf("cannot output %T into %T", value, out)
	}
	to.Elem().Set(from)
	return nil
}
