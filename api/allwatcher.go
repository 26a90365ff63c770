package api

import (
	"context"
	"slices"

	"github.com/grigri-dev/grigri/api/params"
)

// AllWatcher reports every change to a model, or to many. It ends with its
// connection. Stop may be called at any time, but calls to Next must not overlap.
type AllWatcher struct {
	conn   *Conn
	facade clientFacade
	id     string
	// answer is the call in progress, which outlives a Next that gives up on it.
	answer chan nextAnswer
}

type nextAnswer struct {
	params.AllWatcherNextResults
	err error
}

// WatchAll watches the connection's model.
func (c *Conn) WatchAll(ctx context.Context) (*AllWatcher, error) {
	return c.watch(ctx, statusFacade, "WatchAll", clientFacade{"AllWatcher", 3})
}

// WatchAllModels watches, on a controller connection, every model that the user may read.
func (c *Conn) WatchAllModels(ctx context.Context) (*AllWatcher, error) {
	return c.watch(ctx, controllerFacade, "WatchAllModels", clientFacade{"AllModelWatcher", 4})
}

func (c *Conn) watch(ctx context.Context, starter clientFacade, method string, facade clientFacade) (*AllWatcher, error) {
	started, err := callFor[params.AllWatcherID](ctx, c, starter, method, nil)
	if err != nil {
		return nil, err
	}
	return &AllWatcher{conn: c, facade: facade, id: started.ID}, nil
}

// Next returns everything at its first call. After that it waits for a change,
// and returns one delta for each entity that has changed since the last call.
// If ctx ends first, nothing is lost: Next may be called again.
//
// An error with params.CodeStopped means that the watcher has ended. A new one starts afresh.
func (w *AllWatcher) Next(ctx context.Context) ([]params.Delta, error) {
	if w.answer == nil {
		answer := make(chan nextAnswer, 1)
		w.answer = answer
		go func() {
			var next nextAnswer
			next.err = w.call(context.WithoutCancel(ctx), "Next", &next.AllWatcherNextResults)
			answer <- next
		}()
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case next := <-w.answer:
		w.answer = nil
		return slices.DeleteFunc(next.Deltas, func(d params.Delta) bool { return d.Entity == nil }), next.err
	}
}

// Stop ends the watcher, and any Next that waits.
func (w *AllWatcher) Stop(ctx context.Context) error { return w.call(ctx, "Stop", nil) }

func (w *AllWatcher) call(ctx context.Context, method string, result any) error {
	return w.conn.rpc.CallObject(ctx, w.facade.name, w.facade.version, w.id, method, nil, result)
}
