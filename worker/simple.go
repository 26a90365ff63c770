package worker

import (
	"context"
	"runtime/debug"

	"github.com/juju/errors"
)

// Go runs a function as a worker. Kill cancels ctx, and an error that merely
// reports that cancellation counts as nil. A panic becomes the worker's error.
func Go(run func(ctx context.Context) error) Worker {
	ctx, cancel := context.WithCancel(context.Background())
	w := &funcWorker{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(w.done)
		defer cancel()
		defer func() {
			if value := recover(); value != nil {
				w.err = errors.Errorf("panic resulted in: %v\n%s", value, debug.Stack())
			}
		}()
		if err := run(ctx); ctx.Err() == nil || !errors.Is(err, context.Canceled) || errors.Is(err, ErrStuck) {
			w.err = err
		}
	}()
	return w
}

// NewSimpleWorker runs a function as a worker. Kill closes stop.
func NewSimpleWorker(run func(stop <-chan struct{}) error) Worker {
	return Go(func(ctx context.Context) error { return run(ctx.Done()) })
}

type funcWorker struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

func (w *funcWorker) Kill() { w.cancel() }

func (w *funcWorker) Wait() error {
	<-w.done
	return w.err
}
