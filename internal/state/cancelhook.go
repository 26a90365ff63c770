package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/status"
)

// CancelHook asks a unit to end the hook that its status shows as running, and returns its name.
func (m *ModelState) CancelHook(ctx context.Context, name string) (hook string, _ error) {
	// It is a way out of a stuck removal, so a full store must accept it.
	err := m.remove(ctx, func(t modelTxn) error {
		unit, err := t.liveUnit(name)
		if err != nil {
			return err
		}
		agent := t.UnitStatus(name).Agent
		hook = agent.Data[status.KeyHook]
		if agent.Status != status.Executing || hook == "" {
			return refuse(errors.NotValid, "it is running none\nSee what it is doing with \"grigri why %s\".", name)
		}
		unit.Cancel = agentapi.HookCancel{Serial: unit.Cancel.Serial + 1, Hook: hook}
		t.tx.Put(t.keys.unit(name), unit)
		return nil
	})
	return hook, errors.Annotatef(err, "cannot cancel the hook of %s", name)
}
