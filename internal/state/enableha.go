package state

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/names"
)

// HAArgs says how many controllers there are to be.
type HAArgs struct {
	// Count is 3 or 5. Zero means the smaller of those that is no fewer than there are.
	Count int
	// Constraints are for new machines. They default to those of the oldest controller.
	Constraints constraints.Value
	// Placements are used first. Each is a machine of the controller's model, or a zone.
	Placements []string
}

// HAChanges lists the controller machines by what EnableHA did with them.
type HAChanges struct {
	Maintained, Added, Converted []string
}

// EnableHA picks or adds machines to be controllers, for the peer-grouper to bring into the store.
func (st *State) EnableHA(ctx context.Context, args HAArgs) (HAChanges, error) {
	var changes HAChanges
	err := st.update(ctx, func(outer txn) (err error) {
		changes, err = outer.inControllerModel().enableHA(args)
		return err
	})
	return changes, errors.Annotate(err, "cannot enable high availability")
}

func (t txn) inControllerModel() modelTxn {
	return modelTxn{ModelView: t.controllerModel(), tx: t.tx, now: t.now}
}

func (t modelTxn) enableHA(args HAArgs) (changes HAChanges, _ error) {
	if lookup[Controller](t.r, controllerKey).Life != life.Alive {
		return changes, refuse(ErrNotAlive, "the controller is being destroyed")
	}
	if err := cmp.Or(t.checkNotUpgrading(), args.Constraints.Validate()); err != nil {
		return changes, err
	}
	current := slices.DeleteFunc(t.ControllerMachines(), func(m Machine) bool { return !m.WantsVote() })
	for _, machine := range current {
		changes.Maintained = append(changes.Maintained, machine.ID)
	}
	// A repeated command is no error.
	placements := slices.DeleteFunc(slices.Clone(args.Placements), func(p string) bool { return slices.Contains(changes.Maintained, p) })
	count := cmp.Or(args.Count, max(3, len(current)|1))
	switch wanted := count - len(current); {
	case count != 3 && count != 5:
		return changes, refuse(errors.NotValid, "want 3 or 5 controllers, not %d\nThree outlast the loss of one, and five of two.", count)
	case wanted < 0:
		return changes, refuse(errors.NotValid, "there are %d controllers already\nRemove some with \"grigri remove-machine -m controller ID\".", len(current))
	case len(placements) > wanted:
		return changes, refuse(errors.NotValid, "%d controllers leave room for %d more, and --to names %d", count, wanted, len(placements))
	case len(placements) < wanted && !t.startsMachines():
		return changes, refuse(errors.NotSupported, "%d more controllers are needed, and the manual cloud starts no machines\n"+
			"Enrol hosts with \"grigri add-machine -m controller ssh:USER@HOST\", and name their machines with --to.", wanted)
	}

	oldest := t.ControllerMachines()[0]
	base, cons := oldest.Base, args.Constraints.WithFallbacks(oldest.Constraints)
	for i := range count - len(current) {
		var machine Machine
		var err error
		list := &changes.Added
		switch {
		case i >= len(placements):
			machine = t.addMachine(base, cons)
		case strings.HasPrefix(placements[i], ZonePrefix):
			machine, err = t.addMachineInZone(base, cons, placements[i])
		default:
			machine, err = t.convertible(placements[i])
			list = &changes.Converted
		}
		if err != nil {
			return changes, err
		}
		machine.IsController, machine.Seat = true, Seat{Stage: Waiting}
		t.tx.Put(t.keys.machine(machine.ID), machine)
		*list = append(*list, machine.ID)
	}
	return changes, nil
}

// convertible returns a machine that can be made a controller.
func (v ModelView) convertible(id string) (Machine, error) {
	if !names.IsValidMachine(id) || names.IsContainerMachine(id) {
		return Machine{}, refuse(errors.NotValid, "cannot place a controller at %q: want zone=NAME, or the id of a machine that is not a container", id)
	}
	machine, err := v.Machine(id)
	switch {
	case err != nil:
		err = refuse(errors.NotFound, "the model %q has no machine %s\nList its machines with \"grigri machines -m %[1]s\".", ControllerModelName, id)
	case machine.Life != life.Alive:
		err = refuse(ErrNotAlive, "machine %s is being removed", id)
	case machine.IsController:
		err = refuse(errors.NotValid, "machine %s is named twice", id)
	case machine.Enrolled && v.startsMachines():
		err = refuse(errors.NotSupported, "machine %s is an enrolled host, from which a controller could not reach this cloud", id)
	}
	return machine, err
}

// surplusControllers are those that must go before the controller's model is
// Dead. No provider can reach an enrolled host, so all but one uninstall themselves.
func (v ModelView) surplusControllers() []Machine {
	if !v.Model().IsController {
		return nil
	}
	machines := v.ControllerMachines()
	if kept := slices.IndexFunc(machines, Machine.serves); kept >= 0 {
		machines = slices.Delete(machines, kept, kept+1)
	}
	return slices.DeleteFunc(machines, func(m Machine) bool { return !m.Enrolled })
}

// dismissSurplusControllers starts their removal, for a model that is Dying.
func (t modelTxn) dismissSurplusControllers(how Removal) error {
	for _, machine := range t.surplusControllers() {
		if err := t.leave(&machine, how); err != nil {
			return err
		}
		t.destroyMachine(machine)
	}
	return nil
}
