package store

import (
	"context"
	"encoding/json"
	"io"
	"math"
	"strings"
	"time"

	"github.com/juju/errors"
)

// The spaces that an Item may be from.
const (
	RecordItem = "record"
	BulkItem   = "bulk"
	LeaseItem  = "lease"
)

// Item is one record or held lease, in a form that owes nothing to etcd.
type Item struct {
	Space string          `json:"space"`
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
}

// Dump gives emit everything in a snapshot, and holds up no writer. It has five
// minutes or more before the snapshot may expire, unless the store is full.
func Dump(r Reader, emit func(Item) error) error {
	v := r.reader()
	for _, space := range [][2]string{{RecordItem, recordSpace}, {BulkItem, bulkSpace}, {LeaseItem, leaseSpace}} {
		for _, listed := range v.scan(space[1], math.MaxInt) {
			e := v.stored(listed.key)
			if e == nil {
				return v.err
			}
			if err := emit(Item{Space: space[0], Key: strings.TrimPrefix(e.key, space[1]), Value: e.value}); err != nil {
				return err
			}
		}
	}
	return v.err
}

// ReadItems decodes items that were written as lines of JSON.
func ReadItems(lines io.Reader) ([]Item, error) {
	var items []Item
	for decoder := json.NewDecoder(lines); decoder.More(); {
		var item Item
		if err := decoder.Decode(&item); err != nil {
			return nil, errors.Trace(err)
		}
		items = append(items, item)
	}
	return items, nil
}

// Load writes items from Dump, in as many transactions as it takes. A lease starts its whole term again.
func (s *Store) Load(ctx context.Context, items []Item) error {
	for len(items) > 0 {
		n, size := 0, 0
		for n < min(len(items), MaxWrites/2) && items[n].Space != LeaseItem {
			if size += len(items[n].Key) + len(items[n].Value); size > maxBytes && n > 0 {
				break
			}
			n++
		}
		var err error
		if n > 0 {
			err = s.Update(ctx, func(tx *Tx) error { return tx.load(items[:n]) })
		} else {
			n, err = 1, s.loadLease(ctx, items[0])
		}
		if err != nil {
			return errors.Annotate(err, "cannot load the store")
		}
		items = items[n:]
	}
	return nil
}

func (tx *Tx) load(items []Item) error {
	// It fitted the store that it came from, perhaps only just.
	tx.Reclaims()
	for _, item := range items {
		switch {
		case len(item.Value) == 0:
			return errors.NotValidf("record %q with no value", item.Key)
		case item.Space == RecordItem:
			tx.write(recordSpace+item.Key, item.Value)
		case item.Space == BulkItem:
			tx.write(bulkSpace+item.Key, item.Value)
		default:
			return errors.NotValidf("key space %q", item.Space)
		}
	}
	return nil
}

func (s *Store) loadLease(ctx context.Context, item Item) error {
	var held tenure
	if err := json.Unmarshal(item.Value, &held); err != nil {
		return errors.Annotatef(err, "cannot decode lease %q", item.Key)
	}
	_, err := s.Claim(ctx, item.Key, held.Holder, time.Duration(held.Seconds)*time.Second)
	return err
}
