package store

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// Follower is Watch for a great many records at once. It notes what is read on
// behalf of each, and has only those read again that a change concerns.
//
// Refresh and Close must not overlap.
type Follower struct {
	store *Store
	// newcomers waits for keys to come under the prefixes.
	newcomers *watcher
	prefixes  []string
	extras    func(Reader) []string
	watchers  map[string]*watcher
	stale     chan struct{}

	// The mirror's lock guards these.
	due      map[string]struct{}
	unlisted bool
}

// Follow returns a Follower of the records under the prefixes, which the caller
// must Close. Whenever it lists those, it also visits the keys that extras returns.
func (s *Store) Follow(prefixes []string, extras func(Reader) []string) *Follower {
	f := &Follower{
		store: s, prefixes: prefixes, extras: extras, unlisted: true,
		watchers: map[string]*watcher{}, due: map[string]struct{}{}, stale: make(chan struct{}, 1),
	}
	f.newcomers = &watcher{follower: f}
	reads := readSet{}
	for _, prefix := range prefixes {
		reads[read{key: recordSpace + prefix, prefix: true, existence: true}] = 0
	}
	s.mirror.mu.Lock()
	defer s.mirror.mu.Unlock()
	s.mirror.enlist(f.newcomers, reads)
	return f
}

// Stale receives when a change has left work for Refresh.
func (f *Follower) Stale() <-chan struct{} { return f.stale }

// Touch has a key visited again, for a change that the store cannot see.
func (f *Follower) Touch(key string) {
	f.store.mirror.mu.Lock()
	defer f.store.mirror.mu.Unlock()
	f.notice(&watcher{subject: key}, change{})
}

// notice takes note of a change that concerns w. The caller holds the mirror's lock.
func (f *Follower) notice(w *watcher, c change) {
	switch {
	case w != f.newcomers:
		f.due[w.subject] = struct{}{}
	case c == change{}:
		f.unlisted = true
	default:
		f.due[strings.TrimPrefix(c.key, recordSpace)] = struct{}{}
	}
	select {
	case f.stale <- struct{}{}:
	default:
	}
}

// Refresh calls visit, on one snapshot, with each key that is new, has gone or
// was touched, and each for which something that visit last read has changed.
// A key that both came and went is visited too. Of two visits to a key, the later counts.
//
// The snapshot is the mirror's latest: call View first to be sure of earlier writes.
// If Refresh fails, discard what was read. The next one visits those keys again.
func (f *Follower) Refresh(ctx context.Context, visit func(key string, r Reader)) error {
	for {
		if v := f.refresh(ctx, visit); !v.expired() {
			return v.err
		}
	}
}

func (f *Follower) refresh(ctx context.Context, visit func(string, Reader)) *view {
	m := f.store.mirror
	m.mu.Lock()
	snap, due, unlisted := m.current(), f.due, f.unlisted
	f.due, f.unlisted = map[string]struct{}{}, false
	m.mu.Unlock()

	v := &view{store: f.store, ctx: ctx, snap: snap}
	if unlisted {
		for _, key := range f.list(v) {
			due[key] = struct{}{}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(due)) {
		v.reads = make(readSet)
		visit(key, v)
		f.rewatch(key, v)
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if v.err != nil {
		maps.Copy(f.due, due)
		f.unlisted = f.unlisted || unlisted
		return v
	}
	// Changes made meanwhile may concern reads that were not yet watched.
	for log := snap.since; len(due) > 0 && log.next != nil; log = log.next {
		m.eachConcerned(*log, func(w *watcher, c change) {
			if w.follower == f {
				f.notice(w, c)
			}
		})
	}
	return v
}

func (f *Follower) list(r Reader) []string {
	keys := f.extras(r)
	for _, prefix := range f.prefixes {
		keys = append(keys, Keys(r, prefix)...)
	}
	return keys
}

// rewatch watches what v has read, for as long as the key exists.
func (f *Follower) rewatch(key string, v *view) {
	m := f.store.mirror
	if old := f.watchers[key]; old != nil {
		m.unsubscribe(old)
		delete(f.watchers, key)
	}
	if v.stored(recordSpace+key) == nil {
		return
	}
	w := &watcher{follower: f, subject: key}
	f.watchers[key] = w
	m.mu.Lock()
	defer m.mu.Unlock()
	m.enlist(w, v.reads)
}

// Close stops following.
func (f *Follower) Close() {
	f.store.mirror.unsubscribe(f.newcomers)
	for _, w := range f.watchers {
		f.store.mirror.unsubscribe(w)
	}
}
