package store

import (
	"context"
	"encoding/json"
	"time"

	"github.com/juju/errors"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/server/v3/lease"
)

// tenure is the record of a held lease. etcd deletes it when the lease lapses.
type tenure struct {
	Holder  string `json:"holder"`
	Seconds int64  `json:"seconds"`
}

// Holder returns who holds the named lease, if anyone does.
func Holder(r Reader, name string) (string, bool) {
	held, ok := get[tenure](r.reader(), leaseSpace+name)
	return held.Holder, ok
}

// RequireLease fences the transaction: it commits only while holder has the named lease.
func (tx *Tx) RequireLease(name, holder string) error {
	if current, ok := Holder(tx, name); !ok || current != holder {
		return errors.WithType(errors.Errorf("%s does not hold lease %q", holder, name), ErrLeaseNotHeld)
	}
	return nil
}

// DropLease ends the named lease whoever holds it. It is for when its subject,
// or its holder, is gone.
func (tx *Tx) DropLease(name string) { tx.write(leaseSpace+name, nil) }

// Release gives up the named lease if holder has it.
func (s *Store) Release(ctx context.Context, name, holder string) error {
	return s.Update(ctx, func(tx *Tx) error {
		if tx.RequireLease(name, holder) == nil {
			tx.DropLease(name)
		}
		return nil
	})
}

// Claim takes or renews the named lease, and reports false if another holder
// has it. Once granted, it lasts at least for duration from when Claim was
// called, whichever members restart meanwhile. Renewing writes nothing.
func (s *Store) Claim(ctx context.Context, name, holder string, duration time.Duration) (granted bool, err error) {
	defer errors.DeferredAnnotatef(&err, "cannot claim lease %q", name)
	if holder == "" || duration <= 0 {
		return false, errors.NotValidf("holder %q for %v", holder, duration)
	}
	wanted := tenure{Holder: holder, Seconds: int64((duration + time.Second - 1) / time.Second)}

	var held tenure
	var id int64
	err = s.View(ctx, func(r Reader) error {
		if e := r.reader().stored(leaseSpace + name); e != nil {
			held, _ = decode[tenure](r.reader(), e)
			id = e.lease
		}
		return nil
	})
	if err != nil || id != 0 && held.Holder != holder {
		return false, err
	}
	if id != 0 && held.Seconds >= wanted.Seconds {
		if renewed, err := s.renew(ctx, id); renewed || err != nil {
			return renewed, err
		}
	}
	return s.contend(ctx, name, wanted)
}

// contend lets this member's claimants of one lease try in turn, so that the losers
// make no etcd lease. Each of those would cost a write, and another when it lapsed.
func (s *Store) contend(ctx context.Context, name string, wanted tenure) (granted bool, _ error) {
	lost := func() bool {
		holder, held := Holder(&view{store: s, ctx: ctx, snap: s.mirror.current()}, name)
		return held && holder != wanted.Holder
	}
	turn := make(chan struct{})
	for {
		ahead, behind := s.contended.LoadOrStore(name, turn)
		if !behind {
			break
		}
		select {
		case <-ahead.(chan struct{}):
		case <-ctx.Done():
			return false, ctx.Err()
		}
		if lost() {
			return false, nil
		}
	}
	defer close(turn)
	defer s.contended.Delete(name)
	if lost() {
		return false, nil
	}
	return s.acquire(ctx, leaseSpace+name, wanted)
}

// renew reports false if the etcd lease has lapsed.
func (s *Store) renew(ctx context.Context, id int64) (renewed bool, _ error) {
	err := s.call(ctx, func(ctx context.Context) error {
		_, err := s.etcd.Server.LeaseRenew(ctx, lease.LeaseID(id))
		if renewed = err == nil; errors.Is(err, lease.ErrLeaseNotFound) {
			return nil
		}
		return err
	})
	return renewed, err
}

// acquire attaches key to a new etcd lease. One that ends up unused lapses by itself.
func (s *Store) acquire(ctx context.Context, key string, wanted tenure) (granted bool, _ error) {
	value, err := json.Marshal(wanted)
	if err != nil {
		return false, errors.Trace(err)
	}
	for {
		var grant *etcdserverpb.LeaseGrantResponse
		err := s.call(ctx, func(ctx context.Context) (err error) {
			grant, err = s.etcd.Server.LeaseGrant(ctx, &etcdserverpb.LeaseGrantRequest{TTL: wanted.Seconds})
			return err
		})
		if err != nil {
			return false, err
		}
		err = s.Update(ctx, func(tx *Tx) error {
			held, taken := get[tenure](&tx.view, key)
			if granted = !taken || held.Holder == wanted.Holder; granted {
				tx.writes.put(&entry{key: key, value: value, lease: grant.ID})
			}
			return nil
		})
		if !errors.Is(err, rpctypes.ErrLeaseNotFound) {
			return granted && err == nil, err
		}
	}
}
