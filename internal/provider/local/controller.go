package local

import (
	"context"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/names"
)

// SetController implements provider.Equipper. Controllers are started first, and stopped last.
func (e environ) SetController(_ context.Context, id string, controller bool) error {
	machineID, ok := strings.CutPrefix(id, provider.InstanceID(e.modelUUID, ""))
	if !ok || !names.IsValidMachine(machineID) || names.IsContainerMachine(machineID) {
		return errors.NotFoundf("instance %q", id)
	}
	m := machineIn(e.dir, machineID)
	r, err := m.record()
	if err != nil {
		return err
	}
	r.Controller = controller
	return m.save(r)
}
