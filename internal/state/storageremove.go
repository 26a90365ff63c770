package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
)

const (
	// ErrStorageAttached means that a unit or a machine still has the storage.
	ErrStorageAttached = errors.ConstError("storage is attached")
	// ErrHasStorage refuses a removal that would destroy data without having been told to.
	ErrHasStorage = errors.ConstError("has storage")
)

// forceStorage is the Cleanup that stops waiting for a unit, and for Dying storage, its provisioner.
const forceStorage = "force-storage"

// StorageFate says what a removal does with storage. The zero value keeps it in
// the model, and refuses a removal that cannot.
type StorageFate string

// The fates.
const (
	DestroyStorage StorageFate = "destroy"
	// ReleaseStorage forgets storage, and leaves its data where it is.
	ReleaseStorage StorageFate = "release"
)

func (s *Storage) doom(fate StorageFate) {
	if fate != "" && s.Life == life.Alive {
		s.Life, s.Keep = life.Dying, fate == ReleaseStorage && s.Used
	}
}

// doomStorage settles what becomes of storage once it is detached.
func (t modelTxn) doomStorage(all []Storage, fate StorageFate) {
	for _, s := range all {
		s.doom(fate)
		t.saveStorage(s)
	}
}

// outlivesMachine reports whether the data would still be there after the removal of its machine.
func (v ModelView) outlivesMachine(s Storage) bool {
	machine := lookup[Machine](v.r, v.keys.machine(s.Machine))
	return s.IsVolume() || machine.Enrolled && s.Pool.Provider != agentapi.TmpfsProvider
}

// takeFromUnit ends an attachment. Storage that no charm ever had is not worth keeping.
func (t modelTxn) takeFromUnit(s Storage) {
	if s.Unit, s.Detaching = "", false; !s.Used {
		s.doom(DestroyStorage)
	}
	t.saveStorage(s)
}

// shedStorage takes all its storage from a unit that is being deleted.
func (t modelTxn) shedStorage(unit Unit) {
	for _, s := range t.storageOfUnit(unit.Name) {
		s.doom(lookup[Application](t.r, t.keys.application(unit.Application())).StorageFate)
		if s.doom(t.Model().StorageFate); (s.Life != life.Alive || !s.Used) && t.beingForced(unit) {
			t.schedule(forceStorage, s.ID, DefaultMaxWait)
		}
		t.takeFromUnit(s)
	}
}

// UnitStorage returns the storage that is attached to the units.
func (v ModelView) UnitStorage(units ...string) []Storage {
	var all []Storage
	for _, unit := range units {
		all = append(all, v.storageOfUnit(unit)...)
	}
	return all
}

// MachineStorage returns the storage that is on a machine or its containers.
func (v ModelView) MachineStorage(id string) []Storage {
	all := v.storageOnMachine(id)
	for _, container := range v.ContainerIDs(id) {
		all = append(all, v.storageOnMachine(container)...)
	}
	return all
}

// checkMachineStorage refuses to destroy data along with a machine, unless told to.
func (v ModelView) checkMachineStorage(id string, how Removal) error {
	kept := how.KeepInstance && v.Cloud().Type != "local"
	lost := storageIDs(v.MachineStorage(id), func(s Storage) bool {
		return s.Life == life.Alive && s.Used && !v.outlivesMachine(s) && (!kept || s.Machine != id)
	})
	if len(lost) == 0 || how.Storage == DestroyStorage || lookup[Machine](v.r, v.keys.machine(id)).Life != life.Alive {
		return nil
	}
	return refuse(ErrStorageAttached, "it holds %s\nPass --destroy-storage to destroy the data with the machine.", listStorage(lost))
}

// forgetMachineStorage deals with what a removed machine still had.
func (t modelTxn) forgetMachineStorage(id string) {
	for _, s := range t.storageOnMachine(id) {
		if !s.IsVolume() {
			t.dropStorage(s.ID)
			continue
		}
		s.leaveLocation()
		t.saveStorage(s)
	}
}

// checkModelStorage refuses to destroy a model until it is clear what becomes of its storage.
func (v ModelView) checkModelStorage(fate StorageFate) error {
	if v.Model().StorageFate != "" || fate == DestroyStorage {
		return nil
	}
	lost := storageIDs(v.AllStorage(), func(s Storage) bool { return s.Life == life.Alive && (fate == "" || !v.outlivesMachine(s)) })
	switch {
	case len(lost) == 0:
		return nil
	case fate == "":
		return refuse(ErrHasStorage, "model %q has %s\nPass --destroy-storage to destroy the data, or --release-storage to leave it in the cloud.",
			v.Model().Name, listStorage(lost))
	}
	return refuse(ErrHasStorage, "in model %q, %s cannot outlive its machine\nCopy what you need, then pass --destroy-storage.", v.Model().Name, listStorage(lost))
}

func (v View) checkControllerStorage(fate StorageFate) error {
	for _, model := range v.Models() {
		if err := (ModelView{View: v, keys: modelKeys{model.UUID}}).checkModelStorage(fate); err != nil {
			return err
		}
	}
	return nil
}

// stepModelStorage dooms a batch of a dying model's storage, and reports whether that was all.
func (t modelTxn) stepModelStorage() bool {
	fate := t.Model().StorageFate
	var batch []Storage
	for _, s := range t.AllStorage() {
		if fate != "" && s.Life == life.Alive && len(batch) < batchSize {
			batch = append(batch, s)
		}
	}
	t.doomStorage(batch, fate)
	return len(batch) < batchSize
}

// DetachStorage asks the unit to give up storage, which stays in the model.
// If unit is not empty, the storage must be that unit's.
func (m *ModelState) DetachStorage(ctx context.Context, id, unit string, how Removal) error {
	err := m.remove(ctx, func(t modelTxn) error {
		s, err := t.Storage(id)
		if err != nil || s.Unit == "" {
			return err
		}
		if unit != "" && unit != s.Unit {
			return refuse(errors.NotValid, "it is attached to %s, not %s", s.Unit, unit)
		}
		return t.detachStorage(s, how)
	})
	return errors.Annotatef(err, "cannot detach storage %s", id)
}

func (t modelTxn) detachStorage(s Storage, how Removal) error {
	unit := lookup[Unit](t.r, t.keys.unit(s.Unit))
	least := t.storesOf(unit.Application())[s.Name()].CountMin
	if !s.Detaching && t.effectiveLife(unit) == life.Alive && t.countStore(s.Unit, s.Name()) <= least {
		return refuse(errors.NotValid, "the charm of %s needs at least %d of store %q\nRemove the unit instead: its storage is kept.", s.Unit, least, s.Name())
	}
	t.scheduleForce(how, forceStorage, s.ID)
	if !t.hasAgent(s.Unit) {
		t.takeFromUnit(s)
		return nil
	}
	s.Detaching = true
	t.saveStorage(s)
	return nil
}

// RemoveStorage takes storage out of the model, and destroys its data unless
// how says to release it. Attached storage is refused unless detach is set.
func (m *ModelState) RemoveStorage(ctx context.Context, id string, detach bool, how Removal) error {
	err := m.remove(ctx, func(t modelTxn) error {
		s, err := t.Storage(id)
		switch {
		case err != nil:
			return err
		case s.Unit != "" && !s.Detaching && !detach:
			return refuse(ErrStorageAttached, "it is attached to %s\nDetach it first with \"grigri detach-storage %s\", or pass --force.", s.Unit, id)
		case how.Storage == ReleaseStorage && s.Life != life.Alive && !s.Keep:
			return refuse(ErrNotAlive, "it is already being destroyed")
		case how.Storage == ReleaseStorage && !t.outlivesMachine(s):
			return refuse(errors.NotSupported, "%s storage cannot outlive machine %s, so it cannot be released", s.Pool.Provider, s.Machine)
		}
		s.doom(how.Storage)
		if s.Unit != "" {
			return t.detachStorage(s, how)
		}
		t.scheduleForce(how, forceStorage, id)
		t.saveStorage(s)
		return nil
	})
	return errors.Annotatef(err, "cannot remove storage %s", id)
}

// stepForceStorage stops waiting for the unit. Dying storage's provisioner then
// has a wait of its own, after which the storage is a leftover.
func (t modelTxn) stepForceStorage(id string) (done bool) {
	s := lookup[Storage](t.r, t.keys.storage(id))
	switch {
	case s.Detaching:
		t.unschedule(forceStorage, id)
		if s.Life != life.Alive {
			t.schedule(forceStorage, id, DefaultMaxWait)
		}
		t.takeFromUnit(s)
		return false
	case s.Life == life.Dying && s.Unit == "":
		t.abandonStorage(s)
		if t.followStorage(s.Machine) {
			// Its agent may be what the storage waited for.
			t.compelMachine(lookup[Machine](t.r, t.keys.machine(s.Machine)), DefaultMaxWait)
		}
	}
	return true
}
