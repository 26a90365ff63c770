package resolver

import (
	"maps"
	"slices"

	"github.com/grigri-dev/grigri/internal/uniter/hook"
)

// RemoteStorage is a storage instance that the unit has been given.
type RemoteStorage struct {
	hook.Storage
	// Ready says that it is at its location now.
	Ready     bool
	Detaching bool
}

func (r Remote) storage(id string) (RemoteStorage, bool) {
	i := slices.IndexFunc(r.Storage, func(s RemoteStorage) bool { return s.ID == id })
	if i < 0 {
		return RemoteStorage{}, false
	}
	return r.Storage[i], true
}

// storageHooks needs the charm on the machine, but comes before install.
func storageHooks(local Local, remote Remote) Operation {
	for _, id := range slices.Sorted(maps.Keys(local.Storage)) {
		known := local.Storage[id]
		if s, kept := remote.storage(id); !kept || s.Detaching || remote.Dying {
			if s.Ready {
				known = s.Storage
			}
			return run(hook.Hook{Kind: hook.StorageDetaching, Storage: known})
		}
	}
	// A dying unit has its storage until it is gone, so that its stop hook can still write there.
	if remote.Dying {
		return Operation{}
	}
	for _, s := range remote.Storage {
		switch _, told := local.Storage[s.ID]; {
		case s.Detaching:
			return Operation{Action: ReleaseStorage, Storage: s.ID}
		case s.Ready && !told && local.CharmURL != "":
			return run(hook.Hook{Kind: hook.StorageAttached, Storage: s.Storage})
		}
	}
	for _, s := range remote.Storage {
		if !s.Ready && !local.Installed && local.CharmURL != "" {
			return Operation{Action: AwaitStorage, Storage: s.ID}
		}
	}
	return Operation{}
}

// storageRestored holds back every hook after a reboot, until the storage that
// the charm knows of is back. It would otherwise write to the bare mount point.
func storageRestored(local Local, remote Remote) Operation {
	for _, s := range remote.Storage {
		if _, told := local.Storage[s.ID]; told && !s.Ready && !s.Detaching && !remote.Dying {
			if op := task(local, remote); op.Action != Wait {
				return op
			}
			return Operation{Action: AwaitStorage, Storage: s.ID}
		}
	}
	return Operation{}
}

// pendingAttached runs an unfinished storage-attached again, if the unit still has the storage.
func pendingAttached(h hook.Hook, remote Remote) Operation {
	switch s, kept := remote.storage(h.Storage.ID); {
	case !kept || !s.Ready && (s.Detaching || remote.Dying):
		return Operation{Action: DropHook, Hook: h}
	case !s.Ready:
		return Operation{Action: AwaitStorage, Storage: s.ID}
	default:
		return run(hook.Hook{Kind: hook.StorageAttached, Storage: s.Storage})
	}
}

func (l *Local) storageDone(h hook.Hook) {
	if l.Storage == nil {
		l.Storage = map[string]hook.Storage{}
	}
	if l.Storage[h.Storage.ID] = h.Storage; h.Kind == hook.StorageDetaching {
		delete(l.Storage, h.Storage.ID)
	}
}
