package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/store"
)

// Storage is one instance of a charm's store. It passes from its unit to its
// provisioner, which takes it off its location, and only then can it be
// destroyed or attached again.
type Storage struct {
	// ID is such as "data/0". The number is unique in the model.
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Life is Dying once the storage is to leave the model, which it does when it is detached.
	Life life.Value `json:"life"`
	// Keep says that Dying storage leaves its data behind.
	Keep bool `json:"keep,omitempty"`
	// Pool is as it was when the storage was added.
	Pool StoragePool `json:"pool"`
	// Size is in MiB.
	Size uint64 `json:"size"`

	// Unit is empty once the unit has let go, which Detaching asks it to do.
	Unit      string `json:"unit,omitempty"`
	Detaching bool   `json:"detaching,omitempty"`
	// Serial counts the attachments. Location and ReadOnly are what the latest one's charm asked for.
	Serial   int    `json:"serial,omitempty"`
	Location string `json:"location,omitempty"`
	ReadOnly bool   `json:"read-only,omitempty"`

	// Machine holds the storage: for good, unless it is a volume.
	Machine string `json:"machine,omitempty"`
	// Held says that it may be at its location.
	Held bool `json:"held,omitempty"`
	// Used says that it has been at a location, and so may have data.
	Used    bool            `json:"used,omitempty"`
	Placed  agentapi.Placed `json:"placed,omitzero"`
	Problem string          `json:"problem,omitempty"`
	// Retry is when the step that has a Problem will be tried again.
	Retry time.Time `json:"retry,omitzero"`
	Since time.Time `json:"since"`
}

// Name is that of the charm's store.
func (s Storage) Name() string {
	name, _, _ := strings.Cut(s.ID, "/")
	return name
}

// IsVolume reports whether the storage is the cloud's, and so can outlive a machine.
func (s Storage) IsVolume() bool { return s.Pool.Provider == agentapi.LXDProvider }

// goal is empty while the storage needs nothing of its provisioner.
func (s Storage) goal() agentapi.StorageGoal {
	switch {
	case s.Unit != "":
		return agentapi.AttachStorage
	case s.Held:
		return agentapi.DetachStorage
	case s.Life != life.Alive:
		return agentapi.DestroyStorage
	}
	return ""
}

// nothingToDestroy reports whether Dying storage needs no more of its provisioner.
func (s Storage) nothingToDestroy() bool {
	return s.goal() == agentapi.DestroyStorage && (s.Keep || s.Machine == "" && !s.IsVolume())
}

// provisionedBy reports whether the storage is the work of a machine's provisioner, or with no machine, of the model's.
func (s Storage) provisionedBy(machine string) bool {
	return s.IsVolume() == (machine == "") && (s.IsVolume() || s.Machine == machine)
}

// Status says where the storage stands, and what it waits for.
func (s Storage) Status() status.Info {
	info := status.Info{Since: s.Since}
	provisioner := "waiting for the agent of machine " + s.Machine
	if s.IsVolume() {
		provisioner = "waiting for LXD"
	}
	switch goal := s.goal(); {
	case s.Problem != "":
		info.Status, info.Message = status.Error, s.Problem
	case s.Detaching:
		info.Status, info.Message = status.Detaching, fmt.Sprintf("waiting for %s to finish with it", s.Unit)
	case goal == agentapi.DetachStorage:
		info.Status, info.Message = status.Detaching, provisioner
	case goal == agentapi.DestroyStorage:
		info.Status, info.Message = status.Destroying, provisioner
	case goal == "":
		info.Status = status.Detached
		if s.Machine != "" {
			info.Message = "kept on machine " + s.Machine
		}
	case s.Placed.Path != "":
		info.Status = status.Attached
	default:
		info.Status, info.Message = status.Pending, strings.TrimSpace("waiting for machine "+s.Machine)
	}
	return info
}

func (k modelKeys) allStorage() string             { return k.root() + "storage/" }
func (k modelKeys) storage(id string) string       { return k.allStorage() + id }
func (k modelKeys) unitStorage(name string) string { return k.root() + "unit-storage/" + name + "/" }
func (k modelKeys) machineStorage(id string) string {
	return k.root() + "machine-storage/" + id + ":/"
}

// Storage returns one storage instance.
func (v ModelView) Storage(id string) (Storage, error) {
	return find[Storage](v.r, v.keys.storage(id), "storage", id)
}

// AllStorage returns the model's storage in order of id.
func (v ModelView) AllStorage() []Storage { return v.storageUnder(v.keys.allStorage()) }

func (v ModelView) storageUnder(index string) []Storage {
	var all []Storage
	for _, id := range namesUnder(v.r, index) {
		all = append(all, lookup[Storage](v.r, v.keys.storage(id)))
	}
	return all
}

func (v ModelView) storageOfUnit(name string) []Storage {
	return v.storageUnder(v.keys.unitStorage(name))
}

func (v ModelView) storageOnMachine(id string) []Storage {
	return v.storageUnder(v.keys.machineStorage(id))
}

func storageIDs(all []Storage, wanted func(Storage) bool) []string {
	var ids []string
	for _, s := range all {
		if wanted(s) {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

// listStorage names some storage for a message: "storage data/0, data/1".
func listStorage(ids []string) string {
	return strings.Replace(enumerate("storage", ids), "storages", "storage", 1)
}

// saveStorage writes a record with its indexes, or deletes Dying storage of which nothing is left to do.
func (t modelTxn) saveStorage(s Storage) {
	if s.nothingToDestroy() {
		t.dropStorage(s.ID)
		return
	}
	old := lookup[Storage](t.r, t.keys.storage(s.ID))
	if old.goal() != s.goal() {
		s.Problem, s.Retry = "", time.Time{}
	}
	if old.Status().Status != s.Status().Status || old.ID == "" {
		s.Since = t.now
	}
	t.reindexStorage(old, s)
	t.tx.Put(t.keys.storage(s.ID), s)
}

func (t modelTxn) dropStorage(id string) {
	t.reindexStorage(lookup[Storage](t.r, t.keys.storage(id)), Storage{})
	t.tx.Delete(t.keys.storage(id))
	t.unschedule(forceStorage, id)
}

func (t modelTxn) reindexStorage(old, next Storage) {
	id := cmp.Or(old.ID, next.ID)
	move := func(index func(string) string, from, to string) {
		if from != to && from != "" {
			t.tx.Delete(index(from) + id)
		}
		if from != to && to != "" {
			t.tx.Put(index(to)+id, true)
		}
	}
	move(t.keys.unitStorage, old.Unit, next.Unit)
	move(t.keys.machineStorage, old.Machine, next.Machine)
}

func (v ModelView) storageSnapshots(unit string) []agentapi.StorageSnapshot {
	var snapshots []agentapi.StorageSnapshot
	for _, s := range v.storageOfUnit(unit) {
		snapshots = append(snapshots, agentapi.StorageSnapshot{
			ID: s.ID, Kind: s.Kind, Serial: s.Serial, Location: s.Placed.Path, Boot: s.Placed.Boot, Detaching: s.Detaching, Problem: s.Problem,
		})
	}
	return snapshots
}

// BusyStorage names the storage that must be detached or destroyed before a machine's agent ends.
func (v ModelView) BusyStorage(machine string) []string {
	return storageIDs(v.storageOnMachine(machine), func(s Storage) bool { return s.goal() != "" })
}

// keepsStorage reports whether removing a machine would take with it storage that is to stay.
func (v ModelView) keepsStorage(machine string) bool {
	return slices.ContainsFunc(v.storageOnMachine(machine), func(s Storage) bool { return s.Life == life.Alive && !s.IsVolume() })
}

func (v ModelView) countStorage() int { return len(store.Keys(v.r, v.keys.allStorage())) }
