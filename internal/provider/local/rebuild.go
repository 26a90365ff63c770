package local

import (
	"context"
	"path/filepath"
	"sync"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/atomicfile"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/redirect"
)

var _ provider.Rebuilder = Provider{}

// Survivors implements provider.Rebuilder.
func (Provider) Survivors(_ context.Context, c cloud.Cloud, _ string) (found []provider.Survivor, _ error) {
	dir, err := ownControllerDir(c)
	if errors.Is(err, errors.NotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	err = eachMachine(dir, func(machine) bool { return true }, func(m machine) error {
		mu.Lock()
		defer mu.Unlock()
		found = append(found, provider.Survivor{ModelUUID: filepath.Base(filepath.Dir(m.root)), MachineID: m.id, Controller: m.isController()})
		return nil
	})
	return found, err
}

// Discard implements provider.Rebuilder. It frees the machine's address for its successor.
func (Provider) Discard(ctx context.Context, c cloud.Cloud, _ string, s provider.Survivor) error {
	e, err := openEnviron(provider.Spec{Cloud: c, ModelUUID: s.ModelUUID})
	if err != nil {
		return err
	}
	return e.StopInstance(ctx, provider.InstanceID(s.ModelUUID, s.MachineID))
}

// Redirect implements provider.Rebuilder.
func (Provider) Redirect(_ context.Context, c cloud.Cloud, s provider.Survivor, addresses []string) error {
	e, err := openEnviron(provider.Spec{Cloud: c, ModelUUID: s.ModelUUID})
	if err != nil {
		return err
	}
	return atomicfile.Write(redirect.Path(machineIn(e.dir, s.MachineID).paths().DataDir), []byte(redirect.Content(addresses)), 0o600)
}
