package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/charm"
)

// maxRefreshStorage lets what a refresh adds fit in its transaction.
const maxRefreshStorage = 2000

// replanStorage returns what an application's new units are to get under another
// charm. A part of a directive that is not asked for keeps its value, as far as
// the charm allows.
func (v ModelView) replanStorage(application Application, stores map[string]charm.Storage, asked map[string]StorageDirective) (map[string]StorageDirective, error) {
	merged := make(map[string]StorageDirective)
	maps.Copy(merged, asked)
	for name, had := range application.Storage {
		wanted, kept := stores[name]
		if !kept {
			continue
		}
		if had.Count = max(had.Count, wanted.CountMin); wanted.CountMax >= 0 {
			had.Count = min(had.Count, wanted.CountMax)
		}
		merged[name] = StorageDirective{
			Pool:  cmp.Or(asked[name].Pool, had.Pool),
			Size:  cmp.Or(asked[name].Size, max(had.Size, wanted.MinimumSize)),
			Count: cmp.Or(asked[name].Count, had.Count),
		}
	}
	return v.planStorage(stores, merged)
}

// storageOwed returns how many instances of each store a refresh gives to each
// unit: all that is planned of a new store, and of another what the charm newly needs.
func (v ModelView) storageOwed(application Application, before, after map[string]charm.Storage) (owed map[string]map[string]int, total int) {
	owed = make(map[string]map[string]int)
	for _, unit := range v.Units(application.Name) {
		if v.effectiveLife(unit) != life.Alive {
			continue
		}
		owed[unit.Name] = make(map[string]int)
		for name, directive := range application.Storage {
			if was, existed := before[name]; existed {
				if directive.Count = after[name].CountMin; directive.Count <= was.CountMin {
					continue
				}
			}
			if short := directive.Count - v.countStore(unit.Name, name); short > 0 {
				owed[unit.Name][name] = short
				total += short
			}
		}
	}
	return owed, total
}

// refreshStorage follows the change of an application's charm, whose stores
// used to be those in before.
func (t modelTxn) refreshStorage(name string, before map[string]charm.Storage, asked map[string]StorageDirective) error {
	application, stores := lookup[Application](t.r, t.keys.application(name)), t.storesOf(name)
	plan, err := t.replanStorage(application, stores, asked)
	if err != nil {
		return err
	}
	application.Storage = plan
	t.tx.Put(t.keys.application(name), application)

	owed, total := t.storageOwed(application, before, stores)
	switch {
	case total > 0 && application.rolling():
		return refuse(errors.NotSupported, "the units would get storage that their present charm does not expect\nLeave out --rolling.")
	case total > maxRefreshStorage:
		return refuse(errors.QuotaLimitExceeded, "it would add %d storage instances, and one refresh may add at most %d\nDeploy the charm as a new application.", total, maxRefreshStorage)
	}
	for _, unit := range t.Units(name) {
		for _, storeName := range slices.Sorted(maps.Keys(owed[unit.Name])) {
			if _, err := t.addStorage(unit, storeName, StorageDirective{Count: owed[unit.Name][storeName]}); err != nil {
				return errors.Annotatef(err, "cannot add storage %q to %s", storeName, unit.Name)
			}
		}
	}
	return nil
}
