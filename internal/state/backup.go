package state

import (
	"context"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/backup"
	"github.com/grigri-dev/grigri/internal/store"
)

// Backup reads the controller as of one moment, and holds up no writer. It calls begin
// once, then add with each item of the store, and returns the blobs that those point to.
// The manifest says nothing yet of who made the backup, when, or with which release.
func (st *State) Backup(ctx context.Context, begin func(backup.Manifest) error, add func(store.Item) error) (blobs []string, _ error) {
	begun := false
	err := st.View(ctx, func(v View) error {
		if begun {
			return errors.New("the store dropped the revision that was being copied; try again, over a faster connection if there is one")
		}
		manifest, err := v.backupSummary()
		if err != nil {
			return err
		}
		begun, blobs = true, slices.Sorted(maps.Keys(v.BlobsInUse()))
		if err := begin(manifest); err != nil {
			return err
		}
		return store.Dump(v.r, add)
	})
	return blobs, err
}

func (v View) backupSummary() (backup.Manifest, error) {
	controller, err := v.Controller()
	if err != nil {
		return backup.Manifest{}, err
	}
	if err := v.checkSettledVersion(); err != nil {
		return backup.Manifest{}, err
	}
	machines := v.ControllerMachines()
	first := slices.IndexFunc(machines, Machine.serves)
	switch {
	case controller.Life != life.Alive || first < 0:
		return backup.Manifest{}, refuse(ErrNotAlive, "the controller is being destroyed")
	case v.Restoring():
		return backup.Manifest{}, errRestoring()
	}
	machine := machines[first]
	manifest := backup.Manifest{
		StoreFormat:    store.Format(v.r),
		ControllerName: controller.Name,
		ControllerUUID: controller.UUID,
		Cloud:          controller.Cloud,
		APIPort:        controller.APIPort,
		StatePort:      controller.StatePort,
		APIAddresses:   v.APIAddresses(),
		Models:         map[string]string{},
		ModelUUID:      controller.ModelUUID,
		ModelConfig:    v.controllerModel().Config(),
		Machine:        backup.Machine{ID: machine.ID, Constraints: machine.Constraints, Given: machine.Given},
	}
	for _, model := range v.Models() {
		manifest.Models[model.Owner+"/"+model.Name] = model.UUID
	}
	for _, user := range v.Users() {
		if user.Access == SuperuserAccess && !user.Disabled {
			manifest.Superusers = append(manifest.Superusers, user.Name)
		}
	}
	return manifest, nil
}
