package common

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/juju/clock"
)

// Latest calls act with each value that watch delivers, and ends the call's
// context when there is a newer one. Calls never overlap. It returns when watch
// does, or when act fails other than by being cut short.
func Latest[T any](ctx context.Context, watch func(context.Context, func(T) error) error, act func(context.Context, T) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	var acting sync.WaitGroup
	var failure error
	supersede := func() {}
	stop(watch(ctx, func(value T) error {
		supersede()
		if acting.Wait(); failure != nil {
			return failure
		}
		current, cancel := context.WithCancel(ctx)
		supersede = cancel
		acting.Go(func() {
			if err := act(current, value); gravity(err) > 0 || err != nil && current.Err() == nil {
				failure = err
				stop(err)
			}
		})
		return nil
	}))
	acting.Wait()
	return cmp.Or(failure, context.Cause(ctx))
}

// Sleep waits for d, unless ctx ends first.
func Sleep(ctx context.Context, clock clock.Clock, d time.Duration) error {
	timer := clock.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-timer.Chan():
		return nil
	}
}
