package local

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/hoststorage"
	"github.com/grigri-dev/grigri/internal/provider"
)

var _ provider.StorageFinder = Provider{}

// FindStorage implements provider.StorageFinder.
func (Provider) FindStorage(_ context.Context, c cloud.Cloud, _ string) ([]string, error) {
	dir, err := controllerDir(c)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var found []string
	err = eachMachine(dir, func(machine) bool { return true }, func(m machine) error {
		ids, err := hoststorage.Find(m.paths().DataDir, readDir)
		mu.Lock()
		defer mu.Unlock()
		for _, id := range ids {
			found = append(found, id+" on "+provider.InstanceID(filepath.Base(filepath.Dir(m.root)), m.id))
		}
		return err
	})
	slices.Sort(found)
	return found, err
}
