// Package state holds what a controller knows: models, applications, units,
// machines and relations, and the rules of their life cycles.
//
// Every read is a method of one consistent View, so the same function can
// answer a question or wait for the answer to change. Every write checks its
// rules in the transaction that applies it, so a refused request changes
// nothing. Work too big for one transaction is stored as a Job or a Cleanup,
// whose steps any controller can repeat safely.
//
// Records read from a View share their maps and slices with other readers.
// Callers must not change them.
package state

import (
	"context"
	"time"

	"github.com/juju/clock"

	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/internal/store"
)

// batchSize is how many entities one transaction of a longer task handles.
const batchSize = 250

// maxNameLength keeps the file names made from a model's or application's name legal.
const maxNameLength = 200

// State is a controller's records. It is safe for concurrent use.
type State struct {
	store     *store.Store
	clock     clock.Clock
	passwords password.Checker
}

// New returns the State kept in s. The clock stamps records.
func New(s *store.Store, clock clock.Clock) *State {
	return &State{store: s, clock: clock}
}

// Quorum returns nil while the store can be read and written.
func (st *State) Quorum() error { return st.store.Quorum() }

// View is the controller's records as of one moment. It is valid only inside
// the function that it is passed to.
type View struct {
	r store.Reader
}

// View calls fn with a view that has every write acknowledged so far.
func (st *State) View(ctx context.Context, fn func(View) error) error {
	return st.store.View(ctx, func(r store.Reader) error { return fn(View{r}) })
}

// Watch calls fn at once, and again whenever something that it read changes,
// until it is done or fails.
func (st *State) Watch(ctx context.Context, fn func(View) (done bool, err error)) error {
	return st.store.Watch(ctx, func(r store.Reader) (bool, error) { return fn(View{r}) })
}

// Subscription is a store.Subscription to a View.
type Subscription struct{ *store.Subscription }

// Subscribe returns a watch that needs no goroutine while it waits.
func (st *State) Subscribe(wake func()) Subscription { return Subscription{st.store.Subscribe(wake)} }

// Read calls fn, and has the subscription woken when something that it read changes.
func (s Subscription) Read(ctx context.Context, fn func(View) error) error {
	return s.Subscription.Read(ctx, func(r store.Reader) error { return fn(View{r}) })
}

// Requiring returns a context under which a change commits only while check holds.
func Requiring(ctx context.Context, check func(View) error) context.Context {
	return store.Requiring(ctx, func(r store.Reader) error { return check(View{r}) })
}

// Read returns what fn makes of the current view.
func Read[T any](ctx context.Context, st *State, fn func(View) (T, error)) (T, error) {
	var result T
	err := st.View(ctx, func(v View) (err error) {
		result, err = fn(v)
		return err
	})
	return result, err
}

// ModelView is one model's share of a View.
type ModelView struct {
	View
	keys modelKeys
}

// In narrows the view to a model, or fails with ErrModelNotFound.
func (v View) In(modelUUID string) (ModelView, error) {
	if !store.Has(v.r, modelKey(modelUUID)) {
		return ModelView{}, unknownModel(modelUUID)
	}
	return ModelView{View: v, keys: modelKeys{modelUUID}}, nil
}

// ModelState changes one model.
type ModelState struct {
	st   *State
	uuid string
	// responsible, if set, must hold the model's lease for a write to apply.
	responsible string
	// rehearsed is set on a handle from Rehearsal.
	rehearsed *Charm
}

// Model returns the handle of a model. Its methods fail with ErrModelNotFound
// if there is no such model.
func (st *State) Model(uuid string) *ModelState { return &ModelState{st: st, uuid: uuid} }

// UUID identifies the model.
func (m *ModelState) UUID() string { return m.uuid }

// Fenced returns a handle whose writes fail with ErrNotResponsible unless
// holder has the model's Responsibility when they commit.
func (m *ModelState) Fenced(holder string) *ModelState {
	return &ModelState{st: m.st, uuid: m.uuid, responsible: holder}
}

// CheckFence fails as a write through this handle would, and writes nothing.
func (m *ModelState) CheckFence(ctx context.Context) error {
	return m.st.update(ctx, func(t txn) error {
		_, err := m.enter(t)
		return err
	})
}

// ReadModel returns what fn makes of the current view of a model.
func ReadModel[T any](ctx context.Context, m *ModelState, fn func(ModelView) (T, error)) (T, error) {
	return Read(ctx, m.st, func(v View) (T, error) {
		model, err := v.In(m.uuid)
		if err != nil {
			var zero T
			return zero, err
		}
		return fn(model)
	})
}

// txn is a transaction. Its reads see its own writes, and return private copies.
type txn struct {
	View
	tx  *store.Tx
	now time.Time
}

// modelTxn is a transaction on one model.
type modelTxn struct {
	ModelView
	tx  *store.Tx
	now time.Time
}

func (t txn) in(modelUUID string) (modelTxn, error) {
	v, err := t.In(modelUUID)
	return modelTxn{ModelView: v, tx: t.tx, now: t.now}, err
}

// update commits what fn writes, unless it fails. It may call fn several times.
func (st *State) update(ctx context.Context, fn func(txn) error) error {
	return st.store.Update(ctx, func(tx *store.Tx) error { return fn(st.newTxn(tx)) })
}

func (st *State) newTxn(tx *store.Tx) txn {
	return txn{View: View{tx}, tx: tx, now: st.clock.Now().UTC().Round(0)}
}

func (m *ModelState) update(ctx context.Context, fn func(modelTxn) error) error {
	return m.st.update(ctx, func(outer txn) error {
		t, err := m.enter(outer)
		if err != nil {
			return err
		}
		if m.rehearsed != nil {
			return t.rehearse(*m.rehearsed, fn)
		}
		if err := fn(t); err != nil {
			return err
		}
		return t.checkNotMigrating(ctx)
	})
}

// enter narrows a transaction to the model, within the handle's fence.
func (m *ModelState) enter(outer txn) (modelTxn, error) {
	t, err := outer.in(m.uuid)
	if err == nil && m.responsible != "" && t.tx.RequireLease(t.keys.responsibility(), m.responsible) != nil {
		return t, refuse(ErrNotResponsible, "%s is not responsible for the model", m.responsible)
	}
	return t, err
}

// remove is update for a step of a removal, which a full store still accepts.
func (m *ModelState) remove(ctx context.Context, fn func(modelTxn) error) error {
	return m.update(ctx, func(t modelTxn) error {
		t.tx.Reclaims()
		return fn(t)
	})
}

// change is update for a transaction that has a result.
func change[T any](ctx context.Context, m *ModelState, fn func(modelTxn) (T, error)) (T, error) {
	var result T
	err := m.update(ctx, func(t modelTxn) (err error) {
		result, err = fn(t)
		return err
	})
	if err != nil {
		var zero T
		return zero, err
	}
	return result, nil
}

// reserve takes n numbers from a counter and returns the first. No number is
// given out twice, even after its entity is gone.
func (t modelTxn) reserve(counter string, n int) int {
	key := t.keys.counter(counter)
	first, _ := store.Get[int](t.r, key)
	t.tx.Put(key, first+n)
	return first
}

// find reads the record of an entity that should exist.
func find[T any](r store.Reader, key, kind, name string) (T, error) {
	record, ok := store.Get[T](r, key)
	if !ok {
		return record, notFound(kind, name)
	}
	return record, nil
}

// lookup reads a record whose absence means its zero value.
func lookup[T any](r store.Reader, key string) T {
	record, _ := store.Get[T](r, key)
	return record
}

// records returns the values under a prefix, in key order.
func records[T any](r store.Reader, prefix string) []T { return store.Values[T](r, prefix, nil) }

// recordsByNumber is records in the order of compareNames.
func recordsByNumber[T any](r store.Reader, prefix string) []T {
	return store.Values[T](r, prefix, compareNames)
}
