package resolver_test

import (
	"slices"
	"strconv"

	"github.com/grigri-dev/grigri/internal/uniter/hook"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
)

// This is the part of the world that concerns refreshes and storage.

func (w *world) changeCharmOrStorage() {
	id := strconv.FormatInt(w.counter, 10)
	n := w.rand.IntN(8)
	switch {
	case n == 0:
		w.remote.CharmURL = "local:web-" + id
	case n == 1:
		w.remote.Resources = id
	case n < 4 || len(w.remote.Storage) == 0:
		w.remote.Storage = append(w.remote.Storage, resolver.RemoteStorage{Storage: hook.Storage{ID: "data/" + id}, Ready: n%2 == 0})
	default:
		storage := &w.remote.Storage[w.rand.IntN(len(w.remote.Storage))]
		if n == 4 {
			storage.Detaching = true
		} else {
			storage.Ready = !storage.Ready
		}
	}
}

func (w *world) storageIndex(id string) int {
	return slices.IndexFunc(w.remote.Storage, func(s resolver.RemoteStorage) bool { return s.ID == id })
}

func (w *world) unpack(op resolver.Operation) {
	w.local.CharmURL = w.remote.CharmURL
	w.local.Apply(op, w.remote)
	w.upgradeOwed = w.heard[hook.Install]
}

func (w *world) release(id string) {
	w.require(!w.attached[id], "storage is released only after its detaching hook")
	i := w.storageIndex(id)
	w.remote.Storage = slices.Delete(w.remote.Storage, i, i+1)
}

// checkStorageBefore checks a hook that is about to run.
func (w *world) checkStorageBefore(h hook.Hook) {
	for _, s := range w.remote.Storage {
		if s.Detaching || w.remote.Dying {
			continue
		}
		// A retry does not wait, or a failed hook could not be told from lost storage.
		if w.local.Pending == nil {
			w.require(s.Ready || !w.attached[s.ID], "no hook runs while attached storage is away")
			w.require(h.Kind != hook.Install || w.attached[s.ID], "storage is attached before install")
		}
	}
}

func (w *world) hearCharmOrStorage(h hook.Hook) {
	if !w.remote.Dying {
		w.require((h.Kind == hook.UpgradeCharm) == w.upgradeOwed, "upgrade-charm is the first hook of a new charm")
	}
	switch h.Kind {
	case hook.UpgradeCharm:
		w.upgradeOwed = false
		if w.heard[hook.ConfigChanged] {
			w.config = "owed"
		}
	case hook.StorageAttached:
		w.require(!w.attached[h.Storage.ID], "storage is attached once")
		w.attached[h.Storage.ID] = true
	case hook.StorageDetaching:
		w.require(w.attached[h.Storage.ID], "only attached storage detaches")
		delete(w.attached, h.Storage.ID)
	case hook.Stop:
		w.require(len(w.attached) == 0, "storage detaches before the unit stops")
	}
}

func (w *world) checkCharmAndStorageConverged() {
	w.require(w.local.CharmURL == w.remote.CharmURL && !w.upgradeOwed, "the unit runs the application's charm")
	w.require(len(w.attached) == len(w.remote.Storage), "the charm knows of all its storage")
}
