package state

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// Machine is a host for units, or for a controller.
type Machine struct {
	ID   string     `json:"id"`
	Life life.Value `json:"life"`
	// Base is what was asked for until the instance reports its own.
	Base         string            `json:"base"`
	Constraints  constraints.Value `json:"constraints,omitzero"`
	IsController bool              `json:"is-controller,omitempty"`
	// Seat is zero unless IsController.
	Seat Seat `json:"seat,omitzero"`
	// Enrolled says that the operator supplies the machine's host, and the provisioner does not.
	Enrolled bool `json:"enrolled,omitempty"`
	// Retries counts the times that RetryProvisioning has asked for a new instance.
	Retries int `json:"retries,omitempty"`
	// Instance is zero until the machine is provisioned.
	Instance cloud.Instance `json:"instance,omitzero"`
	// Hostname and AgentAddresses are as the machine's agent reports them.
	Hostname       string          `json:"hostname,omitempty"`
	AgentAddresses []cloud.Address `json:"agent-addresses,omitempty"`
	// Given is what the operator says the addresses are.
	Given cloud.GivenAddresses `json:"given-addresses,omitzero"`
	// Placement, if set, tells the provider where to start the instance.
	Placement string `json:"placement,omitempty"`
	// Profiled has the URLs of the charms whose LXD profiles the instance has been given.
	Profiled []string `json:"profiled,omitempty"`
	// KeepInstance says that the instance is to outlive the machine.
	KeepInstance bool `json:"keep-instance,omitempty"`
	// MarkedForRemoval says that the machine is Dead and its instance is gone.
	MarkedForRemoval bool              `json:"marked-for-removal,omitempty"`
	Annotations      map[string]string `json:"annotations,omitempty"`
}

// Provisioned reports whether the machine's instance is recorded.
func (m Machine) Provisioned() bool { return m.Instance.ID != "" }

// Addresses returns the operator's addresses, then the provider's, then any
// others that the agent found. Some may be DNS names.
func (m Machine) Addresses() []cloud.Address {
	return m.Given.Before(m.Instance.Addresses, m.AgentAddresses)
}

// PrivateAddress is the best address for other machines of the model, or "".
func (m Machine) PrivateAddress() string { return m.bestAddress("local-cloud", "public") }

// PublicAddress is the best address for the outside world, or "".
func (m Machine) PublicAddress() string {
	return cmp.Or(m.Given.Public, m.bestAddress("public", "local-cloud"))
}

func (m Machine) bestAddress(scopes ...string) string {
	all := m.Addresses()
	for _, scope := range scopes {
		for _, address := range all {
			if address.Scope == scope {
				return address.Value
			}
		}
	}
	if len(all) == 0 {
		return ""
	}
	return all[0].Value
}

// Machine returns the machine with the given id.
func (v ModelView) Machine(id string) (Machine, error) {
	machine, ok := store.Get[Machine](v.r, v.keys.machine(id))
	if !ok {
		return Machine{}, refuse(errors.NotFound, "machine %s not found", id)
	}
	return machine, nil
}

// Machines returns the model's machines in order of id.
func (v ModelView) Machines() []Machine {
	return recordsByNumber[Machine](v.r, v.keys.machines())
}

// MachineUnits returns the units assigned to a machine, Dead ones included.
func (v ModelView) MachineUnits(id string) []Unit {
	var units []Unit
	for _, name := range namesUnder(v.r, v.keys.hosted(id)) {
		units = append(units, lookup[Unit](v.r, v.keys.unit(name)))
	}
	return units
}

// MachineArgs describes a new machine. The model supplies what it leaves out.
type MachineArgs struct {
	Base        string
	Constraints constraints.Value
	// Placement, if set, is a zone or a container, as for AddUnits.
	Placement string
}

// AddMachine adds a machine for the provisioner to start.
func (m *ModelState) AddMachine(ctx context.Context, args MachineArgs) (Machine, error) {
	machine, err := change(ctx, m, func(t modelTxn) (Machine, error) {
		if err := t.checkModelAlive(); err != nil {
			return Machine{}, err
		}
		if err := args.Constraints.Validate(); err != nil {
			return Machine{}, err
		}
		if _, _, isContainer := parseContainerPlacement(args.Placement); !isContainer && !t.startsMachines() {
			return Machine{}, errStartsNoMachines()
		}
		base, err := t.chooseBase(args.Base, nil)
		if err != nil {
			return Machine{}, err
		}
		if args.Placement != "" {
			return t.addPlacedMachine(base, args.Constraints, args.Placement)
		}
		return t.addMachine(base, args.Constraints), nil
	})
	return machine, errors.Annotate(err, "cannot add a machine")
}

func (t modelTxn) addMachine(base string, cons constraints.Value) Machine {
	return t.createMachine(strconv.Itoa(t.reserve("machine", 1)), base, cons)
}

func (t modelTxn) createMachine(id, base string, cons constraints.Value) Machine {
	machine := Machine{
		ID:          id,
		Life:        life.Alive,
		Base:        base,
		Constraints: cons.WithFallbacks(t.Model().Constraints),
	}
	// It says where units go, and nothing about a machine.
	machine.Constraints.Container = nil
	pending := status.Info{Status: status.Pending, Since: t.now}
	t.tx.Put(t.keys.machine(machine.ID), machine)
	t.putMachineStatus(machine.ID, MachineStatus{Agent: pending, Instance: pending})
	return machine
}

// editMachine saves what edit makes of a machine.
func (m *ModelState) editMachine(ctx context.Context, id string, edit func(modelTxn, *Machine) error) error {
	return m.update(ctx, func(t modelTxn) error {
		machine, err := t.Machine(id)
		if err != nil {
			return err
		}
		if err := edit(t, &machine); err != nil {
			return err
		}
		t.tx.Put(t.keys.machine(id), machine)
		return nil
	})
}

// SetMachineCredentials sets what the agent of an instance about to be started
// will log in with. It shuts out the agent of any earlier attempt.
func (m *ModelState) SetMachineCredentials(ctx context.Context, id, secret, nonce string) error {
	err := m.editMachine(ctx, id, func(t modelTxn, machine *Machine) error {
		switch {
		case machine.Life != life.Alive:
			return refuse(ErrNotAlive, "it is being removed")
		case machine.Provisioned():
			return refuse(errors.AlreadyExists, "it already has instance %q", machine.Instance.ID)
		}
		t.tx.Put(t.keys.boot(id), boot{})
		return t.setCredentials(names.NewMachineTag(id), secret, nonce)
	})
	return errors.Annotatef(err, "cannot set the credentials of machine %s", id)
}

// SetInstance records a machine's instance as running, or refreshes the facts
// about it. A machine never moves to another instance.
func (m *ModelState) SetInstance(ctx context.Context, id string, instance cloud.Instance) error {
	err := m.editMachine(ctx, id, func(t modelTxn, machine *Machine) error { return t.setInstance(machine, instance) })
	return errors.Annotatef(err, "cannot record the instance of machine %s", id)
}

func (t modelTxn) setInstance(machine *Machine, instance cloud.Instance) error {
	switch {
	case instance.ID == "":
		return refuse(errors.NotValid, "the instance has no id")
	case machine.MarkedForRemoval:
		return refuse(ErrDead, "the machine is dead")
	case !machine.Provisioned():
		if !t.BootFailed(machine.ID) {
			current := t.MachineStatus(machine.ID)
			current.Instance = status.Info{Status: status.Running, Message: "Running", Since: t.now}
			t.putMachineStatus(machine.ID, current)
		}
		t.awaitBoot(machine.ID)
	case machine.Instance.ID != instance.ID:
		return refuse(errors.AlreadyExists, "it already has instance %q", machine.Instance.ID)
	}
	moved := machine.Provisioned() && len(instance.Addresses) > 0 && !slices.Equal(machine.Instance.Addresses, instance.Addresses)
	machine.Instance = instance
	// That is for the instance's status to say.
	machine.Instance.Halted = ""
	if instance.Base != "" {
		machine.Base = instance.Base
	}
	if moved {
		return t.publishAPIAddresses(*machine)
	}
	return nil
}

// SetMachineAddresses records what a machine's agent found out about its host.
func (m *ModelState) SetMachineAddresses(ctx context.Context, id, hostname string, addresses []cloud.Address) error {
	const maxAddresses = 1000
	err := m.editMachine(ctx, id, func(_ modelTxn, machine *Machine) error {
		if len(addresses) > maxAddresses {
			return refuse(errors.QuotaLimitExceeded, "a machine may report at most %d", maxAddresses)
		}
		machine.Hostname, machine.AgentAddresses = hostname, addresses
		return nil
	})
	return errors.Annotatef(err, "cannot set the addresses of machine %s", id)
}

// DestroyMachine starts the removal of a machine, and returns the units that go
// with it. Only a forced removal may take units, or containers.
func (m *ModelState) DestroyMachine(ctx context.Context, id string, how Removal) (units []string, err error) {
	units, err = change(ctx, m, func(t modelTxn) ([]string, error) {
		machine, err := t.Machine(id)
		if err != nil {
			return nil, err
		}
		units := namesUnder(t.r, t.keys.hosted(id))
		switch {
		case t.isLastController(machine):
			return nil, refuse(errors.Forbidden, "it is the controller\nRemove it with \"grigri destroy-controller\".")
		case len(units) > 0 && !how.Force && machine.Life == life.Alive:
			return nil, errHostsUnits(units)
		case t.HasContainers(id) && !how.Force && machine.Life == life.Alive:
			return nil, errHostsContainers(t.ContainerIDs(id))
		}
		if err := t.checkMachineStorage(id, how); err != nil || how.DryRun {
			return units, err
		}
		t.doomStorage(t.MachineStorage(id), how.Storage)
		if how.KeepInstance {
			machine.KeepInstance = true
			t.tx.Put(t.keys.machine(id), machine)
		}
		t.tx.Reclaims()
		if machine.IsController {
			if err := t.leave(&machine, how); err != nil {
				return nil, err
			}
		}
		if how.Force && !machine.IsController {
			t.compelMachine(machine, how.MaxWait)
		}
		t.destroyMachine(machine)
		t.destroyContainers(id)
		if len(units) > 0 {
			t.schedule(dyingMachine, id, 0)
		}
		return units, nil
	})
	return units, errors.Annotatef(err, "cannot remove machine %s", id)
}

func errHostsUnits(units []string) error {
	advice := fmt.Sprintf("Remove the unit first with \"grigri remove-unit %s\", or pass --force to remove both.", strings.Join(units, " "))
	if len(units) > 1 {
		advice = "Remove the units first with \"grigri remove-unit\", or pass --force to remove them with the machine."
	}
	return refuse(ErrHasUnits, "it hosts %s\n%s", enumerate("unit", units), advice)
}

func (t modelTxn) destroyMachine(machine Machine) {
	if machine.Life == life.Alive {
		machine.Life = life.Dying
		t.tx.Put(t.keys.machine(machine.ID), machine)
		t.releaseUnstarted(machine)
	}
}

// EnsureMachineDead makes a Dying machine Dead, once its units and containers are gone.
func (m *ModelState) EnsureMachineDead(ctx context.Context, id string) error {
	err := m.editMachine(ctx, id, func(t modelTxn, machine *Machine) error {
		if units := namesUnder(t.r, t.keys.hosted(id)); len(units) > 0 {
			return refuse(ErrHasUnits, "it hosts %s", enumerate("unit", units))
		}
		if containers := t.ContainerIDs(id); len(containers) > 0 {
			return refuse(ErrHasContainers, "it hosts %s", enumerate("container", containers))
		}
		if machine.Life == life.Alive {
			return refuse(ErrTooEarly, "it is alive")
		}
		if machine.IsController {
			return refuse(ErrTooEarly, "it is still a controller")
		}
		t.tx.Reclaims()
		machine.Life = life.Dead
		t.unschedule(forceMachine, id)
		return nil
	})
	if errors.Is(err, errors.NotFound) {
		err = m.asLeftover(ctx, id, err, func(modelTxn) {})
	}
	return errors.Annotatef(err, "cannot make machine %s dead", id)
}

// MarkMachineForRemoval records that a Dead machine's instance is gone.
func (m *ModelState) MarkMachineForRemoval(ctx context.Context, id string) error {
	err := m.editMachine(ctx, id, func(t modelTxn, machine *Machine) error {
		if machine.Life != life.Dead {
			return refuse(ErrTooEarly, "it is %s", machine.Life)
		}
		t.tx.Reclaims()
		machine.MarkedForRemoval = true
		return nil
	})
	if errors.Is(err, errors.NotFound) {
		err = m.asLeftover(ctx, id, err, func(t modelTxn) { t.tx.Delete(t.keys.leftoverMachines() + id) })
	}
	return errors.Annotatef(err, "cannot mark machine %s for removal", id)
}

// RemoveMachine deletes a machine that is marked for removal. One that is
// already gone is no error.
func (m *ModelState) RemoveMachine(ctx context.Context, id string) error {
	err := m.remove(ctx, func(t modelTxn) error {
		machine, ok := store.Get[Machine](t.r, t.keys.machine(id))
		if !ok {
			return nil
		}
		if !machine.MarkedForRemoval {
			return refuse(ErrTooEarly, "its instance may still be running")
		}
		t.removeMachine(id)
		return nil
	})
	return errors.Annotatef(err, "cannot remove machine %s", id)
}

// removeMachine deletes a machine that has no units or containers, with all that is kept about it.
func (t modelTxn) removeMachine(id string) {
	t.tx.Delete(t.keys.machine(id))
	t.tx.Delete(t.keys.machineStatus(id))
	t.tx.DeletePrefix(t.keys.hostFacts(id))
	t.tx.Delete(t.keys.ingress(id))
	t.forgetBoot(id)
	t.forgetReservation(id)
	t.forgetMachineStorage(id)
	t.endTasks(names.NewMachineTag(id))
	t.bury(names.NewMachineTag(id))
	t.forgetContainers(id)
	t.forgetLeftovers(id)
	t.unschedule(forceMachine, id)
}
