package statusview

import (
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
)

// Machines is what "grigri machines" and "grigri show-machine" print.
type Machines struct {
	Model    string             `json:"model"`
	Machines map[string]machine `json:"machines"`
}

// NewMachines describes the machines with the given ids, or all if there are none.
func NewMachines(full params.FullStatus, ids []string, times Times) (Machines, error) {
	all := convert(full.Machines, times.machine)
	if len(ids) == 0 {
		return Machines{Model: full.Model.Name, Machines: all}, nil
	}
	chosen := make(map[string]machine)
	for _, id := range ids {
		found, ok := findMachine(all, id)
		if !ok {
			return Machines{}, errors.NotFoundf("machine %s", id)
		}
		chosen[id] = found
	}
	return Machines{Model: full.Model.Name, Machines: chosen}, nil
}

func findMachine(machines map[string]machine, id string) (machine, bool) {
	if found, ok := machines[id]; ok {
		return found, true
	}
	for _, host := range machines {
		if found, ok := findMachine(host.Containers, id); ok {
			return found, true
		}
	}
	return machine{}, false
}

// Table returns the machines' section of the status.
func (m Machines) Table(colour bool) string {
	table := Status{Machines: m.Machines}.machineTable()
	if colour {
		table.Colours = statusColour
	}
	return table.String()
}
