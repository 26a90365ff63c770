package engine

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/worker"
)

// Manifold1 returns a manifold that calls run, as worker.Go does, whenever its
// input is available.
func Manifold1[A any](a Key[A], run func(context.Context, A) error) dependency.Manifold {
	return manifold([]string{a.Name()}, func(in *inputs) runFunc {
		a := fetch(in, a)
		return func(ctx context.Context) error { return run(ctx, a) }
	})
}

// Manifold2 is Manifold1 for two inputs.
func Manifold2[A, B any](a Key[A], b Key[B], run func(context.Context, A, B) error) dependency.Manifold {
	return manifold([]string{a.Name(), b.Name()}, func(in *inputs) runFunc {
		a, b := fetch(in, a), fetch(in, b)
		return func(ctx context.Context) error { return run(ctx, a, b) }
	})
}

// Manifold3 is Manifold1 for three inputs.
func Manifold3[A, B, C any](
	a Key[A], b Key[B], c Key[C], run func(context.Context, A, B, C) error,
) dependency.Manifold {
	return manifold([]string{a.Name(), b.Name(), c.Name()}, func(in *inputs) runFunc {
		a, b, c := fetch(in, a), fetch(in, b), fetch(in, c)
		return func(ctx context.Context) error { return run(ctx, a, b, c) }
	})
}

// Manifold4 is Manifold1 for four inputs.
func Manifold4[A, B, C, D any](
	a Key[A], b Key[B], c Key[C], d Key[D], run func(context.Context, A, B, C, D) error,
) dependency.Manifold {
	return manifold([]string{a.Name(), b.Name(), c.Name(), d.Name()}, func(in *inputs) runFunc {
		a, b, c, d := fetch(in, a), fetch(in, b), fetch(in, c), fetch(in, d)
		return func(ctx context.Context) error { return run(ctx, a, b, c, d) }
	})
}

// StartContext returns a context for the calls that a Start makes before it
// has a worker. It ends when the attempt is aborted, or on cancel.
func StartContext(start dependency.Context) (ctx context.Context, cancel context.CancelFunc) {
	ctx, cancel = context.WithCancel(context.Background())
	go func() {
		select {
		case <-start.Abort():
			cancel()
		case <-ctx.Done():
		}
	}()
	return ctx, cancel
}

// BounceOn returns a filter that restarts a worker at once when it ends with target.
func BounceOn(target error) dependency.FilterFunc {
	return func(err error) error {
		if errors.Is(err, target) {
			return dependency.ErrBounce
		}
		return err
	}
}

type runFunc = func(context.Context) error

func manifold(names []string, bind func(*inputs) runFunc) dependency.Manifold {
	return dependency.Manifold{
		Inputs: names,
		Start: func(ctx dependency.Context) (worker.Worker, error) {
			in := inputs{ctx: ctx}
			run := bind(&in)
			if in.err != nil {
				return nil, in.err
			}
			return worker.Go(run), nil
		},
	}
}

// inputs keeps the first error from a series of fetches.
type inputs struct {
	ctx dependency.Context
	err error
}

func fetch[T any](in *inputs, key Key[T]) (value T) {
	if in.err == nil {
		value, in.err = key.Get(in.ctx)
	}
	return value
}
