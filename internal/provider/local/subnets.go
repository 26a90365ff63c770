package local

import (
	"context"
	"net/netip"

	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/internal/provider"
)

var _ provider.Networker = environ{}

// Subnets implements provider.Networker.
func (environ) Subnets(context.Context) ([]network.Subnet, error) {
	return []network.Subnet{{CIDR: netip.MustParsePrefix("127.0.0.0/8"), ProviderID: "loopback"}}, nil
}
