package state

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm"
)

// Sizes are in MiB.
const (
	defaultStorageSize = 1024
	maxStorageSize     = 1 << 30
)

const (
	// maxInitialStorage lets a batch of new units fit in one transaction.
	maxInitialStorage = 16
	maxUnitStorage    = 128
)

// StorageDirective says what to make for one of a charm's stores. A zero field takes its default.
type StorageDirective struct {
	Pool string `json:"pool"`
	// Size is in MiB.
	Size  uint64 `json:"size"`
	Count int    `json:"count"`
}

func storeOf(meta map[string]charm.Storage, name string) (charm.Storage, error) {
	wanted, ok := meta[name]
	if !ok {
		return wanted, refuse(errors.NotFound, "the charm has no store called %q; it has %s",
			name, cmp.Or(strings.Join(slices.Sorted(maps.Keys(meta)), ", "), "none"))
	}
	return wanted, nil
}

func (v ModelView) storesOf(application string) map[string]charm.Storage {
	return lookup[Charm](v.r, v.keys.charm(lookup[Application](v.r, v.keys.application(application)).CharmURL)).Meta.Storage
}

// planStorage returns what each new unit gets for every store of a charm.
func (v ModelView) planStorage(stores map[string]charm.Storage, asked map[string]StorageDirective) (map[string]StorageDirective, error) {
	for _, name := range slices.Sorted(maps.Keys(asked)) {
		if _, err := storeOf(stores, name); err != nil {
			return nil, err
		}
	}
	plan, total := make(map[string]StorageDirective), 0
	for _, name := range slices.Sorted(maps.Keys(stores)) {
		directive, given := asked[name]
		if !given && stores[name].CountMin == 0 {
			continue
		}
		directive.Count = cmp.Or(directive.Count, stores[name].CountMin, 1)
		directive, err := v.completeDirective(name, stores[name], directive)
		if err = cmp.Or(err, checkStorageCount(name, stores[name], directive.Count)); err != nil {
			return nil, err
		}
		plan[name] = directive
		total += directive.Count
	}
	if total > maxInitialStorage {
		return nil, refuse(errors.QuotaLimitExceeded,
			"a unit may start with at most %d storage instances\nAdd the rest with \"grigri add-storage\".", maxInitialStorage)
	}
	return plan, nil
}

// completeDirective fills in the pool and the size, and checks them against the store.
func (v ModelView) completeDirective(name string, wanted charm.Storage, d StorageDirective) (StorageDirective, error) {
	usual := agentapi.RootfsProvider
	if wanted.Type == agentapi.BlockStorage {
		usual = agentapi.LoopProvider
	}
	d.Pool, d.Size = cmp.Or(d.Pool, usual), cmp.Or(d.Size, wanted.MinimumSize, defaultStorageSize)
	pool, err := v.storagePool(d.Pool)
	switch {
	case wanted.Shared:
		err = refuse(errors.NotSupported, "shared storage is not supported")
	case !slices.Contains(v.storageProviders(), usual):
		err = refuse(errors.NotSupported, "this cloud has no block devices to give")
	case err != nil:
	case wanted.Type == agentapi.BlockStorage && pool.Provider != agentapi.LoopProvider:
		err = refuse(errors.NotValid, "it wants a block device, and pool %q makes filesystems", d.Pool)
	case d.Size < wanted.MinimumSize:
		err = refuse(errors.NotValid, "it needs at least %dM, not %dM", wanted.MinimumSize, d.Size)
	case d.Size > maxStorageSize:
		err = refuse(errors.QuotaLimitExceeded, "a size may be at most 1P")
	case d.Count < 1 || d.Count > maxUnitStorage:
		err = refuse(errors.NotValid, "a count is from 1 to %d", maxUnitStorage)
	}
	return d, errors.Annotatef(err, "store %q", name)
}

func checkStorageCount(name string, wanted charm.Storage, count int) error {
	if count < wanted.CountMin {
		return refuse(errors.NotValid, "the charm needs at least %d of store %q, and the unit would have %d", wanted.CountMin, name, count)
	}
	if wanted.CountMax >= 0 && count > wanted.CountMax {
		return refuse(errors.NotValid, "the charm takes at most %d of store %q, and the unit would have %d", wanted.CountMax, name, count)
	}
	return nil
}

// countStore counts a unit's instances of one store, less those that are leaving it.
func (v ModelView) countStore(unit, name string) int {
	return len(storageIDs(v.storageOfUnit(unit), func(s Storage) bool { return s.Name() == name && !s.Detaching }))
}

// checkRoom refuses to give a unit more of a store than its charm takes.
func (v ModelView) checkRoom(unit Unit, name string, more int) (charm.Storage, error) {
	wanted, err := storeOf(v.storesOf(unit.Application()), name)
	switch {
	case v.effectiveLife(unit) != life.Alive:
		return wanted, refuse(ErrNotAlive, "unit %s is being removed", unit.Name)
	case err != nil:
		return wanted, err
	case more > maxUnitStorage-len(v.storageOfUnit(unit.Name)):
		return wanted, refuse(errors.QuotaLimitExceeded, "a unit may have at most %d storage instances", maxUnitStorage)
	}
	return wanted, checkStorageCount(name, wanted, max(v.countStore(unit.Name, name)+more, wanted.CountMin))
}

// checkStorageFits refuses a new charm that has no room for storage that a unit has.
func (v ModelView) checkStorageFits(application string, ch Charm) error {
	for _, unit := range v.Units(application) {
		for _, s := range v.storageOfUnit(unit.Name) {
			if most := ch.Meta.Storage[s.Name()].CountMax; most >= 0 && v.countStore(unit.Name, s.Name()) > most {
				return refuse(errors.NotValid, "the charm has no room for storage %s of %s\nDetach it first with \"grigri detach-storage\".", s.ID, unit.Name)
			}
		}
	}
	return nil
}

// fillStorage gives a new unit the storage that its application's units start with.
func (t modelTxn) fillStorage(name string) {
	plan := lookup[Application](t.r, t.keys.application(applicationOf(name))).Storage
	for _, storeName := range slices.Sorted(maps.Keys(plan)) {
		t.createStorage(lookup[Unit](t.r, t.keys.unit(name)), storeName, plan[storeName])
	}
}

// createStorage takes a complete directive, whose pool cannot be removed while it is in use.
func (t modelTxn) createStorage(unit Unit, name string, directive StorageDirective) (ids []string) {
	pool, _ := t.storagePool(directive.Pool)
	wanted := t.storesOf(unit.Application())[name]
	for range directive.Count {
		id := name + "/" + strconv.Itoa(t.reserve("storage", 1))
		t.giveToUnit(Storage{ID: id, Kind: wanted.Type, Life: life.Alive, Pool: pool, Size: directive.Size}, unit, wanted)
		ids = append(ids, id)
	}
	return ids
}

func (t modelTxn) giveToUnit(s Storage, unit Unit, wanted charm.Storage) {
	s.Serial++
	s.Unit, s.Machine, s.Held = unit.Name, unit.MachineID, unit.MachineID != ""
	s.Location, s.ReadOnly = "", wanted.ReadOnly
	if wanted.Location != "" {
		if s.Location = path.Join("/", wanted.Location); wanted.CountMax != 1 {
			s.Location = path.Join(s.Location, s.ID)
		}
	}
	t.saveStorage(s)
}

// bindStorage puts a unit's storage on the machine that the unit has been given.
func (t modelTxn) bindStorage(unit Unit) {
	for _, s := range t.storageOfUnit(unit.Name) {
		s.Machine, s.Held = unit.MachineID, true
		t.saveStorage(s)
	}
}

// AddStorage gives a unit more instances of a store, and returns their ids. The
// pool and the size default to the application's.
func (m *ModelState) AddStorage(ctx context.Context, unitName, name string, directive StorageDirective) ([]string, error) {
	ids, err := change(ctx, m, func(t modelTxn) ([]string, error) {
		unit, err := t.Unit(unitName)
		if err != nil {
			return nil, err
		}
		return t.addStorage(unit, name, directive)
	})
	return ids, errors.Annotatef(err, "cannot add storage %q to %s", name, unitName)
}

func (t modelTxn) addStorage(unit Unit, name string, d StorageDirective) ([]string, error) {
	usual := lookup[Application](t.r, t.keys.application(unit.Application())).Storage[name]
	d = StorageDirective{Pool: cmp.Or(d.Pool, usual.Pool), Size: cmp.Or(d.Size, usual.Size), Count: cmp.Or(d.Count, 1)}
	wanted, err := t.checkRoom(unit, name, d.Count)
	if err == nil {
		d, err = t.completeDirective(name, wanted, d)
	}
	if err != nil {
		return nil, err
	}
	return t.createStorage(unit, name, d), nil
}

// addHookStorage applies a hook's storage-add. A unit that is leaving has no use for more.
func (t modelTxn) addHookStorage(unit Unit, counts map[string]int) error {
	if len(counts) == 0 || t.effectiveLife(unit) != life.Alive {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		if _, err := t.addStorage(unit, name, StorageDirective{Count: counts[name]}); err != nil {
			return errors.Annotatef(err, "cannot add storage %q", name)
		}
	}
	return nil
}

// AttachStorage gives detached storage to a unit.
func (m *ModelState) AttachStorage(ctx context.Context, unitName, id string) error {
	err := m.update(ctx, func(t modelTxn) error {
		unit, err := t.Unit(unitName)
		if err != nil {
			return err
		}
		return t.attachStorage(unit, id)
	})
	return errors.Annotatef(err, "cannot attach storage %s to %s", id, unitName)
}

func (t modelTxn) attachStorage(unit Unit, id string) error {
	s, err := t.Storage(id)
	switch {
	case err != nil:
		return err
	case s.Life != life.Alive:
		return refuse(ErrNotAlive, "it is being removed")
	case s.Unit == unit.Name && !s.Detaching:
		return nil
	case s.Unit != "" && !s.Detaching:
		return refuse(ErrStorageAttached, "it is attached to %s\nDetach it first with \"grigri detach-storage %s\".", s.Unit, id)
	case s.goal() != "":
		return refuse(ErrStorageAttached, "it is still detaching: %s", s.Status().Message)
	case !s.IsVolume() && s.Machine != unit.MachineID:
		return refuse(errors.NotValid, "%s storage cannot leave machine %s\nAttach it to a unit there.", s.Pool.Provider, s.Machine)
	}
	wanted, err := t.checkRoom(unit, s.Name(), 1)
	switch {
	case err != nil:
		return err
	case wanted.Type != s.Kind:
		return refuse(errors.NotValid, "it is %s storage, and the charm wants %s storage", s.Kind, wanted.Type)
	case s.Size < wanted.MinimumSize:
		return refuse(errors.NotValid, "it has %dM, and the charm needs at least %dM", s.Size, wanted.MinimumSize)
	}
	t.giveToUnit(s, unit, wanted)
	return nil
}

// AddUnitsWithStorage is AddUnits for a unit that takes over detached storage in
// place of new. Unless it is placed, it goes to the machine that has the storage.
func (m *ModelState) AddUnitsWithStorage(ctx context.Context, application string, n int, placement, ids []string) ([]string, error) {
	if len(ids) == 0 {
		return m.AddUnits(ctx, application, n, placement)
	}
	added, err := change(ctx, m, func(t modelTxn) (addition, error) {
		if _, err := t.aliveApplication(application); err != nil {
			return addition{}, err
		}
		return t.addUnitsWithStorage(application, n, placement, ids)
	})
	return added.units, errors.Annotatef(err, "cannot add units to %q", application)
}

func (t modelTxn) addUnitsWithStorage(application string, n int, placement, ids []string) (addition, error) {
	if len(ids) == 0 {
		return t.addUnits(application, n, placement)
	}
	if n != 1 {
		return addition{}, refuse(errors.NotValid, "storage can be attached to only one new unit")
	}
	for _, id := range ids {
		if s := lookup[Storage](t.r, t.keys.storage(id)); len(placement) == 0 && s.Machine != "" && !s.IsVolume() {
			placement = []string{s.Machine}
		}
	}
	added, err := t.addUnits(application, 1, placement)
	if err != nil {
		return addition{}, err
	}
	unit := lookup[Unit](t.r, t.keys.unit(added.units[0]))
	fresh := t.storageOfUnit(unit.Name)
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		name, _, _ := strings.Cut(id, "/")
		if i := slices.IndexFunc(fresh, func(s Storage) bool { return s.Name() == name }); i >= 0 {
			t.dropStorage(fresh[i].ID)
			fresh = slices.Delete(fresh, i, i+1)
		}
		if err := t.attachStorage(unit, id); err != nil {
			return addition{}, errors.Annotatef(err, "cannot attach storage %s", id)
		}
	}
	return added, nil
}
