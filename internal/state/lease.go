package state

import (
	"cmp"
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/store"
)

// MaxLease bounds how long a holder that vanishes can hold up its successor.
const MaxLease = 5 * time.Minute

// Lease is one contender's handle on a lease.
type Lease struct {
	model        *ModelState
	name, holder string
	// eligible refuses a contender that may no longer hold the lease.
	eligible func(ModelView) error
	// held, if set, follows each claim that is granted.
	held func(context.Context) error
}

// Responsibility is the right of one controller to run the model's workers.
func (m *ModelState) Responsibility(holder string) Lease {
	return Lease{
		model: m, name: modelKeys{m.uuid}.responsibility(), holder: holder,
		eligible: func(ModelView) error { return nil },
	}
}

// Leadership is the right of one unit to act for its application. A dying unit
// may lead, since its last hooks may need to; a dead one may not.
func (m *ModelState) Leadership(unit string) Lease {
	return Lease{
		model: m, name: modelKeys{m.uuid}.leadership(applicationOf(unit)), holder: unit,
		eligible: func(v ModelView) error { return v.checkMayLead(unit) },
		held:     func(ctx context.Context) error { return m.completeHandover(ctx, unit) },
	}
}

// Claim takes or renews the lease, unless another holds it.
func (l Lease) Claim(ctx context.Context, duration time.Duration) (granted bool, err error) {
	if duration <= 0 || duration > MaxLease {
		return false, refuse(errors.NotValid, "cannot claim a lease for %v: want more than zero and at most %v", duration, MaxLease)
	}
	if err := l.check(ctx); errors.Is(err, errYielding) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if granted, err := l.model.st.store.Claim(ctx, l.name, l.holder, duration); err != nil || !granted {
		return false, err
	}
	// The mirror has all that came before the claim, and whatever comes after will see the lease.
	ctx = Unconfirmed(ctx)
	// A unit that became Dead while it claimed must not keep its successor waiting.
	err = l.check(ctx)
	if errors.Is(err, errYielding) {
		return false, nil
	} else if errors.Is(err, ErrDead) {
		err = cmp.Or(l.Release(ctx), err)
	} else if err == nil && l.held != nil {
		err = l.held(ctx)
	}
	return err == nil, err
}

func (l Lease) check(ctx context.Context) error {
	_, err := ReadModel(ctx, l.model, func(v ModelView) (struct{}, error) { return struct{}{}, l.eligible(v) })
	return errors.Annotate(err, "cannot claim a lease")
}

// Vacant reports whether nobody else holds the lease.
func (l Lease) Vacant(v View) bool {
	holder, held := store.Holder(v.r, l.name)
	return !held || holder == l.holder
}

// Release gives up the lease if this contender holds it.
func (l Lease) Release(ctx context.Context) error {
	return l.model.st.store.Release(ctx, l.name, l.holder)
}

// Leader returns the unit that leads an application, or "" if none does.
func (v ModelView) Leader(application string) string {
	holder, _ := store.Holder(v.r, v.keys.leadership(application))
	// The lease of a unit removed by force runs on, because its agent may too.
	if unit, err := v.Unit(holder); err != nil || unit.Life == life.Dead {
		return ""
	}
	return holder
}

// requireLeader makes the transaction apply only while the unit leads.
func (t modelTxn) requireLeader(unit string) error {
	if t.tx.RequireLease(t.keys.leadership(applicationOf(unit)), unit) != nil {
		return errNotLeader()
	}
	return nil
}

// errNotLeader has the words that charm libraries look for.
func errNotLeader() error { return refuse(ErrNotLeader, "this unit is not the leader") }
