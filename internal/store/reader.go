package store

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/juju/errors"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// Reader is one consistent snapshot. It is valid only inside the function that
// was given it, and is not safe for concurrent use.
//
// Reads return no errors. One that fails finds nothing, and makes the enclosing
// View, Watch or Update fail whatever its function returns.
//
// Values read in View and Watch are shared between readers, so the maps and
// slices in them must not be modified. Values read through a Tx are its own.
type Reader interface {
	reader() *view
}

// Entry is a record with its whole key.
type Entry[T any] struct {
	Key   string
	Value T
}

// Get returns the record at key, and whether there is one.
func Get[T any](r Reader, key string) (T, bool) { return get[T](r.reader(), recordSpace+key) }

// GetBulk is Get for the unmirrored key space, which is read from disk.
func GetBulk[T any](r Reader, key string) (T, bool) { return get[T](r.reader(), bulkSpace+key) }

// List returns the records whose keys start with prefix, in key order.
func List[T any](r Reader, prefix string) []Entry[T] {
	v := r.reader()
	v.note(read{key: recordSpace + prefix, prefix: true}, nil)
	found := v.scan(recordSpace+prefix, math.MaxInt)
	records := make([]Entry[T], 0, len(found))
	for _, e := range found {
		if value, ok := decode[T](v, e); ok {
			records = append(records, Entry[T]{Key: e.key[len(recordSpace):], Value: value})
		}
	}
	return records
}

// Values is List without the keys. If compare is not nil it gives the order, by
// what follows the prefix, which is quicker than sorting large records.
func Values[T any](r Reader, prefix string, compare func(a, b string) int) []T {
	v := r.reader()
	prefix = recordSpace + prefix
	v.note(read{key: prefix, prefix: true}, nil)
	found := v.scan(prefix, math.MaxInt)
	if compare != nil {
		slices.SortFunc(found, func(a, b *entry) int { return compare(a.key[len(prefix):], b.key[len(prefix):]) })
	}
	values := make([]T, 0, len(found))
	for _, e := range found {
		if value, ok := decode[T](v, e); ok {
			values = append(values, value)
		}
	}
	return values
}

// Has reports whether there is a record at key. Like Any and the functions that
// return keys, it does not depend on values: a new one is no conflict and wakes no watcher.
func Has(r Reader, key string) bool {
	return r.reader().lookup(read{key: recordSpace + key, existence: true}) != nil
}

// Any reports whether some key starts with prefix.
func Any(r Reader, prefix string) bool {
	v := r.reader()
	if found := v.scan(recordSpace+prefix, 1); len(found) > 0 {
		// The answer stands for as long as this one key does.
		return v.lookup(read{key: found[0].key, existence: true}) != nil
	}
	v.note(read{key: recordSpace + prefix, prefix: true, existence: true}, nil)
	return false
}

// Keys returns the keys that start with prefix, in order.
func Keys(r Reader, prefix string) []string { return r.reader().keys(recordSpace, prefix, math.MaxInt) }

// FirstKeys returns at most the first n of Keys.
func FirstKeys(r Reader, prefix string, n int) []string {
	return r.reader().keys(recordSpace, prefix, n)
}

// BulkKeys is Keys for the unmirrored key space.
func BulkKeys(r Reader, prefix string) []string {
	return r.reader().keys(bulkSpace, prefix, math.MaxInt)
}

// read is one thing that a function's outcome depends on.
type read struct {
	key string
	// prefix makes it every key that starts with key.
	prefix bool
	// existence leaves out the values.
	existence bool
}

// readSet holds, for each read of a single key, the revision that it saw.
type readSet map[read]int64

func (r read) affectedBy(c change) bool {
	if r.existence && !c.existence {
		return false
	}
	return c.key == r.key || r.prefix && strings.HasPrefix(c.key, r.key)
}

func (r read) index() string {
	if r.prefix {
		return directory(r.key)
	}
	return r.key
}

// view implements Reader.
type view struct {
	store *Store
	ctx   context.Context
	snap  *snapshot
	// reads is nil when nobody needs to know them.
	reads readSet
	// writes lies over the snapshot in a transaction.
	writes *tree
	err    error
}

func (v *view) reader() *view { return v }

func (v *view) fail(err error) {
	if v.err == nil {
		v.err = err
	}
}

// expired reports whether a read from disk found the snapshot compacted away,
// which a full store may do at any moment. The function must then run again.
func (v *view) expired() bool { return errors.Is(v.err, rpctypes.ErrCompacted) }

// outcome prefers a failed read to the function's own error, which it may have caused.
func (v *view) outcome(err error) error {
	if v.err != nil {
		return v.err
	}
	return err
}

func (v *view) note(r read, seen *entry) {
	switch {
	case v.reads == nil:
	case seen == nil:
		v.reads[r] = 0
	case r.existence:
		v.reads[r] = seen.created
	default:
		v.reads[r] = seen.modified
	}
}

// lookup returns the entry for a single key, or nil.
func (v *view) lookup(r read) *entry {
	if v.writes != nil {
		if written := v.writes.find(r.key); written != nil && written.value == nil {
			return nil
		} else if written != nil {
			return written
		}
	}
	e := v.stored(r.key)
	if e != nil {
		// A watcher then keeps no copy of the key.
		r.key = e.key
	}
	v.note(r, e)
	return e
}

// stored returns the snapshot's entry for key, or nil.
func (v *view) stored(key string) *entry {
	if strings.HasPrefix(key, mirrorSpace) {
		return v.snap.entries.find(key)
	}
	if found := v.fetch(key); len(found) > 0 {
		return found[0]
	}
	return nil
}

// fetch reads from disk, at the snapshot's revision.
func (v *view) fetch(key string, options ...clientv3.OpOption) []*entry {
	options = append(options, clientv3.WithRev(v.snap.revision), clientv3.WithSerializable())
	var found []*entry
	err := v.store.use(func() error {
		response, err := v.store.client.Get(v.ctx, key, options...)
		// etcd tells the mirror of a write a moment before it lets anyone read it.
		for errors.Is(err, rpctypes.ErrFutureRev) {
			if err = v.store.awaitApplied(v.ctx); err == nil {
				response, err = v.store.client.Get(v.ctx, key, options...)
			}
		}
		if err != nil {
			return err
		}
		for _, kv := range response.Kvs {
			found = append(found, newEntry(kv))
		}
		return nil
	})
	v.fail(errors.Annotatef(err, "cannot read %q from the store", key))
	return found
}

// awaitApplied returns once this member has finished with the writes that it knows of.
func (s *Store) awaitApplied(ctx context.Context) error {
	select {
	case <-s.etcd.Server.ApplyWaitCommit():
		return ctx.Err()
	case <-s.tomb.Dying():
		return ErrClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

// scan returns the first entries under prefix. Unmirrored ones may lack their values.
func (v *view) scan(prefix string, limit int) []*entry {
	var found []*entry
	collect := func(e *entry) bool {
		if v.writes == nil || v.writes.find(e.key) == nil {
			found = append(found, e)
		}
		return len(found) < limit
	}
	if strings.HasPrefix(prefix, mirrorSpace) {
		v.snap.entries.under(prefix, collect)
	} else {
		for _, e := range v.fetch(prefix, clientv3.WithPrefix(), clientv3.WithKeysOnly()) {
			collect(e)
		}
	}
	if v.writes != nil {
		written := 0
		v.writes.under(prefix, func(e *entry) bool {
			if e.value != nil {
				found = append(found, e)
				written++
			}
			return written < limit
		})
		if written > 0 {
			slices.SortFunc(found, func(a, b *entry) int { return strings.Compare(a.key, b.key) })
		}
	}
	return found[:min(limit, len(found))]
}

func (v *view) keys(space, prefix string, limit int) []string {
	v.note(read{key: space + prefix, prefix: true, existence: true}, nil)
	found := v.scan(space+prefix, limit)
	keys := make([]string, len(found))
	for i, e := range found {
		keys[i] = e.key[len(space):]
	}
	return keys
}

func get[T any](v *view, key string) (value T, ok bool) {
	if e := v.lookup(read{key: key}); e != nil {
		return decode[T](v, e)
	}
	return value, false
}

func decode[T any](v *view, e *entry) (T, bool) {
	shared := v.writes == nil
	if cached := e.decoded.Load(); shared && cached != nil {
		if value, ok := (*cached).(*T); ok {
			return *value, true
		}
	}
	value := new(T)
	if err := json.Unmarshal(e.value, value); err != nil {
		v.fail(errors.Annotatef(err, "cannot decode record %q", e.key))
		return *new(T), false
	}
	if shared {
		var cached any = value
		e.decoded.Store(&cached)
	}
	return *value, true
}
