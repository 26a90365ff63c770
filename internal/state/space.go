package state

import (
	"cmp"
	"context"
	"maps"
	"net/netip"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/names"
)

// maxNetworks bounds a model's spaces, and its subnets.
const maxNetworks = 1000

func (k modelKeys) networks() string { return k.root() + "networks" }

// Space is a named set of subnets.
type Space struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
}

// Subnet is a subnet with the name of its space.
type Subnet struct {
	network.Subnet
	Space string `json:"space"`
}

// Networks is a model's spaces, in order of id, and its subnets, in order of address.
type Networks struct {
	Spaces  []Space  `json:"spaces"`
	Subnets []Subnet `json:"subnets,omitempty"`
}

// Networks returns the model's spaces and subnets.
func (v ModelView) Networks() Networks {
	networks := lookup[Networks](v.r, v.keys.networks())
	if len(networks.Spaces) == 0 {
		networks.Spaces = []Space{{Name: network.DefaultSpace}}
	}
	return networks
}

func (n Networks) checkSpaces(wanted ...string) error {
	for _, name := range wanted {
		if !slices.ContainsFunc(n.Spaces, func(s Space) bool { return s.Name == name }) {
			return refuse(errors.NotFound, "space %q not found\nList the model's with \"grigri spaces\".", name)
		}
	}
	return nil
}

// subnetOf returns the smallest subnet that holds an address. A name, or an
// address in none, gets the default space and no CIDR.
func (n Networks) subnetOf(address string) Subnet {
	if ip, err := netip.ParseAddr(address); err == nil {
		for _, subnet := range slices.Backward(n.Subnets) {
			if subnet.CIDR.Contains(ip) {
				return subnet
			}
		}
	}
	return Subnet{Space: network.DefaultSpace}
}

func (m *ModelState) editNetworks(ctx context.Context, edit func(modelTxn, *Networks) error) error {
	return m.update(ctx, func(t modelTxn) error {
		networks := t.Networks()
		if err := edit(t, &networks); err != nil {
			return err
		}
		if max(len(networks.Spaces), len(networks.Subnets)) > maxNetworks {
			return refuse(errors.QuotaLimitExceeded, "a model may have at most %d spaces and %[1]d subnets", maxNetworks)
		}
		slices.SortFunc(networks.Subnets, func(a, b Subnet) int {
			return cmp.Or(a.CIDR.Addr().Compare(b.CIDR.Addr()), cmp.Compare(a.CIDR.Bits(), b.CIDR.Bits()))
		})
		t.tx.Put(t.keys.networks(), networks)
		return nil
	})
}

// subnet returns the subnet with the given CIDR, which is added to the default space if it is new.
func (n *Networks) subnet(cidr netip.Prefix) *Subnet {
	i := slices.IndexFunc(n.Subnets, func(s Subnet) bool { return s.CIDR == cidr })
	if i < 0 {
		i = len(n.Subnets)
		n.Subnets = append(n.Subnets, Subnet{Subnet: network.Subnet{CIDR: cidr}, Space: network.DefaultSpace})
	}
	return &n.Subnets[i]
}

// dropUnwanted removes the subnets that neither the provider nor a space of the operator's has.
func (n *Networks) dropUnwanted() {
	n.Subnets = slices.DeleteFunc(n.Subnets, func(s Subnet) bool { return s.ProviderID == "" && s.Space == network.DefaultSpace })
}

// ImportSubnets makes the model's subnets match all those that its provider has.
// Each stays in its space, even one that the provider no longer has.
func (m *ModelState) ImportSubnets(ctx context.Context, found []network.Subnet) error {
	err := m.editNetworks(ctx, func(_ modelTxn, networks *Networks) error {
		for i, subnet := range networks.Subnets {
			networks.Subnets[i].Subnet = network.Subnet{CIDR: subnet.CIDR}
		}
		for _, subnet := range found {
			if !subnet.CIDR.IsValid() || subnet.ProviderID == "" {
				return refuse(errors.NotValid, "a provider's subnet needs a CIDR and an id")
			}
			subnet.CIDR = subnet.CIDR.Masked()
			networks.subnet(subnet.CIDR).Subnet = subnet
		}
		networks.dropUnwanted()
		return nil
	})
	return errors.Annotate(err, "cannot import subnets")
}

// AddSpace adds a space, with subnets that are in the default space or new to the model.
func (m *ModelState) AddSpace(ctx context.Context, name string, cidrs []netip.Prefix) error {
	err := m.editNetworks(ctx, func(t modelTxn, networks *Networks) error {
		switch {
		case !names.IsValidSpace(name) || len(name) > maxNameLength:
			return refuse(errors.NotValid, "a space's name has at most %d lowercase letters, digits and hyphens", maxNameLength)
		case networks.checkSpaces(name) == nil:
			return refuse(errors.AlreadyExists, "it already exists")
		case len(cidrs) > maxNetworks:
			return refuse(errors.QuotaLimitExceeded, "a model may have at most %d subnets", maxNetworks)
		}
		networks.Spaces = append(networks.Spaces, Space{ID: t.reserve("space", 1) + 1, Name: name})
		for _, cidr := range cidrs {
			subnet := networks.subnet(cidr)
			if subnet.Space != network.DefaultSpace && subnet.Space != name {
				return refuse(errors.AlreadyExists, "subnet %s is in space %q\nRemove that space first.", cidr, subnet.Space)
			}
			subnet.Space = name
		}
		return nil
	})
	return errors.Annotatef(err, "cannot add space %q", name)
}

// RemoveSpace removes a space that no application uses. The provider's subnets
// in it return to the default space.
func (m *ModelState) RemoveSpace(ctx context.Context, name string) error {
	err := m.editNetworks(ctx, func(t modelTxn, networks *Networks) error {
		if name == network.DefaultSpace {
			return refuse(errors.Forbidden, "it is the default space")
		}
		if err := networks.checkSpaces(name); err != nil {
			return err
		}
		if users := t.spaceUsers(name); len(users) > 0 {
			return refuse(errors.Forbidden, "it is used by %s\nChange that with \"grigri bind\" or \"grigri unexpose\".", enumerate("application", users))
		}
		networks.Spaces = slices.DeleteFunc(networks.Spaces, func(s Space) bool { return s.Name == name })
		for i, subnet := range networks.Subnets {
			if subnet.Space == name {
				networks.Subnets[i].Space = network.DefaultSpace
			}
		}
		networks.dropUnwanted()
		return nil
	})
	return errors.Annotatef(err, "cannot remove space %q", name)
}

// spaceUsers names the applications that are bound or exposed to a space.
func (v ModelView) spaceUsers(space string) []string {
	var users []string
	for _, application := range v.Applications() {
		used := slices.Collect(maps.Values(application.Bindings))
		for _, exposure := range application.Exposed {
			used = append(used, exposure.Spaces...)
		}
		if slices.Contains(used, space) {
			users = append(users, application.Name)
		}
	}
	return users
}
