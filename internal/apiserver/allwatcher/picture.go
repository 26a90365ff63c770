package allwatcher

import (
	"bytes"
	"container/list"
	"context"
	"encoding/json"
	"runtime/debug"
	"sync"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/state"
)

const (
	// entryOverhead is about what an entry costs beside its body.
	entryOverhead = 256
	// finalsAtFirst is how many final entities a new watcher is shown.
	finalsAtFirst = 100
)

// entry is an entity as it last was. A change replaces it.
type entry struct {
	id params.EntityID
	// body is encoded once for all watchers.
	body           json.RawMessage
	removed, final bool
	// first and serial number the changes that brought the entity and this entry.
	first, serial int64
}

func (e *entry) past() bool { return e.removed || e.final }

func (e *entry) size() int { return entryOverhead + len(e.body) }

// picture is one model as its watchers are to see it.
type picture struct {
	config    Config
	modelUUID string
	follower  *state.Follower
	stop      context.CancelFunc
	running   sync.WaitGroup
	// refreshing keeps the follower's reports in order.
	refreshing sync.Mutex

	mu       sync.Mutex
	audience map[signal]struct{}
	index    map[params.EntityID]*list.Element
	// current and past hold entries, oldest first.
	current, past list.List
	pastBytes     int
	// serial numbers the last change, and horizon the last that has been forgotten.
	serial, horizon int64
}

func newPicture(config Config, modelUUID string) *picture {
	return &picture{
		config: config, modelUUID: modelUUID, follower: config.State.Model(modelUUID).Follow(),
		audience: map[signal]struct{}{}, index: map[params.EntityID]*list.Element{},
	}
}

func (p *picture) keepFresh(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.follower.Stale():
		}
		if err := p.refresh(ctx); err != nil && ctx.Err() == nil {
			// Each watcher tries again for itself, and tells its client.
			p.config.Logger.Debugf("%v", err)
			p.mu.Lock()
			p.wakeAudience()
			p.mu.Unlock()
		}
	}
}

// refresh brings in whatever has changed.
func (p *picture) refresh(ctx context.Context) error {
	p.refreshing.Lock()
	defer p.refreshing.Unlock()
	var sights []Sight
	err := p.follower.Refresh(ctx, func(v state.ModelView, id params.EntityID) {
		sights = append(sights, p.describe(v, id)...)
	})
	if err != nil {
		return errors.Annotatef(err, "cannot watch model %s", p.modelUUID)
	}
	if len(sights) > 0 {
		p.apply(p.encode(sights))
	}
	return nil
}

// describe lets a panic spoil one entity alone, as it would one call.
func (p *picture) describe(v state.ModelView, id params.EntityID) []Sight {
	defer func() {
		if cause := recover(); cause != nil {
			p.config.Logger.Criticalf("panic in showing %s %s to watchers: %v\n%s", id.Kind, id.ID, cause, debug.Stack())
		}
	}()
	return p.config.Describe(v, id)
}

func (p *picture) encode(sights []Sight) []*entry {
	entries := make([]*entry, 0, len(sights))
	for _, sight := range sights {
		e := &entry{id: sight.ID, removed: sight.Info == nil, final: sight.Final}
		if !e.removed {
			var err error
			if e.body, err = json.Marshal(sight.Info); err != nil {
				p.config.Logger.Errorf("cannot show %s %s to watchers: %v", e.id.Kind, e.id.ID, err)
				continue
			}
		}
		entries = append(entries, e)
	}
	return entries
}

func (p *picture) apply(entries []*entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// Forgetting comes first, so that no one batch is too big for a watcher that keeps up.
	for p.pastBytes > p.config.PastBytes {
		p.horizon = p.drop(p.past.Front()).serial
	}
	before := p.serial
	for _, e := range entries {
		p.record(e)
	}
	if p.serial != before {
		p.wakeAudience()
	}
}

// record adds e in place of the entity's last entry, if it is news.
func (p *picture) record(e *entry) {
	e.serial, e.first = p.serial+1, p.serial+1
	if element := p.index[e.id]; element != nil {
		old := entryAt(element)
		if e.removed {
			e.body = old.body
		}
		if e.removed == old.removed && bytes.Equal(e.body, old.body) {
			return
		}
		e.first = p.drop(element).first
	} else if e.removed {
		return
	}
	p.serial++
	if e.past() {
		p.pastBytes += e.size()
		p.index[e.id] = p.past.PushBack(e)
	} else {
		p.index[e.id] = p.current.PushBack(e)
	}
}

func (p *picture) drop(element *list.Element) *entry {
	e := entryAt(element)
	delete(p.index, e.id)
	if e.past() {
		p.pastBytes -= e.size()
		p.past.Remove(element)
	} else {
		p.current.Remove(element)
	}
	return e
}

func entryAt(element *list.Element) *entry {
	e, _ := element.Value.(*entry)
	return e
}

func (p *picture) wakeAudience() {
	for woken := range p.audience {
		woken.raise()
	}
}

// since returns the news for a watcher that has seen up to a serial, and the
// serial that it has then seen. It is not ok if some of the news is forgotten.
func (p *picture) since(seen int64) (news []*entry, serial int64, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if seen > 0 && seen < p.horizon {
		return nil, seen, false
	}
	finals := 0
	for _, entries := range []*list.List{&p.current, &p.past} {
		for element := entries.Back(); element != nil && entryAt(element).serial > seen; element = element.Prev() {
			e := entryAt(element)
			if e.final {
				finals++
			}
			unknown := e.removed && e.first > seen
			ancient := e.final && seen == 0 && finals > finalsAtFirst
			if !unknown && !ancient {
				news = append(news, e)
			}
		}
	}
	return news, p.serial, true
}
