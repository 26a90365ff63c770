package engine

import (
	"slices"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/fortress"
)

// Decorator wraps a manifold in conditions. Housing.Decorate is one.
type Decorator func(dependency.Manifold) dependency.Manifold

// Housing holds the conditions under which a manifold's worker may run.
type Housing struct {
	// Flags names Flag manifolds that must all be running and set.
	Flags []string
	// Occupy, if set, names a fortress that the worker visits for its whole
	// life. Pair it with a flag: the flag makes the worker stop, and the
	// fortress proves that it has.
	Occupy string
	// Filter, if set, replaces the manifold's own.
	Filter dependency.FilterFunc
}

// Decorate returns a copy of base that runs only under the housing's conditions.
func (h Housing) Decorate(base dependency.Manifold) dependency.Manifold {
	h.Flags = slices.Clone(h.Flags)
	housed := base
	housed.Inputs = slices.Clone(base.Inputs)
	addInput := func(name string) {
		if !slices.Contains(housed.Inputs, name) {
			housed.Inputs = append(housed.Inputs, name)
		}
	}
	if h.Occupy != "" {
		addInput(h.Occupy)
	}
	for _, flag := range h.Flags {
		addInput(flag)
	}
	if h.Filter != nil {
		housed.Filter = h.Filter
	}
	if base.Start != nil {
		housed.Start = func(ctx dependency.Context) (worker.Worker, error) { return h.start(ctx, base.Start) }
	}
	return housed
}

func (h Housing) start(ctx dependency.Context, start dependency.StartFunc) (worker.Worker, error) {
	for _, name := range h.Flags {
		flag, err := Key[Flag](name).Get(ctx)
		if err != nil {
			return nil, err
		}
		if !flag.Check() {
			return nil, dependency.Missing(name, "not set")
		}
	}
	if h.Occupy == "" {
		return start(ctx)
	}
	guest, err := Key[fortress.Guest](h.Occupy).Get(ctx)
	if err != nil {
		return nil, err
	}
	admitted := dependency.Awaiting(ctx, h.Occupy, "locked")
	return fortress.Occupy(guest, func() (worker.Worker, error) {
		admitted()
		return start(ctx)
	}, ctx.Abort())
}
