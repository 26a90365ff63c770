package store

import (
	"context"
	"sync"
	"sync/atomic"
)

// termKey is no record's. Subscriptions watch it, to be woken when quorum goes.
const termKey = "term"

// maxPooledReads keeps a set that has grown large from slowing its next user.
const maxPooledReads = 64

var readSets = sync.Pool{New: func() any { return make(readSet) }}

// Subscription is a watch that needs no goroutine while it waits. After each
// Read it calls its wake function once, when something that was read has changed
// or quorum has gone. Reads must not overlap, except that one may follow a wake.
type Subscription struct {
	watcher watcher
	store   *Store
	// term is that of the first Read. It is nil before that.
	term  context.Context
	stale atomic.Bool

	// The mirror's lock guards these.
	wake   func()
	closed bool
}

// Subscribe returns a Subscription, which is Stale, and which the caller must
// Close. wake must neither block nor call the Store.
func (s *Store) Subscribe(wake func()) *Subscription {
	sub := &Subscription{store: s, wake: wake}
	sub.watcher.subscription = sub
	sub.stale.Store(true)
	return sub
}

// Read calls fn. The first does so as View does, and the others with the latest
// snapshot, for as long as quorum has lasted. After an error there is no wake.
func (sub *Subscription) Read(ctx context.Context, fn func(Reader) error) error {
	return sub.read(ctx, func(r Reader) (bool, error) { return false, fn(r) })
}

// read is Read for a function that may have no need of a wake.
func (sub *Subscription) read(ctx context.Context, fn func(Reader) (done bool, err error)) error {
	reads := readSets.Get().(readSet)
	defer func() {
		if len(reads) <= maxPooledReads {
			clear(reads)
			readSets.Put(reads)
		}
	}()
	snap, err := sub.snapshot(ctx)
	for ; err == nil; snap, err = sub.store.latest(ctx) {
		clear(reads)
		v := &view{store: sub.store, ctx: ctx, snap: snap, reads: reads}
		done, err := fn(v)
		if v.expired() {
			continue
		}
		if err = v.outcome(err); !done && err == nil {
			sub.watch(reads, snap.since)
		}
		return err
	}
	return err
}

func (sub *Subscription) snapshot(ctx context.Context) (*snapshot, error) {
	switch {
	case sub.term == nil:
		if sub.term = sub.store.quorum.current(); isUnconfirmed(ctx) {
			sub.term = context.Background()
		}
		return sub.store.latest(ctx)
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case sub.term.Err() != nil:
		return nil, context.Cause(sub.term)
	}
	return sub.store.mirror.current(), nil
}

// watch waits for a change to reads, which were made on the snapshot that since follows.
func (sub *Subscription) watch(reads readSet, since *changeLog) {
	if sub.term.Done() != nil {
		reads[read{key: termKey}] = 0
	}
	m := sub.store.mirror
	m.mu.Lock()
	defer m.mu.Unlock()
	if sub.closed {
		return
	}
	m.enlist(&sub.watcher, reads)
	sub.stale.Store(false)
	if sub.term.Err() != nil || sub.watcher.concernedSince(since) {
		sub.outdate()
	}
}

// outdate wakes the subscription, if it sleeps. The caller holds the mirror's lock.
func (sub *Subscription) outdate() {
	if !sub.stale.Swap(true) && sub.wake != nil {
		sub.wake()
	}
}

// Stale reports whether a Read might find something new.
func (sub *Subscription) Stale() bool { return sub.stale.Load() }

// SetWake replaces the wake function, which may be nil. Ask Stale afterwards.
func (sub *Subscription) SetWake(wake func()) {
	sub.store.mirror.mu.Lock()
	defer sub.store.mirror.mu.Unlock()
	sub.wake = wake
}

// Close ends the wakes. It may overlap a Read.
func (sub *Subscription) Close() {
	m := sub.store.mirror
	m.mu.Lock()
	defer m.mu.Unlock()
	sub.closed = true
	m.delist(&sub.watcher)
}

// endTerm wakes the subscriptions that depend on quorum.
func (m *mirror) endTerm() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.wake(changeLog{changes: []change{{key: termKey}}})
}
