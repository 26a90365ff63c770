package state

import (
	"slices"

	"github.com/grigri-dev/grigri/internal/network"
)

func (k modelKeys) allPorts() string         { return k.root() + "ports/" }
func (k modelKeys) ports(unit string) string { return k.allPorts() + unit }

// OpenPorts returns the ports that a unit has open.
func (v ModelView) OpenPorts(unit string) network.Ports {
	return lookup[network.Ports](v.r, v.keys.ports(unit))
}

// UnitPorts returns a unit's open ports, with what limits changes to them.
func (v ModelView) UnitPorts(name string) (network.UnitPorts, error) {
	unit, err := v.Unit(name)
	if err != nil {
		return network.UnitPorts{}, err
	}
	ports := network.UnitPorts{
		Unit:       name,
		Open:       v.OpenPorts(name),
		Endpoints:  v.endpointNames(lookup[Application](v.r, v.keys.application(unit.Application()))),
		Neighbours: make(map[string]network.Ports),
	}
	for _, other := range namesUnder(v.r, v.keys.hosted(unit.MachineID)) {
		if open := v.OpenPorts(other); other != name && len(open) > 0 {
			ports.Neighbours[other] = open
		}
	}
	return ports, nil
}

// endpointNames lists whatever of an application can be bound, exposed or given a port.
func (v ModelView) endpointNames(application Application) []string {
	meta := lookup[Charm](v.r, v.keys.charm(application.CharmURL)).Meta
	endpoints := slices.Clone(meta.ExtraBindings)
	for _, endpoint := range meta.Endpoints() {
		endpoints = append(endpoints, endpoint.Name)
	}
	slices.Sort(endpoints)
	return endpoints
}

func (t modelTxn) changePorts(unit string, changes []network.PortChange) error {
	if len(changes) == 0 {
		return nil
	}
	ports, err := t.UnitPorts(unit)
	if err != nil {
		return err
	}
	for _, change := range changes {
		if ports.Open, err = ports.Apply(change); err != nil {
			return err
		}
	}
	if len(ports.Open) == 0 {
		t.tx.Delete(t.keys.ports(unit))
	} else {
		t.tx.Put(t.keys.ports(unit), ports.Open)
	}
	return nil
}
