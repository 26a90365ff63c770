package state

import (
	"context"
	"fmt"
	"time"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/store"
)

// A forced removal does not wait for ever for a provisioner. What that has not
// destroyed in time leaves the model and becomes a leftover: a record that holds
// nothing up, and keeps the provisioner trying until the instance or the data is gone.

// CloudWait is how long a forced removal waits for instances to be destroyed, after its wait for agents.
const CloudWait = 5 * time.Minute

// The kinds of Cleanup that end that wait.
const (
	abandonMachine = "abandon-machine"
	abandonModel   = "abandon-model"
)

func (k modelKeys) leftoverMachines() string { return k.root() + "leftover-machines/" }
func (k modelKeys) leftoverStorage() string  { return k.root() + "leftover-storage/" }

// LeftoverMachines returns the removed machines whose instances may still exist.
func (v ModelView) LeftoverMachines() []Machine {
	return records[Machine](v.r, v.keys.leftoverMachines())
}

// LeftoverStorage returns the removed storage that is still to be detached or destroyed.
func (v ModelView) LeftoverStorage() []Storage {
	return records[Storage](v.r, v.keys.leftoverStorage())
}

// compelMachine bounds the removal of a machine: first the wait for its agents, and then that for its cloud.
func (t modelTxn) compelMachine(machine Machine, wait time.Duration) {
	if machine.Life != life.Dead {
		t.schedule(forceMachine, machine.ID, wait)
	}
	t.schedule(abandonMachine, machine.ID, wait+CloudWait)
}

// beingForced reports whether a unit's removal has a deadline, or that of anything which holds it.
func (v ModelView) beingForced(unit Unit) bool {
	return v.scheduled(forceUnit, unit.Name) || v.scheduled(forceApplication, unit.Application()) ||
		v.scheduled(forceMachine, unit.MachineID) || unit.Principal != "" && v.beingForced(lookup[Unit](v.r, v.keys.unit(unit.Principal)))
}

func (t modelTxn) stepAbandonMachine(id string) (done bool) {
	if !t.stepForceMachine(id) {
		return false
	}
	if machine, err := t.Machine(id); err == nil {
		t.abandonMachine(machine)
	}
	return true
}

// abandonMachine removes a Dead machine that is empty.
func (t modelTxn) abandonMachine(machine Machine) bool {
	t.removeMachine(machine.ID)
	if !machine.MarkedForRemoval && !machine.Enrolled {
		t.tx.Put(t.keys.leftoverMachines()+machine.ID, machine)
	}
	return true
}

// asLeftover takes a provisioner's step for a machine that was not found. If that is no leftover either, it returns absent.
func (m *ModelState) asLeftover(ctx context.Context, id string, absent error, step func(modelTxn)) error {
	return m.remove(ctx, func(t modelTxn) error {
		if !store.Has(t.r, t.keys.leftoverMachines()+id) {
			return absent
		}
		step(t)
		return nil
	})
}

func (t modelTxn) stepAbandonModel() (done bool) {
	if !t.stepModelStorage() || !t.stepForceModel() || !t.eachMachine(t.abandonMachine) {
		return false
	}
	all := t.AllStorage()
	for _, s := range all[:min(len(all), batchSize)] {
		t.abandonStorage(s)
	}
	return len(all) <= batchSize
}

// abandonStorage takes storage that no unit has out of the model.
func (t modelTxn) abandonStorage(s Storage) {
	t.dropStorage(s.ID)
	t.saveLeftover(s)
}

func (t modelTxn) saveLeftover(s Storage) {
	if s.goal() == "" || s.nothingToDestroy() {
		t.tx.Delete(t.keys.leftoverStorage() + s.ID)
	} else {
		t.tx.Put(t.keys.leftoverStorage()+s.ID, s)
	}
}

// reportLeftover applies a provisioner's report on storage that is no longer in the model.
func (t modelTxn) reportLeftover(machine string, report agentapi.StorageReport) {
	s, exists := store.Get[Storage](t.r, t.keys.leftoverStorage()+report.ID)
	if !exists || !s.provisionedBy(machine) || s.goal() != report.Goal {
		return
	}
	switch s.Problem = fmt.Sprintf("%.2000s", report.Problem); {
	case s.Problem != "":
	case report.Goal == agentapi.DetachStorage:
		s.leaveLocation()
	default:
		t.tx.Delete(t.keys.leftoverStorage() + s.ID)
		return
	}
	t.saveLeftover(s)
}

// forgetLeftovers drops those that go with a machine: its containers, and its storage but for volumes.
func (t modelTxn) forgetLeftovers(id string) {
	t.unschedule(abandonMachine, id)
	t.tx.DeletePrefix(t.keys.leftoverMachines() + id + "/")
	for _, s := range t.LeftoverStorage() {
		if s.Machine == id {
			s.leaveLocation()
			s.Machine = ""
			t.saveLeftover(s)
		}
	}
}
