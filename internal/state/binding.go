package state

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/network"
)

func (a Application) spaceOf(endpoint string) string {
	return cmp.Or(a.Bindings[endpoint], a.Bindings[network.AllEndpoints], network.DefaultSpace)
}

// EndpointBindings returns the space of each of an application's endpoints, and
// its default under network.AllEndpoints.
func (v ModelView) EndpointBindings(application Application) map[string]string {
	bindings := make(map[string]string)
	for _, endpoint := range append(v.endpointNames(application), network.AllEndpoints) {
		bindings[endpoint] = application.spaceOf(endpoint)
	}
	return bindings
}

// Bind changes the spaces of some of an application's endpoints. An empty space
// returns its endpoint to the default. Unless forced, it refuses a space in
// which one of the application's machines has no address.
func (m *ModelState) Bind(ctx context.Context, name string, bindings map[string]string, force bool) error {
	err := m.editAliveApplication(ctx, name, func(t modelTxn, application *Application) error {
		var machines []string
		if !force {
			for _, unit := range t.Units(name) {
				machines = append(machines, unit.MachineID)
			}
		}
		return t.bind(application, bindings, machines)
	})
	return errors.Annotatef(err, "cannot bind %q", name)
}

// bind merges bindings, in whose spaces each of the machines must have an address, if it has any yet.
func (v ModelView) bind(application *Application, bindings map[string]string, machines []string) error {
	if len(bindings) == 0 {
		return nil
	}
	if err := v.checkEndpoints(*application, slices.Sorted(maps.Keys(bindings))); err != nil {
		return err
	}
	networks := v.Networks()
	for _, space := range slices.Compact(slices.Sorted(maps.Values(bindings))) {
		space = cmp.Or(space, network.DefaultSpace)
		if err := networks.checkSpaces(space); err != nil {
			return err
		}
		for _, id := range machines {
			machine := lookup[Machine](v.r, v.keys.machine(id))
			if _, err := networks.addressesIn(space, machine); err != nil && len(machine.Addresses()) > 0 {
				return refuse(errors.NotValid, "%v\nChoose another space, or bind it with \"grigri bind --force\".", err)
			}
		}
	}
	if application.Bindings == nil {
		application.Bindings = make(map[string]string)
	}
	maps.Copy(application.Bindings, bindings)
	maps.DeleteFunc(application.Bindings, func(_, space string) bool { return space == "" })
	return nil
}

// NetworkInfo returns a unit's addresses for one of its charm's endpoints or extra bindings.
func (v ModelView) NetworkInfo(name, binding string) (agentapi.NetworkInfo, error) {
	unit, err := v.Unit(name)
	if err != nil {
		return agentapi.NetworkInfo{}, err
	}
	application := lookup[Application](v.r, v.keys.application(unit.Application()))
	if !slices.Contains(v.endpointNames(application), binding) {
		return agentapi.NetworkInfo{}, refuse(errors.NotValid, "no network config found for binding %q", binding)
	}
	return v.Networks().addressesIn(application.spaceOf(binding), lookup[Machine](v.r, v.keys.machine(unit.MachineID)))
}

// addressesIn returns a machine's addresses in a space. The default space makes
// do with the private address of a machine that has none there.
func (n Networks) addressesIn(space string, machine Machine) (agentapi.NetworkInfo, error) {
	addresses := n.rankedAddresses(space, machine)
	if len(addresses) == 0 && space == network.DefaultSpace {
		addresses = n.rankedAddresses(n.subnetOf(machine.PrivateAddress()).Space, machine)
	}
	if len(addresses) == 0 {
		return agentapi.NetworkInfo{}, refuse(errors.NotValid, "machine %s has no address in space %q", machine.ID, space)
	}
	info := agentapi.NetworkInfo{Ingress: addresses[:1]}
	for _, value := range addresses {
		address, held := machine.heldAddress(value)
		subnet := n.subnetOf(value)
		// An interface on no known subnet may be a bridge that only this host can reach.
		stray := !subnet.CIDR.IsValid() && len(info.Bind) > 0 && address.Interface != info.Bind[0].Interface
		if !held || stray {
			continue
		}
		if address.CIDR == "" && subnet.CIDR.IsValid() {
			address.CIDR = subnet.CIDR.String()
		}
		info.Bind = append(info.Bind, address)
	}
	for _, value := range addresses {
		if ip, err := netip.ParseAddr(value); err == nil {
			info.Egress = []string{network.HostCIDR(ip).String()}
			break
		}
	}
	return info, nil
}

// rankedAddresses lists a machine's addresses in a space, its private one first.
func (n Networks) rankedAddresses(space string, machine Machine) []string {
	var values []string
	for _, address := range append([]cloud.Address{{Value: machine.PrivateAddress()}}, machine.Addresses()...) {
		if address.Value != "" && n.subnetOf(address.Value).Space == space && !slices.Contains(values, address.Value) {
			values = append(values, address.Value)
		}
	}
	return values
}

// heldAddress describes an address that is on one of the machine's interfaces,
// as a name or the outside of a NAT is not. Until the agent reports, the provider is believed.
func (m Machine) heldAddress(value string) (cloud.Address, bool) {
	held := m.AgentAddresses
	if len(held) == 0 {
		held = m.Instance.Addresses
	}
	i := slices.IndexFunc(held, func(a cloud.Address) bool { return a.Value == value })
	if _, err := netip.ParseAddr(value); err != nil || i < 0 {
		return cloud.Address{}, false
	}
	return held[i], true
}

// boundAddresses returns the ingress address of each endpoint for which that is
// not the machine's private address.
func (v ModelView) boundAddresses(application Application, machine Machine) map[string]string {
	networks := v.Networks()
	if len(networks.Spaces) == 1 {
		return nil
	}
	bound := make(map[string]string)
	for _, endpoint := range v.endpointNames(application) {
		if info, err := networks.addressesIn(application.spaceOf(endpoint), machine); err == nil && info.Ingress[0] != machine.PrivateAddress() {
			bound[endpoint] = info.Ingress[0]
		}
	}
	return bound
}

// addressKeys is the part of a unit's databag that the controller fills in. It
// is empty if the unit has no address for the relation.
func (v ModelView) addressKeys(unit Unit, relation int) map[string]string {
	own, _, _ := lookup[Relation](v.r, v.keys.relation(relation)).Ends(unit.Application())
	info, err := v.NetworkInfo(unit.Name, own.Name)
	if err != nil {
		return nil
	}
	return map[string]string{
		"private-address": info.Ingress[0],
		"ingress-address": info.Ingress[0],
		"egress-subnets":  strings.Join(info.Egress, ","),
	}
}
