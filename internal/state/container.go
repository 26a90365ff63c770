package state

import (
	"context"
	"fmt"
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

// ErrHasContainers means that a machine still hosts containers.
const ErrHasContainers = errors.ConstError("machine is hosting containers")

// maxContainers is how many one machine may host. It fits the addresses of a /24 bridge.
const maxContainers = 250

// A container is a Machine whose id, such as 1/lxd/0, begins with its host's.
func (k modelKeys) containers(host string) string { return k.machine(host) + "/" }

func (k modelKeys) containerSupport(host, kind string) string {
	return k.root() + "container-support/" + host + "/" + kind
}

func containerCounter(host, kind string) string { return "container/" + host + "/" + kind }

// Host is the id of the machine that a container is on. It is empty for any other machine.
func (m Machine) Host() string {
	if host := names.NewMachineTag(m.ID).Parent(); host != nil {
		return host.Id()
	}
	return ""
}

// ContainerIDs names the containers on a machine, Dead ones included.
func (v ModelView) ContainerIDs(host string) []string {
	ids := namesUnder(v.r, v.keys.containers(host))
	for i, rest := range ids {
		ids[i] = host + "/" + rest
	}
	return ids
}

// Containers returns the containers of one type on a machine.
func (v ModelView) Containers(host, kind string) []Machine {
	return records[Machine](v.r, v.keys.containers(host)+kind+"/")
}

// HasContainers reports whether a machine hosts any container.
func (v ModelView) HasContainers(host string) bool { return store.Any(v.r, v.keys.containers(host)) }

// SetContainerSupport records why a machine cannot run a type of container. An
// empty obstacle means that it can.
func (m *ModelState) SetContainerSupport(ctx context.Context, host, kind, obstacle string) error {
	err := m.update(ctx, func(t modelTxn) error {
		if _, err := t.Machine(host); err != nil {
			return err
		}
		t.tx.Put(t.keys.containerSupport(host, kind), obstacle)
		return checkSize("a status", map[string]string{"": obstacle}, maxStatusSize)
	})
	return errors.Annotatef(err, "cannot record whether machine %s can run %s containers", host, kind)
}

// parseContainerPlacement reads "lxd:1", or "lxd:" for a container on a new machine.
func parseContainerPlacement(placement string) (kind, host string, ok bool) {
	kind, host, ok = strings.Cut(placement, ":")
	return kind, host, ok && cloud.IsContainerType(kind)
}

// constrainedContainer is the type of container that constraints ask for, or "".
func constrainedContainer(cons constraints.Value) string {
	if cons.Container != nil && cloud.IsContainerType(*cons.Container) {
		return *cons.Container
	}
	return ""
}

// addContainer adds a container to a machine, or to a new one if hostID is empty.
func (t modelTxn) addContainer(kind, hostID, base string, cons constraints.Value) (Machine, error) {
	if err := t.checkCloudHasContainers(); err != nil {
		return Machine{}, err
	}
	if hostID == "" {
		if !t.startsMachines() {
			return Machine{}, refuse(errors.NotSupported, "the manual cloud cannot start a machine to host the container\n"+
				"Name an enrolled one, as in %s:1.", kind)
		}
		hostID = t.addMachine(base, cons).ID
	}
	host, err := t.Machine(hostID)
	if err != nil {
		return Machine{}, err
	}
	if err := t.checkCanHost(host, kind); err != nil {
		return Machine{}, err
	}
	return t.createContainer(kind, hostID, base, cons), nil
}

func (t modelTxn) createContainer(kind, host, base string, cons constraints.Value) Machine {
	return t.createMachine(host+"/"+kind+"/"+strconv.Itoa(t.reserve(containerCounter(host, kind), 1)), base, cons)
}

func (v ModelView) cloudType() string { return v.Cloud().Type }

func (v ModelView) checkCloudHasContainers() error {
	if v.cloudType() == "local" {
		return refuse(errors.NotSupported, "the local cloud's machines are processes, and cannot hold containers\n"+
			"Leave out the container, or use a controller made with \"grigri bootstrap lxd\".")
	}
	return nil
}

func (v ModelView) checkCanHost(host Machine, kind string) error {
	switch obstacle := lookup[string](v.r, v.keys.containerSupport(host.ID, kind)); {
	case host.Life != life.Alive:
		return refuse(ErrNotAlive, "machine %s is being removed", host.ID)
	case host.Host() != "":
		return refuse(errors.NotSupported, "machine %s is itself a container\nUse its host, as in %s:%s.", host.ID, kind, host.Host())
	case obstacle != "":
		return refuse(errors.NotSupported, "machine %s %s", host.ID, obstacle)
	case len(store.Keys(v.r, v.keys.containers(host.ID))) >= maxContainers:
		return refuse(errors.QuotaLimitExceeded, "machine %s has %d containers, which is the limit", host.ID, maxContainers)
	}
	return v.checkCloudHasContainers()
}

// checkContainerConstraint refuses units that would wait for ever for their containers.
func (v ModelView) checkContainerConstraint(application Application) error {
	if constrainedContainer(application.Constraints.WithFallbacks(v.Model().Constraints)) == "" {
		return nil
	}
	return v.checkCloudHasContainers()
}

// enclose returns a new container on the machine chosen for a unit, if the
// unit's constraints ask for one, and otherwise that machine.
func (t modelTxn) enclose(host Machine, application Application) Machine {
	kind := constrainedContainer(application.Constraints.WithFallbacks(t.Model().Constraints))
	if kind == "" {
		return host
	}
	refusal := t.checkCanHost(host, kind)
	container := t.createContainer(kind, host.ID, application.Base, application.Constraints)
	if refusal != nil {
		// No request is waiting for an answer.
		current := t.MachineStatus(container.ID)
		current.Instance = status.Info{Status: status.ProvisioningError, Message: refusal.Error(), Since: t.now}
		t.putMachineStatus(container.ID, current)
	}
	return container
}

func errHostsContainers(ids []string) error {
	advice := fmt.Sprintf("Remove the container first with \"grigri remove-machine %s\", or pass --force to remove both.", ids[0])
	if len(ids) > 1 {
		advice = "Remove the containers first with \"grigri remove-machine\", or pass --force to remove them with the machine."
	}
	return refuse(ErrHasContainers, "it hosts %s\n%s", enumerate("container", ids), advice)
}

// destroyContainers makes a machine's containers Dying, and then their units.
func (t modelTxn) destroyContainers(host string) {
	for _, id := range t.ContainerIDs(host) {
		t.destroyMachine(lookup[Machine](t.r, t.keys.machine(id)))
		if store.Any(t.r, t.keys.hosted(id)) {
			t.schedule(dyingMachine, id, 0)
		}
	}
}

// releaseUnstarted finishes an empty, dying container that its host never began
// to start. The host may have no agent to do so.
func (t modelTxn) releaseUnstarted(machine Machine) {
	if machine.Host() == "" || machine.Life == life.Alive || machine.Retries > 0 || machine.Provisioned() || store.Any(t.r, t.keys.hosted(machine.ID)) ||
		store.Has(t.r, t.keys.credentials(names.NewMachineTag(machine.ID).String())) {
		return
	}
	machine.Life, machine.MarkedForRemoval = life.Dead, true
	t.tx.Put(t.keys.machine(machine.ID), machine)
	t.unschedule(forceMachine, machine.ID)
}

// stepDropContainers removes a machine's containers without any agent's help,
// and reports whether none is left. Their instances go when the host does.
func (t modelTxn) stepDropContainers(host string) bool {
	ids := t.ContainerIDs(host)
	if len(ids) > 0 && t.eachUnit(t.MachineUnits(ids[0]), t.removeUnit) {
		t.removeMachine(ids[0])
	}
	return len(ids) == 0
}

// dropWithHost removes an empty container of a model that is being forced, and
// reports whether it did. One on a controller is left to that, which stays.
func (t modelTxn) dropWithHost(machine Machine) bool {
	if machine.Host() == "" || lookup[Machine](t.r, t.keys.machine(machine.Host())).IsController {
		return false
	}
	t.removeMachine(machine.ID)
	return true
}

func (t modelTxn) forgetContainers(host string) {
	for _, kind := range []string{cloud.LXD, cloud.KVM} {
		t.tx.Delete(t.keys.containerSupport(host, kind))
		t.tx.Delete(t.keys.counter(containerCounter(host, kind)))
	}
}
