package lxd

import (
	"context"
	"net/netip"

	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/internal/provider"
)

var _ provider.Networker = (*environ)(nil)

// Subnets implements provider.Networker. LXD knows the addresses only of the networks that it manages.
func (e *environ) Subnets(ctx context.Context) ([]network.Subnet, error) {
	networks, err := e.client.Networks(ctx)
	var subnets []network.Subnet
	for _, n := range networks {
		for _, key := range []string{"ipv4.address", "ipv6.address"} {
			if gateway, err := netip.ParsePrefix(n.Config[key]); err == nil {
				cidr := gateway.Masked()
				subnets = append(subnets, network.Subnet{CIDR: cidr, ProviderID: "subnet-" + n.Name + "-" + cidr.String(), ProviderNetwork: "net-" + n.Name})
			}
		}
	}
	return subnets, err
}
