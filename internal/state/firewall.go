package state

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/internal/store"
)

// firewall holds the part of a network.Firewall that all of a model's machines share.
func (k modelKeys) firewall() string              { return k.root() + "firewall" }
func (k modelKeys) allIngress() string            { return k.root() + "ingress/" }
func (k modelKeys) ingress(machine string) string { return k.allIngress() + machine }

// FirewallInputs returns everything that the model's firewall follows from. A
// local cloud has none, since its machines share the operator's own host.
func (v ModelView) FirewallInputs() agentapi.FirewallInputs {
	if v.Config().FirewallMode() != config.FirewallInstance || v.Cloud().Type == "local" {
		return agentapi.FirewallInputs{}
	}
	inputs := agentapi.FirewallInputs{
		Enabled:   true,
		Workloads: make(map[string][]network.Workload),
		Spaces:    make(map[string][]netip.Prefix),
	}
	for _, machine := range v.Machines() {
		for _, address := range machine.Addresses() {
			inputs.Addresses = append(inputs.Addresses, address.Value)
		}
	}
	for _, name := range namesUnder(v.r, v.keys.allPorts()) {
		if exposed := lookup[Application](v.r, v.keys.application(applicationOf(name))).Exposed; len(exposed) > 0 {
			machine := lookup[Unit](v.r, v.keys.unit(name)).MachineID
			inputs.Workloads[machine] = append(inputs.Workloads[machine], network.Workload{Ports: v.OpenPorts(name), Exposed: exposed})
		}
	}
	for _, subnet := range v.Networks().Subnets {
		inputs.Spaces[subnet.Space] = append(inputs.Spaces[subnet.Space], subnet.CIDR)
	}
	return inputs
}

// SetFirewallRules replaces what the model's machines let in.
func (m *ModelState) SetFirewallRules(ctx context.Context, rules agentapi.FirewallRules) error {
	setIngress := func() error { return m.setIngress(ctx, rules.Ingress) }
	setShared := func() error {
		return m.update(ctx, func(t modelTxn) error {
			if rules.Enabled {
				t.tx.Put(t.keys.firewall(), network.Firewall{Enabled: true, Peers: rules.Peers})
			} else {
				t.tx.Delete(t.keys.firewall())
			}
			return nil
		})
	}
	// In this order, turning the firewall on or off never shuts an exposed port.
	steps := []func() error{setIngress, setShared}
	if !rules.Enabled {
		slices.Reverse(steps)
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return errors.Annotate(err, "cannot set the firewall's rules")
		}
	}
	return nil
}

// setIngress gives each machine a record of its own, so that a change wakes only those that it concerns.
func (m *ModelState) setIngress(ctx context.Context, ingress map[string]network.Ingress) error {
	machines, err := ReadModel(ctx, m, func(v ModelView) ([]string, error) {
		return slices.AppendSeq(namesUnder(v.r, v.keys.allIngress()), maps.Keys(ingress)), nil
	})
	if err != nil {
		return err
	}
	slices.Sort(machines)
	for batch := range slices.Chunk(slices.Compact(machines), batchSize) {
		err := m.update(ctx, func(t modelTxn) error {
			for _, id := range batch {
				if len(ingress[id]) > 0 && store.Has(t.r, t.keys.machine(id)) {
					t.tx.Put(t.keys.ingress(id), ingress[id])
				} else {
					t.tx.Delete(t.keys.ingress(id))
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Firewall returns what a machine lets in. A controller's API is open to
// everyone whatever the firewaller says, since no rule could be mended without it.
func (v ModelView) Firewall(id string) (network.Firewall, error) {
	firewall := lookup[network.Firewall](v.r, v.keys.firewall())
	if !firewall.Enabled {
		return firewall, nil
	}
	machine, err := v.Machine(id)
	if err != nil {
		return network.Firewall{}, err
	}
	// A host's bridge is private to it, so only its own containers trust that address.
	firewall.Peers = slices.Concat(firewall.Peers, machine.Instance.HostAddresses)
	firewall.Ingress = lookup[network.Ingress](v.r, v.keys.ingress(id))
	if machine.IsController {
		port := uint16(lookup[Controller](v.r, controllerKey).APIPort)
		firewall.Ingress = firewall.Ingress.With(network.PortRange{Protocol: network.TCP, From: port, To: port}, network.Everywhere()...)
	}
	return firewall, nil
}

// SetFirewallProblem records why a machine's rules are not in force. An empty message clears it.
func (m *ModelState) SetFirewallProblem(ctx context.Context, id, message string) error {
	return m.editMachineStatus(ctx, id, func(_ modelTxn, current *MachineStatus) error {
		current.FirewallProblem = fmt.Sprintf("%.1000s", message)
		return nil
	})
}
