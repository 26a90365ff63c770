package store

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/juju/errors"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

const (
	// MaxWrites is how many keys one transaction may put or delete.
	MaxWrites = 10_000
	maxBytes  = 20 << 20
)

// receipt is written with a transaction, whose every attempt asserts that it is
// absent. An attempt with an unknown outcome can so be sent again.
type receipt struct {
	// floor starts the key, so that old receipts can be swept as one range.
	floor string
	key   string
}

func newReceipt(revision int64) receipt {
	floor := receiptFloor(revision)
	return receipt{floor: floor, key: floor + rand.Text()}
}

// receiptFloor sorts after the receipts of all transactions begun before revision.
func receiptFloor(revision int64) string { return fmt.Sprintf("%s%016x/", receiptSpace, revision) }

// commit reports false if the transaction met a conflict.
func (s *Store) commit(ctx context.Context, tx *Tx, id receipt) (bool, error) {
	if err := s.checkSize(tx); err != nil {
		return false, err
	}
	assertions := append(tx.assertions(), clientv3.Compare(clientv3.CreateRevision(id.key), "=", 0))
	operations := append(tx.operations(), clientv3.OpPut(id.key, ""))

	var response *clientv3.TxnResponse
	sent := 0
	err := s.call(ctx, func(ctx context.Context) (err error) {
		sent++
		response, err = s.client.Txn(ctx).If(assertions...).Then(operations...).
			Else(clientv3.OpGet(id.key), clientv3.OpGet(sweptKey)).Commit()
		return err
	})
	if errors.Is(err, rpctypes.ErrNoSpace) {
		return false, s.refuseAsFull()
	} else if err != nil {
		return false, errors.Annotate(err, "cannot write to the store")
	}
	if !response.Succeeded && len(response.Responses[0].GetResponseRange().Kvs) == 0 {
		swept := response.Responses[1].GetResponseRange().Kvs
		if sent > 1 && len(swept) > 0 && string(swept[0].Value) > id.floor {
			return false, errors.New("cannot tell whether a write was applied: this controller was out of touch for too long")
		}
		s.conflicts.Add(1)
		return false, nil
	}
	s.commits.Add(1)
	_, err = s.reach(ctx, response.Header.Revision)
	return true, err
}

func (s *Store) checkSize(tx *Tx) error {
	if n := tx.writes.Len(); n > MaxWrites {
		return overLimit("cannot change %d records at once: the limit is %d", n, MaxWrites)
	}
	var size uint64
	tx.writes.under("", func(e *entry) bool {
		size += uint64(len(e.key) + len(e.value))
		return true
	})
	if size > maxBytes {
		return overLimit("cannot write %s at once: the limit is %s", humanize.IBytes(size), humanize.IBytes(maxBytes))
	}
	if err := s.checkDisk(tx); err != nil {
		return err
	}
	return s.checkSpace(tx)
}

// assertions hold for as long as everything that the transaction read is unchanged.
//
// Comparing revisions over a range finds new and changed keys but not deleted
// ones. So a deletion touches a marker for its directory, and a sweep of the
// markers touches sweptKey.
func (tx *Tx) assertions() []clientv3.Cmp {
	untouched := func(target clientv3.Cmp) clientv3.Cmp {
		return clientv3.Compare(target, "<", tx.snap.revision+1)
	}
	assertions := []clientv3.Cmp{untouched(clientv3.ModRevision(sweptKey))}
	for r, seen := range tx.reads.bounded() {
		target := clientv3.ModRevision(r.key)
		if r.existence {
			target = clientv3.CreateRevision(r.key)
		}
		if r.prefix {
			markers := clientv3.ModRevision(deletedSpace + directory(r.key))
			assertions = append(assertions, untouched(target).WithPrefix(), untouched(markers).WithPrefix())
		} else {
			assertions = append(assertions, clientv3.Compare(target, "=", seen))
		}
	}
	return assertions
}

// bounded replaces more reads than etcd could check with a read of everything.
func (reads readSet) bounded() readSet {
	if len(reads) <= MaxWrites {
		return reads
	}
	everything := readSet{{key: recordSpace, prefix: true}: 0, {key: bulkSpace, prefix: true}: 0}
	for r, seen := range reads {
		// A lease that lapses leaves no marker, so it must be named, as must the gate.
		if strings.HasPrefix(r.key, leaseSpace) || r.key == gateKey {
			everything[r] = seen
		}
	}
	return everything
}

func (tx *Tx) operations() []clientv3.Op {
	var operations []clientv3.Op
	marked := make(map[string]bool)
	tx.writes.under("", func(e *entry) bool {
		if e.value != nil {
			operations = append(operations, clientv3.OpPut(e.key, string(e.value), clientv3.WithLease(clientv3.LeaseID(e.lease))))
			return true
		}
		operations = append(operations, clientv3.OpDelete(e.key))
		if dir := directory(e.key); !marked[dir] {
			marked[dir] = true
			operations = append(operations, clientv3.OpPut(deletedSpace+dir, ""))
		}
		return true
	})
	return operations
}

func overLimit(format string, args ...any) error {
	return errors.WithType(errors.Errorf(format, args...), errors.QuotaLimitExceeded)
}
