package state

import (
	"context"
	stderrors "errors"
	"slices"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// DefaultMaxWait is how long a forced removal waits for agents, unless told otherwise.
const DefaultMaxWait = time.Minute

// Removal says how to remove something. The zero value waits for its agents,
// however long they take.
type Removal struct {
	// Force removes whatever is left after MaxWait, without its agents' help.
	Force   bool          `json:"force,omitempty"`
	MaxWait time.Duration `json:"max-wait,omitempty"`
	// KeepInstance leaves a removed machine's instance in its cloud.
	KeepInstance bool `json:"-"`
	// DryRun makes the checks and changes nothing.
	DryRun bool `json:"-"`
	// Storage says what becomes of the storage.
	Storage StorageFate `json:"storage,omitempty"`
}

// Cleanup is a part of a removal, or a deadline, that is left to the model's cleaner.
type Cleanup struct {
	Kind string `json:"kind"`
	// Target is the name or id of the entity.
	Target string    `json:"target"`
	Due    time.Time `json:"due"`
}

// The kinds of Cleanup. A dying entity's makes its contents Dying; a forced
// one's removes them.
const (
	dyingApplication = "dying-application"
	dyingMachine     = "dying-machine"
	dyingModel       = "dying-model"
	forceApplication = "force-application"
	forceMachine     = "force-machine"
	forceModel       = "force-model"
	forceRelation    = "force-relation"
	forceUnit        = "force-unit"
	removedRelation  = "removed-relation"
)

func (k modelKeys) cleanup(kind, target string) string { return k.cleanups() + kind + "/" + target }

// schedule adds a cleanup, or brings it forward.
func (t modelTxn) schedule(kind, target string, wait time.Duration) {
	key, due := t.keys.cleanup(kind, target), t.now.Add(wait)
	if old, ok := store.Get[Cleanup](t.r, key); !ok || due.Before(old.Due) {
		t.tx.Put(key, Cleanup{Kind: kind, Target: target, Due: due})
	}
}

func (t modelTxn) scheduleForce(how Removal, kind, target string) {
	if how.Force {
		t.schedule(kind, target, how.MaxWait)
	}
}

func (v ModelView) scheduled(kind, target string) bool {
	return store.Has(v.r, v.keys.cleanup(kind, target))
}

func (t modelTxn) unschedule(kind, target string) { t.tx.Delete(t.keys.cleanup(kind, target)) }

// Cleanups returns the model's pending cleanups, the soonest due first.
func (v ModelView) Cleanups() []Cleanup {
	cleanups := records[Cleanup](v.r, v.keys.cleanups())
	slices.SortStableFunc(cleanups, func(a, b Cleanup) int { return a.Due.Compare(b.Due) })
	return cleanups
}

// RunCleanups runs the cleanups that are due, and those that they give rise
// to. It returns how long it is until the next is due, or zero if there is none.
// One that fails is reported, and does not hold up the rest.
func (m *ModelState) RunCleanups(ctx context.Context) (wait time.Duration, err error) {
	failed := make(map[string]bool)
	var failures []error
	for again := true; again; {
		cleanups, err := ReadModel(ctx, m, func(v ModelView) ([]Cleanup, error) { return v.Cleanups(), nil })
		if err != nil {
			return 0, errors.Annotate(err, "cannot list cleanups")
		}
		again, wait = false, 0
		now := m.st.clock.Now()
		for _, cleanup := range cleanups {
			if cleanup.Due.After(now) {
				wait = cleanup.Due.Sub(now)
				break
			}
			key := modelKeys{m.uuid}.cleanup(cleanup.Kind, cleanup.Target)
			if failed[key] {
				continue
			}
			again = true
			// One step each in turn, so that a long cleanup does not delay a short one.
			if err := m.remove(ctx, func(t modelTxn) error { return t.stepCleanup(key) }); err != nil {
				failed[key] = true
				failures = append(failures, errors.Annotatef(err, "cannot clean up %s %s", cleanup.Kind, cleanup.Target))
			}
		}
	}
	return wait, stderrors.Join(failures...)
}

// stepCleanup does one transaction's worth of a cleanup. Each step works from
// what is there now, so it needs no record of the ones before.
func (t modelTxn) stepCleanup(key string) error {
	cleanup, ok := store.Get[Cleanup](t.r, key)
	if !ok || cleanup.Due.After(t.now) {
		// Its entity has been removed, or replaced by a namesake, since it was listed.
		return nil
	}
	var done bool
	switch target := cleanup.Target; cleanup.Kind {
	case bootDeadline:
		t.missBootDeadline(target)
		done = true
	case credentialExpiry:
		t.expireReservation(target)
		done = true
	case handoverDeadline:
		t.endHandover(target)
		done = true
	case prunedSecret:
		done = t.stepPruneSecret(target)
	case removedSecret:
		done = t.stepRemovedSecret(target)
	case removedParty:
		done = t.stepRemovedParty(party(target))
	case pendingResourceExpiry:
		t.tx.Delete(t.keys.pendingResources() + target)
		done = true
	case dyingApplication:
		done = t.eachUnit(aliveUnits(t.Units(target)), t.destroyUnit)
	case unrelatedSubordinates:
		done = t.eachUnit(t.unrelatedUnits(target), t.destroyUnit)
	case dyingMachine:
		done = t.eachUnit(aliveUnits(t.MachineUnits(target)), t.destroyUnit)
	case dyingModel:
		done = t.stepModelStorage() && t.stepDyingModel()
	case forceApplication:
		done = t.stepForceApplication(target)
	case forceMachine:
		done = t.stepForceMachine(target)
	case forceModel:
		done = t.stepForceModel()
	case abandonMachine:
		done = t.stepAbandonMachine(target)
	case abandonModel:
		done = t.stepAbandonModel()
	case forceStorage:
		done = t.stepForceStorage(target)
	case forceUnit:
		if unit, err := t.Unit(target); err == nil {
			t.removeUnit(unit)
		}
		done = true
	case forceRelation, removedRelation:
		id, err := strconv.Atoi(target)
		if err != nil {
			return errors.Trace(err)
		}
		if relation, err := t.Relation(id); err == nil {
			t.removeRelation(relation)
		}
		done = sweep(t.tx, t.keys.members(id)) && sweep(t.tx, t.keys.databags(id))
	default:
		return refuse(errors.NotSupported, "this version knows no such cleanup")
	}
	if done {
		t.tx.Delete(key)
	}
	return nil
}

func aliveUnits(units []Unit) []Unit {
	return slices.DeleteFunc(units, func(unit Unit) bool { return unit.Life != life.Alive })
}

// eachUnit calls fn for as many of the units as fit in the transaction, and
// reports whether that was all.
func (t modelTxn) eachUnit(units []Unit, fn func(Unit)) bool {
	room := 2 * batchSize
	for _, unit := range units {
		if room <= 0 {
			return false
		}
		// The work grows with the unit's relations and tasks.
		room -= 2 + len(t.relationIDs(unit.Application())) + len(t.TaskQueue(names.NewUnitTag(unit.Name)))
		room -= len(store.Keys(t.r, t.keys.unitStorage(unit.Name)))
		room -= subordinateRoom * len(t.Subordinates(unit.Name))
		// A subordinate may have gone, or begun to, with a principal earlier in the list.
		if current, err := t.Unit(unit.Name); err == nil {
			fn(current)
		}
	}
	return true
}

// stepDyingModel makes the applications Dying, and the machines that host no
// units. Any other machine follows its last unit.
func (t modelTxn) stepDyingModel() bool {
	for _, application := range t.Applications() {
		if application.Life == life.Alive {
			t.destroyApplication(application)
			return false
		}
	}
	return t.eachMachine(func(machine Machine) bool {
		if machine.Life != life.Alive || store.Any(t.r, t.keys.hosted(machine.ID)) {
			return false
		}
		t.destroyMachine(machine)
		return true
	})
}

// eachMachine offers fn the machines that are not controllers, until it has
// changed a batch of them. It reports whether it offered all.
func (t modelTxn) eachMachine(fn func(Machine) (changed bool)) bool {
	changed := 0
	for _, machine := range t.Machines() {
		if changed == batchSize {
			return false
		}
		if !machine.IsController && fn(machine) {
			changed++
		}
	}
	return true
}

func (t modelTxn) stepForceApplication(name string) bool {
	if !t.eachUnit(t.Units(name), t.removeUnit) {
		return false
	}
	for _, relation := range t.applicationRelations(name) {
		t.removeRelation(relation)
	}
	return true
}

// stepForceMachine makes the machine Dead. Its instance is still the provisioner's to stop.
func (t modelTxn) stepForceMachine(id string) bool {
	if !t.stepDropContainers(id) || !t.eachUnit(t.MachineUnits(id), t.removeUnit) {
		return false
	}
	if machine, err := t.Machine(id); err == nil {
		t.killMachine(machine)
	}
	return true
}

func (t modelTxn) stepForceModel() bool {
	if applications := t.Applications(); len(applications) > 0 {
		t.destroyApplication(applications[0])
		t.stepForceApplication(applications[0].Name)
		return false
	}
	return t.eachMachine(t.dropWithHost) && t.eachMachine(t.killMachine)
}

// killMachine makes a machine Dead, and reports whether that is a change.
func (t modelTxn) killMachine(machine Machine) bool {
	if machine.Life == life.Dead {
		return false
	}
	machine.Life = life.Dead
	t.tx.Put(t.keys.machine(machine.ID), machine)
	t.unschedule(forceMachine, machine.ID)
	t.releaseUnstarted(machine)
	return true
}

// sweep deletes a batch of the keys under a prefix, and reports whether that was all.
func sweep(tx *store.Tx, prefix string) bool {
	const most = 4 * batchSize
	keys := store.FirstKeys(tx, prefix, most)
	for _, key := range keys {
		tx.Delete(key)
	}
	return len(keys) < most
}
