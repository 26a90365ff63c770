package allwatcher

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/state"
)

// ErrStopped means that a watcher has ended. On seeing its words, python-libjuju starts another.
const ErrStopped = errors.ConstError("watcher was stopped")

func stopped(why error) error { return fmt.Errorf("%w: %w", ErrStopped, why) }

// Scope returns the UUIDs of the models that a watcher is to show now, always in
// the same order. An error ends the watcher.
type Scope func(state.View) ([]string, error)

// Batch is params.AllWatcherNextResults, with each entity already encoded.
type Batch struct {
	Deltas [][3]json.RawMessage `json:"deltas"`
}

// watcher is a position in the picture of each model in its scope. It does
// nothing between calls, so what it holds cannot grow while its client is silent.
type watcher struct {
	set   *Set
	scope Scope
	woken signal
	// life ends with the reason why the watcher has.
	life context.Context
	end  context.CancelCauseFunc

	// turn is held by one call at a time, and guards the rest.
	turn    chan struct{}
	cursors map[string]*cursor
	begun   bool
}

type cursor struct {
	picture *picture
	seen    int64
	// model is the model's own entry, as it was last sent.
	model *entry
}

// next waits for news.
func (w *watcher) next(call context.Context) (Batch, error) {
	ctx, cancel := context.WithCancel(call)
	defer cancel()
	defer context.AfterFunc(w.life, cancel)()
	select {
	case w.turn <- struct{}{}:
		defer func() { <-w.turn }()
	case <-ctx.Done():
		return Batch{}, cmp.Or(context.Cause(w.life), ctx.Err())
	}
	for w.life.Err() == nil {
		news, models, err := w.poll(ctx)
		if err == nil && (len(news) > 0 || !w.begun && len(models) == 0 && w.life.Err() == nil) {
			w.begun = true
			return newBatch(news), nil
		}
		if err == nil {
			err = w.await(ctx, models)
		}
		if err != nil {
			return Batch{}, cmp.Or(context.Cause(w.life), err)
		}
	}
	return Batch{}, context.Cause(w.life)
}

// poll returns the news as of every write so far, and the models in scope.
func (w *watcher) poll(ctx context.Context) (news []*entry, models []string, _ error) {
	var refusal error
	gone := map[string]bool{}
	err := w.set.hub.config.State.View(ctx, func(v state.View) error {
		models, refusal = w.scope(v)
		for uuid := range w.cursors {
			_, err := v.In(uuid)
			gone[uuid] = err != nil
		}
		return nil
	})
	if err != nil {
		return nil, nil, errors.Trace(err)
	}
	inScope := map[string]bool{}
	for _, uuid := range models {
		inScope[uuid] = true
		if w.cursors[uuid] == nil {
			w.cursors[uuid] = &cursor{picture: w.set.hub.join(uuid, w.woken)}
		}
	}
	for _, c := range w.cursors {
		if err := c.picture.refresh(ctx); err != nil {
			return nil, nil, err
		}
	}

	w.set.mu.RLock()
	if w.set.holds > 0 {
		w.set.mu.RUnlock()
		return nil, models, nil
	}
	for uuid, c := range w.cursors {
		if !inScope[uuid] && !gone[uuid] {
			news = append(news, c.withdraw()...)
		} else if more, ok := c.advance(); ok {
			news = append(news, more...)
		} else {
			refusal = errors.New("it was not read for so long that changes have been forgotten; start another")
		}
	}
	w.set.mu.RUnlock()

	if refusal != nil {
		w.end(stopped(refusal))
		clear(inScope)
	}
	w.narrow(inScope)
	return news, models, nil
}

func (c *cursor) advance() (news []*entry, ok bool) {
	news, c.seen, ok = c.picture.since(c.seen)
	for _, e := range news {
		if e.id.Kind == params.KindModel {
			c.model = e
		}
	}
	return news, ok
}

// withdraw removes a model that the client may no longer read, and tells nothing new of it.
func (c *cursor) withdraw() []*entry {
	if c.model == nil {
		return nil
	}
	return []*entry{{id: c.model.id, body: c.model.body, removed: true}}
}

// narrow lets go of all other models.
func (w *watcher) narrow(keep map[string]bool) {
	for uuid, c := range w.cursors {
		if !keep[uuid] {
			w.set.hub.leave(c.picture, w.woken)
			delete(w.cursors, uuid)
		}
	}
}

// await returns once a picture has changed, or the scope is no longer these models.
func (w *watcher) await(call context.Context, models []string) error {
	ctx, cancel := context.WithCancel(call)
	var relay sync.WaitGroup
	relay.Go(func() {
		select {
		case <-w.woken:
			cancel()
		case <-ctx.Done():
		}
	})
	err := w.set.hub.config.State.Watch(ctx, func(v state.View) (bool, error) {
		now, _ := w.scope(v)
		return !slices.Equal(now, models), nil
	})
	if ctx.Err() != nil {
		err = call.Err()
	}
	cancel()
	relay.Wait()
	return err
}

// stop ends the watcher, waits for any call to leave it, and lets go of its models.
func (w *watcher) stop() {
	w.end(ErrStopped)
	w.turn <- struct{}{}
	defer func() { <-w.turn }()
	w.narrow(nil)
}

// kinds is ordered so that an entity refers only to those before it.
var kinds = []params.EntityKind{
	params.KindModel, params.KindCharm, params.KindMachine, params.KindApplication,
	params.KindUnit, params.KindRelation, params.KindAction, params.KindAnnotation,
}

// rank puts changes in the order of kinds, and then removals in the opposite one.
func (e *entry) rank() int {
	if e.removed {
		return 2*len(kinds) - slices.Index(kinds, e.id.Kind)
	}
	return slices.Index(kinds, e.id.Kind)
}

func newBatch(news []*entry) Batch {
	slices.SortFunc(news, func(a, b *entry) int { return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.serial, b.serial)) })
	batch := Batch{Deltas: make([][3]json.RawMessage, len(news))}
	for i, e := range news {
		verb := `"change"`
		if e.removed {
			verb = `"remove"`
		}
		batch.Deltas[i] = [3]json.RawMessage{[]byte(`"` + e.id.Kind + `"`), []byte(verb), e.body}
	}
	return batch
}
