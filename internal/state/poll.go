package state

import (
	"context"
	"fmt"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/status"
)

// Polled picks the machines whose instances a provider can be asked about.
func (v ModelView) Polled(machines []Machine) map[string]agentapi.PolledMachine {
	polled := make(map[string]agentapi.PolledMachine)
	for _, machine := range machines {
		if machine.Life == life.Alive && machine.Provisioned() && !machine.Enrolled && (v.startsMachines() || machine.Host() != "") {
			polled[machine.ID] = agentapi.PolledMachine{InstanceID: machine.Instance.ID, AgentAddresses: machine.AgentAddresses}
		}
	}
	return polled
}

// RecordSightings copies what a provider says of its instances to their machines.
// They are settled if each is running, with an address and an agent that has started.
func (m *ModelState) RecordSightings(ctx context.Context, sightings []agentapi.Sighting) (settled bool, _ error) {
	settled = true
	for batch := range slices.Chunk(sightings, batchSize) {
		unsettled, err := change(ctx, m, func(t modelTxn) (unsettled bool, _ error) {
			for _, sighting := range batch {
				machine, err := t.Machine(sighting.MachineID)
				if err != nil || machine.Life != life.Alive || !machine.Provisioned() || machine.Instance.ID != sighting.ID {
					// It has moved on since the provider was asked.
					continue
				}
				if err := t.recordSighting(machine, sighting); err != nil {
					return false, err
				}
				unsettled = unsettled || sighting.Missing || sighting.Halted != "" || len(sighting.Addresses) == 0 ||
					t.MachineStatus(machine.ID).Agent.Status == status.Pending
			}
			return unsettled, nil
		})
		if err != nil {
			return false, errors.Annotate(err, "cannot record the state of instances")
		}
		settled = settled && !unsettled
	}
	return settled, nil
}

func (t modelTxn) recordSighting(machine Machine, sighting agentapi.Sighting) error {
	// A halted instance has no addresses, and is likely to get the same ones back.
	if len(sighting.Addresses) > 0 {
		instance := machine.Instance
		instance.Addresses, instance.HostAddresses = sighting.Addresses, sighting.HostAddresses
		if err := t.setInstance(&machine, instance); err != nil {
			return err
		}
		t.tx.Put(t.keys.machine(machine.ID), machine)
	}
	if t.BootFailed(machine.ID) {
		// The instance's status says why.
		return nil
	}
	seen := status.Info{Status: status.Running, Message: "Running"}
	if sighting.Missing {
		seen = status.Info{Status: status.Error, Message: fmt.Sprintf("the instance is gone; run \"grigri remove-machine --force %s\"", machine.ID)}
	} else if sighting.Halted != "" {
		seen = status.Info{Status: status.Stopped, Message: "the instance is " + sighting.Halted}
	}
	current := t.MachineStatus(machine.ID)
	if err := t.setStatus(&current.Instance, &seen, "an instance", seen.Status); err != nil {
		return err
	}
	t.putMachineStatus(machine.ID, current)
	return nil
}

// outliveSighting shows an instance as running once its agent is, rather than at the next poll.
func (t modelTxn) outliveSighting(current *MachineStatus) {
	if current.Instance.Status == status.Stopped || current.Instance.Status == status.Error {
		current.Instance = status.Info{Status: status.Running, Message: "Running", Since: t.now}
	}
}
