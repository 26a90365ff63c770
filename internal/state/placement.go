package state

import (
	"strings"

	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/life"
)

// place returns the machine that one of AddUnits' placements asks for.
func (t modelTxn) place(application Application, placement string) (Machine, error) {
	if _, _, isContainer := parseContainerPlacement(placement); isContainer {
		return t.addPlacedMachine(application.Base, application.Constraints, placement)
	}
	if strings.HasPrefix(placement, ZonePrefix) {
		if err := t.checkContainerConstraint(application); err != nil {
			return Machine{}, err
		}
		machine, err := t.addPlacedMachine(application.Base, application.Constraints, placement)
		if err != nil {
			return Machine{}, err
		}
		return t.enclose(machine, application), nil
	}
	machine, err := t.Machine(placement)
	if err == nil && machine.Life != life.Alive {
		return Machine{}, refuse(ErrNotAlive, "machine %s is being removed", placement)
	}
	return machine, err
}

// addPlacedMachine adds a container, or a machine in a zone.
func (t modelTxn) addPlacedMachine(base string, cons constraints.Value, placement string) (Machine, error) {
	if kind, host, ok := parseContainerPlacement(placement); ok {
		return t.addContainer(kind, host, base, cons)
	}
	return t.addMachineInZone(base, cons, placement)
}
