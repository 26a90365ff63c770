package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/controllerconfig"
)

const controllerConfigKey = "controller-config"

// ControllerConfig returns the controller's settings that can change.
func (v View) ControllerConfig() controllerconfig.Config {
	return lookup[controllerconfig.Config](v.r, controllerConfigKey)
}

// UpdateControllerConfig changes all of the given keys or none. A nil value resets its key.
func (st *State) UpdateControllerConfig(ctx context.Context, changes map[string]any) error {
	err := st.update(ctx, func(t txn) error {
		next, err := t.ControllerConfig().Apply(changes)
		if err == nil {
			t.tx.Put(controllerConfigKey, next)
		}
		return err
	})
	return errors.Annotate(err, "cannot change the controller's configuration")
}
