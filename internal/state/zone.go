package state

import (
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/constraints"
)

// ZonePrefix starts a placement that asks for a new machine in a zone of the cloud.
const ZonePrefix = "zone="

// addMachineInZone leaves it to the provider to say whether the zone exists.
func (t modelTxn) addMachineInZone(base string, cons constraints.Value, placement string) (Machine, error) {
	if cloud := t.Cloud(); cloud.Type != "lxd" {
		return Machine{}, refuse(errors.NotSupported, "the placement %q is not supported: the cloud %q has no zones", placement, cloud.Name)
	}
	if zone, ok := strings.CutPrefix(placement, ZonePrefix); !ok || zone == "" || len(zone) > 255 {
		return Machine{}, refuse(errors.NotValid, "%.100q is not a placement: want zone=NAME", placement)
	}
	machine := t.addMachine(base, cons)
	machine.Placement = placement
	t.tx.Put(t.keys.machine(machine.ID), machine)
	return machine, nil
}
