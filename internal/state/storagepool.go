package state

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/store"
)

// lxdPoolAttr names the pool of LXD's own in which volumes are made.
const lxdPoolAttr = "lxd-pool"

const maxStoragePools = 1000

var poolNamePattern = regexp.MustCompile(`^[a-zA-Z][-\w]{0,99}$`)

// StoragePool is a provider of storage with its settings, under a name.
type StoragePool struct {
	Name     string            `json:"name"`
	Provider string            `json:"provider"`
	Attrs    map[string]string `json:"attrs,omitempty"`
}

func (k modelKeys) storagePools() string { return k.root() + "storage-pools/" }

// storageProviders names what the model's cloud offers. A local machine is an
// ordinary process, which must mount nothing on its host.
func (v ModelView) storageProviders() []string {
	switch v.Cloud().Type {
	case "local":
		return []string{agentapi.RootfsProvider}
	case "lxd":
		return []string{agentapi.LoopProvider, agentapi.LXDProvider, agentapi.RootfsProvider, agentapi.TmpfsProvider}
	}
	return []string{agentapi.LoopProvider, agentapi.RootfsProvider, agentapi.TmpfsProvider}
}

// StoragePools returns a pool for each provider, and those that were added, in order of name.
func (v ModelView) StoragePools() []StoragePool {
	pools := records[StoragePool](v.r, v.keys.storagePools())
	for _, name := range v.storageProviders() {
		pools = append(pools, StoragePool{Name: name, Provider: name})
	}
	slices.SortFunc(pools, func(a, b StoragePool) int { return strings.Compare(a.Name, b.Name) })
	return pools
}

func (v ModelView) storagePool(name string) (StoragePool, error) {
	var known []string
	for _, pool := range v.StoragePools() {
		if pool.Name == name {
			return pool, nil
		}
		known = append(known, pool.Name)
	}
	return StoragePool{}, refuse(errors.NotFound, "pool %q not found: this model has %s", name, enumerate("pool", known))
}

// addedPool returns a pool that an operator may change.
func (v ModelView) addedPool(name string) (StoragePool, error) {
	if slices.Contains(v.storageProviders(), name) {
		return StoragePool{}, refuse(errors.Forbidden, "it is built in")
	}
	return v.storagePool(name)
}

func (t modelTxn) savePool(pool StoragePool) error {
	if providers := t.storageProviders(); !slices.Contains(providers, pool.Provider) {
		return refuse(errors.NotSupported, "this cloud has no storage provider %q, only %s", pool.Provider, strings.Join(providers, ", "))
	}
	for key := range pool.Attrs {
		if pool.Provider != agentapi.LXDProvider || key != lxdPoolAttr {
			return refuse(errors.NotValid, "the %s provider has no setting %q\nThe only one is %s, for lxd.", pool.Provider, key, lxdPoolAttr)
		}
	}
	t.tx.Put(t.keys.storagePools()+pool.Name, pool)
	return checkSize("a pool's settings", pool.Attrs, 1024)
}

// AddStoragePool adds a pool to the model.
func (m *ModelState) AddStoragePool(ctx context.Context, pool StoragePool) error {
	err := m.update(ctx, func(t modelTxn) error {
		switch _, err := t.storagePool(pool.Name); {
		case err == nil:
			return refuse(errors.AlreadyExists, "it already exists")
		case !poolNamePattern.MatchString(pool.Name):
			return refuse(errors.NotValid, "a pool's name is a letter, then up to 99 letters, digits, hyphens and underscores")
		case len(store.Keys(t.r, t.keys.storagePools())) >= maxStoragePools:
			return refuse(errors.QuotaLimitExceeded, "a model may have at most %d", maxStoragePools)
		}
		return t.savePool(pool)
	})
	return errors.Annotatef(err, "cannot create pool %q", pool.Name)
}

// UpdateStoragePool replaces a pool's settings, for storage that is added from now on.
func (m *ModelState) UpdateStoragePool(ctx context.Context, next StoragePool) error {
	err := m.update(ctx, func(t modelTxn) error {
		pool, err := t.addedPool(next.Name)
		if err != nil {
			return err
		}
		if next.Provider != "" && next.Provider != pool.Provider {
			return refuse(errors.NotValid, "its provider cannot change\nCreate another pool.")
		}
		pool.Attrs = next.Attrs
		return t.savePool(pool)
	})
	return errors.Annotatef(err, "cannot update pool %q", next.Name)
}

// RemoveStoragePool deletes a pool that nothing uses.
func (m *ModelState) RemoveStoragePool(ctx context.Context, name string) error {
	err := m.remove(ctx, func(t modelTxn) error {
		if _, err := t.addedPool(name); err != nil {
			return err
		}
		if ids := storageIDs(t.AllStorage(), func(s Storage) bool { return s.Pool.Name == name }); len(ids) > 0 {
			return refuse(errors.Forbidden, "it is in use by %s", listStorage(ids))
		}
		for _, application := range t.Applications() {
			for _, directive := range application.Storage {
				if directive.Pool == name {
					return refuse(errors.Forbidden, "it is in use by application %q", application.Name)
				}
			}
		}
		t.tx.Delete(t.keys.storagePools() + name)
		return nil
	})
	return errors.Annotatef(err, "cannot remove pool %q", name)
}
