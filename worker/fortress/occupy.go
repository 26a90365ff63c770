package fortress

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/worker"
)

// StartFunc starts the worker that is to occupy a fortress.
type StartFunc func() (worker.Worker, error)

// Occupy waits for entry and starts a worker, in a visit that lasts as long as
// the worker does. If the worker ends with worker.ErrStuck, part of it is still
// running, and the visit never ends.
func Occupy(guest Guest, start StartFunc, abort Abort) (worker.Worker, error) {
	started := make(chan worker.Worker, 1)
	// The visit needs a goroutine of its own, where the caller could not
	// recover a panic in start. As a worker, it has that for its error.
	visit := worker.Go(func(context.Context) error {
		defer close(started)
		return guest.Visit(func() error {
			w, err := start()
			if err != nil || w == nil {
				return err
			}
			started <- w
			if errors.Is(w.Wait(), worker.ErrStuck) {
				select {}
			}
			return nil
		}, abort)
	})
	if w, ok := <-started; ok {
		return w, nil
	}
	if err := visit.Wait(); err != nil {
		return nil, errors.Trace(err)
	}
	return nil, errors.New("cannot occupy the fortress: start returned neither a worker nor an error")
}
