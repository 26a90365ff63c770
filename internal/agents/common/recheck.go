package common

import (
	"context"
	"sync"
	"time"

	"github.com/juju/clock"

	"github.com/grigri-dev/grigri/internal/agentapi"
)

// EachAndEvery is watch.Each for work that also depends on something that cannot
// be watched: it calls fn again with the latest value after each quiet interval.
func EachAndEvery[T any](ctx context.Context, clock clock.Clock, interval time.Duration, watch agentapi.Watch[T], fn func(T) error) error {
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	values := make(chan T)
	watching.Go(func() {
		stop(watch.Each(ctx, func(value T) error {
			select {
			case values <- value:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}))
	})

	var latest T
	select {
	case latest = <-values:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for {
		if err := fn(latest); err != nil {
			return err
		}
		quiet := clock.NewTimer(interval)
		select {
		case latest = <-values:
		case <-quiet.Chan():
		case <-ctx.Done():
		}
		if quiet.Stop(); ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
}
