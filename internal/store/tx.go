package store

import (
	"bytes"
	"context"
	"encoding/json"
	"sync"

	"github.com/juju/errors"
)

// Tx is a Reader that sees its own writes. They take effect together, or not at all.
type Tx struct {
	view
	reclaims bool
}

// Put sets the record at key. Setting the value that it already has writes nothing.
func (tx *Tx) Put(key string, value any) { tx.put(recordSpace+key, value) }

// Delete removes the record at key, if there is one.
func (tx *Tx) Delete(key string) { tx.write(recordSpace+key, nil) }

// DeletePrefix removes every record whose key starts with prefix. Each counts towards MaxWrites.
func (tx *Tx) DeletePrefix(prefix string) {
	for _, key := range Keys(tx, prefix) {
		tx.Delete(key)
	}
}

// HasWrites reports whether the transaction would change anything.
func (tx *Tx) HasWrites() bool { return tx.writes.Len() > 0 }

// PutBulk is Put for the unmirrored key space, which costs no memory.
func (tx *Tx) PutBulk(key string, value any) { tx.put(bulkSpace+key, value) }

// DeleteBulk is Delete for the unmirrored key space.
func (tx *Tx) DeleteBulk(key string) { tx.write(bulkSpace+key, nil) }

// DeleteBulkPrefix is DeletePrefix for the unmirrored key space.
func (tx *Tx) DeleteBulkPrefix(prefix string) {
	for _, key := range BulkKeys(tx, prefix) {
		tx.DeleteBulk(key)
	}
}

func (tx *Tx) put(key string, value any) {
	// Escaping HTML would make some users' text six times its size.
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		tx.fail(errors.Annotatef(err, "cannot encode record %q", key))
		return
	}
	tx.write(key, bytes.TrimSuffix(encoded.Bytes(), []byte("\n")))
}

// write sets key to value, or deletes it if value is nil.
func (tx *Tx) write(key string, value []byte) {
	old := tx.stored(key)
	if old == nil && value == nil || old != nil && bytes.Equal(old.value, value) {
		// Leaving the write out is right only while the key stays as it is.
		tx.writes.remove(key)
		tx.note(read{key: key}, old)
		return
	}
	tx.writes.put(&entry{key: key, value: value})
}

// Update calls fn and commits its writes, provided that nothing it read has
// changed meanwhile. Otherwise it calls fn again, so fn must have no other
// effect, and must not call the Store. If fn fails, nothing is written and
// Update returns its error. Once Update succeeds, every reader sees the writes.
//
// If ctx ends or quorum is lost during the commit, the writes may yet be applied.
func (s *Store) Update(ctx context.Context, fn func(*Tx) error) error {
	fn = withRequirements(ctx, fn)
	var id receipt
	for conflicts := 0; ; conflicts++ {
		done, err := s.attempt(ctx, conflicts, &id, fn)
		if errors.Is(err, errPaused) {
			conflicts, done, err = -1, false, s.awaitResume(ctx)
		}
		if done || err != nil {
			return err
		}
	}
}

func (s *Store) attempt(ctx context.Context, conflicts int, id *receipt, fn func(*Tx) error) (done bool, _ error) {
	release, err := s.turns.take(ctx, conflicts)
	if err != nil {
		return false, err
	}
	defer release()
	snap, err := s.sync(ctx)
	if err != nil {
		return false, err
	}
	writes := newTree()
	tx := &Tx{view: view{store: s, ctx: ctx, snap: snap, reads: make(readSet), writes: &writes}}
	if err := tx.outcome(fn(tx)); err != nil || writes.Len() == 0 {
		if tx.expired() {
			return false, nil
		}
		return true, err
	}
	if err := tx.checkPause(); err != nil {
		return false, err
	}
	if *id == (receipt{}) {
		*id = newReceipt(snap.revision)
		announceWrite(ctx)
	}
	return s.commit(ctx, tx, *id)
}

// turns keeps this member's writers from starving each other. First attempts
// run together. Those that lost a conflict then go one at a time, and one that
// keeps losing holds back all the others.
type turns struct {
	// room bounds the first attempts. Thousands at once would run out of time
	// in etcd's queue and be sent again, until it did nothing but repeat itself.
	room  chan struct{}
	queue chan struct{}
	all   sync.RWMutex
}

const (
	maxFirstAttempts         = 256
	conflictsBeforeExclusive = 3
)

func (t *turns) take(ctx context.Context, conflicts int) (release func(), _ error) {
	if conflicts == 0 {
		select {
		case t.room <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		t.all.RLock()
		return func() {
			t.all.RUnlock()
			<-t.room
		}, nil
	}
	select {
	case t.queue <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	lock := t.all.RLocker()
	if conflicts >= conflictsBeforeExclusive {
		lock = &t.all
	}
	lock.Lock()
	return func() {
		lock.Unlock()
		<-t.queue
	}, nil
}
