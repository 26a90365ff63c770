package state

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/cloud"
)

// Restored says that a model's records have gone back: to a backup, or to those of a controller that carried on alone.
type Restored struct {
	// ID differs each time.
	ID string    `json:"id"`
	At time.Time `json:"at"`
	// NextMachine is above the id of every machine that the records may have lost.
	NextMachine int `json:"next-machine"`
	// Recovery says that there was no backup, but a recovery from the loss of quorum.
	Recovery bool `json:"recovery,omitempty"`
}

func (k modelKeys) restored() string { return k.root() + "restored" }

// Restored describes the model's latest restore or recovery. It is zero if there has been none.
func (v ModelView) Restored() Restored { return lookup[Restored](v.r, v.keys.restored()) }

// rewind is how a model's records went back, and what its cloud has meanwhile.
type rewind struct {
	recovery   bool
	instanceID func(modelUUID, machineID string) string
	// find reports whether the cloud has, or may have, an instance of the machine, and describes it if it can.
	find func(machineID string) (cloud.Instance, bool)
}

// markRestored protects whatever the model has done since its records were written.
func (m *ModelState) markRestored(ctx context.Context, r rewind) error {
	var started []cloud.Instance
	err := m.remove(ctx, func(t modelTxn) error {
		t.tx.Put(t.keys.restored(), Restored{
			ID: rand.Text(), At: t.now, NextMachine: lookup[int](t.r, t.keys.counter("machine")), Recovery: r.recovery,
		})
		t.tx.DropLease(t.keys.responsibility())
		started = t.startedSince(r)
		return nil
	})
	if err != nil {
		return err
	}
	for _, instance := range started {
		err := m.editMachine(ctx, instance.MachineID, func(t modelTxn, machine *Machine) error {
			t.tx.Put(t.keys.boot(machine.ID), boot{})
			return t.setInstance(machine, instance)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// startedSince returns the instances that machines were waiting for, and have or may have
// by now. Unless one is recorded, the provisioner would replace it.
func (v ModelView) startedSince(r rewind) (started []cloud.Instance) {
	for _, machine := range v.Machines() {
		if machine.Provisioned() || machine.Enrolled || machine.Life != life.Alive {
			continue
		}
		var instance cloud.Instance
		var exists bool
		if host := machine.Host(); host == "" {
			instance, exists = r.find(machine.ID)
		} else if exists = lookup[Machine](v.r, v.keys.machine(host)).Provisioned(); !exists {
			_, exists = r.find(host)
		}
		if !exists {
			continue
		}
		if instance.ID == "" {
			instance = cloud.Instance{ID: r.instanceID(v.keys.uuid, machine.ID), MachineID: machine.ID}
		}
		started = append(started, instance)
	}
	return started
}
