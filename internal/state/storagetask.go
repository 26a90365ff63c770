package state

import (
	"context"
	"fmt"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/store"
)

func (s Storage) task() agentapi.StorageTask {
	return agentapi.StorageTask{
		Attachment: agentapi.Attachment{ID: s.ID, Serial: s.Serial},
		Goal:       s.goal(), Kind: s.Kind, Provider: s.Pool.Provider, Size: s.Size, Location: s.Location, ReadOnly: s.ReadOnly,
	}
}

// MachineStorageTasks returns the work on the storage that lives on a machine.
// What is attached stays listed, since a reboot undoes it.
func (v ModelView) MachineStorageTasks(machine string) []agentapi.StorageTask {
	var tasks []agentapi.StorageTask
	for _, s := range append(v.storageOnMachine(machine), v.LeftoverStorage()...) {
		if s.provisionedBy(machine) && s.goal() != "" {
			tasks = append(tasks, s.task())
		}
	}
	return tasks
}

// VolumeTasks returns the work that can be done now on the cloud's volumes.
func (v ModelView) VolumeTasks() []agentapi.StorageTask {
	var tasks []agentapi.StorageTask
	for _, s := range append(v.AllStorage(), v.LeftoverStorage()...) {
		if !s.IsVolume() || s.goal() == "" || s.Unit != "" && s.Placed.Path != "" {
			continue
		}
		task := s.task()
		task.Source, task.VolumeID = s.Pool.Attrs[lxdPoolAttr], s.Placed.VolumeID
		task.Instance = lookup[Machine](v.r, v.keys.machine(s.Machine)).Instance.ID
		if task.Goal != agentapi.AttachStorage || task.Instance != "" {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// ReportStorage applies the report of a machine's provisioner, or with no machine, of the model's.
func (m *ModelState) ReportStorage(ctx context.Context, machine string, report agentapi.StorageReport) error {
	err := m.remove(ctx, func(t modelTxn) error {
		s, exists := store.Get[Storage](t.r, t.keys.storage(report.ID))
		switch {
		case !exists:
			t.reportLeftover(machine, report)
			return nil
		case !s.provisionedBy(machine):
			return refuse(errors.Unauthorized, "permission denied")
		case s.Serial != report.Serial || s.goal() != report.Goal:
			return nil
		}
		s.Retry = report.Retry
		switch s.Problem = fmt.Sprintf("%.2000s", report.Problem); {
		case s.Problem != "":
		case report.Goal == agentapi.AttachStorage:
			s.Placed, s.Used = report.Placed, true
		case report.Goal == agentapi.DetachStorage:
			s.leaveLocation()
		case report.Goal == agentapi.DestroyStorage:
			t.dropStorage(s.ID)
			t.followStorage(s.Machine)
			return nil
		}
		t.saveStorage(s)
		return checkSize("a location", map[string]string{s.Placed.Path: s.Placed.Boot + s.Placed.VolumeID}, maxStatusSize)
	})
	return errors.Annotatef(err, "cannot record the state of storage %s", report.ID)
}

func (s *Storage) leaveLocation() {
	s.Held, s.Placed = false, agentapi.Placed{VolumeID: s.Placed.VolumeID}
	if s.IsVolume() {
		s.Machine = ""
	}
}

// followStorage removes a machine that outlived its last unit only for the sake of storage, and reports whether it did.
func (t modelTxn) followStorage(id string) bool {
	machine, err := t.Machine(id)
	idle := err == nil && machine.Life == life.Alive && !machine.IsController &&
		!store.Any(t.r, t.keys.hosted(id)) && !t.keepsStorage(id) && !t.HasContainers(id)
	if idle {
		t.destroyMachine(machine)
	}
	return idle
}

// ReleaseStorage records that a unit has finished with storage that it was asked to give up.
func (m *ModelState) ReleaseStorage(ctx context.Context, unit string, attachment agentapi.Attachment) error {
	err := m.remove(ctx, func(t modelTxn) error {
		if s := lookup[Storage](t.r, t.keys.storage(attachment.ID)); s.Unit == unit && s.Detaching && s.Serial == attachment.Serial {
			t.takeFromUnit(s)
		}
		return nil
	})
	return errors.Annotatef(err, "cannot release storage %s", attachment.ID)
}
