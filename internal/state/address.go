package state

import (
	"cmp"
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/cloud"
)

// GiveAddresses sets the addresses that the operator gives a machine. A nil one
// stays as it is, and an empty one is withdrawn.
func (m *ModelState) GiveAddresses(ctx context.Context, id string, public, private *string) error {
	err := m.editMachine(ctx, id, func(t modelTxn, machine *Machine) (err error) {
		given := cloud.GivenAddresses{
			Public:  *cmp.Or(public, &machine.Given.Public),
			Private: *cmp.Or(private, &machine.Given.Private),
		}
		if machine.Given, err = given.Canonical(); err != nil {
			return err
		}
		return t.publishAPIAddresses(*machine)
	})
	return errors.Annotatef(err, "cannot set the addresses of machine %s", id)
}

// publishAPIAddresses follows a change to a machine's addresses or its seat, if it is a controller.
func (t modelTxn) publishAPIAddresses(changed Machine) error {
	if !changed.IsController {
		return nil
	}
	machines := t.ControllerMachines()
	for i, machine := range machines {
		if machine.ID == changed.ID {
			machines[i] = changed
		}
	}
	return t.republishAPIAddresses(machines)
}

func (t modelTxn) republishAPIAddresses(controllers []Machine) error {
	addresses := slices.Concat(apiServers(controllers, lookup[Controller](t.r, controllerKey).APIPort)...)
	return txn{View: t.View, tx: t.tx, now: t.now}.setAPIAddresses(addresses)
}
