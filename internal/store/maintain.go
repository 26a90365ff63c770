package store

import (
	"context"
	"time"

	"github.com/juju/errors"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// reclaimPause spaces out the attempts to make room in a full store.
const reclaimPause = 5 * time.Second

// Compactor keeps the past values of records, and the receipts of transactions,
// from growing without bound. It acts for the whole cluster. Two are safe, but
// each would take the other's writes for work to do, and an idle store would not rest.
type Compactor struct {
	store *Store
	// horizon is the revision of the last round. The others are those up to which the work is done.
	horizon, compacted, swept int64
}

// NewCompactor returns a Compactor whose first round drops nothing.
func (s *Store) NewCompactor() *Compactor { return &Compactor{store: s} }

// Compact drops what was already out of date when it was last called.
func (c *Compactor) Compact(ctx context.Context) error {
	if c.horizon > c.compacted {
		if err := c.store.compact(ctx, c.horizon); err != nil {
			return errors.Trace(err)
		}
		c.compacted = c.horizon
	}
	if c.horizon > c.swept {
		revision, err := c.store.sweep(ctx, c.horizon)
		if err != nil {
			return errors.Annotate(err, "cannot sweep receipts")
		}
		// In an idle store, the sweep's own write needs no other.
		if c.swept = c.horizon; revision == c.horizon+1 {
			c.swept = revision
		}
	}
	c.horizon = c.store.mirror.current().revision
	return nil
}

// maintain makes room in a full store without waiting for a Compactor's next round.
func (s *Store) maintain(ctx context.Context) error {
	var reclaimed time.Time
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.full:
		}
		now := s.config.Clock.Now()
		if now.Sub(reclaimed) < reclaimPause {
			continue
		}
		reclaimed = now
		err := s.compact(ctx, s.mirror.current().revision)
		if err == nil {
			_, err = s.Defragment(ctx)
		}
		if err != nil && ctx.Err() == nil {
			s.config.Logger.Warningf("cannot reclaim space in the store: %v", err)
		}
	}
}

// sweep deletes the deletion markers, and the receipts from before horizon.
// Transactions under way then meet a conflict, and run again.
func (s *Store) sweep(ctx context.Context, horizon int64) (revision int64, _ error) {
	floor := receiptFloor(horizon)
	err := s.call(ctx, func(ctx context.Context) error {
		// Another member may have swept further, and the mark must not move back.
		further := clientv3.Compare(clientv3.Value(sweptKey), ">", floor)
		response, err := s.client.Txn(ctx).If(further).Else(
			clientv3.OpDelete(deletedSpace, clientv3.WithPrefix()),
			clientv3.OpDelete(receiptSpace, clientv3.WithRange(floor)),
			clientv3.OpPut(sweptKey, floor),
		).Commit()
		if err == nil {
			revision = response.Header.Revision
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	_, err = s.reach(ctx, revision)
	return revision, err
}

// compact drops the history before revision.
func (s *Store) compact(ctx context.Context, revision int64) error {
	err := s.call(ctx, func(ctx context.Context) error {
		_, err := s.client.Compact(ctx, revision, clientv3.WithCompactPhysical())
		return err
	})
	if errors.Is(err, rpctypes.ErrCompacted) {
		return nil
	}
	return errors.Annotate(err, "cannot compact")
}
