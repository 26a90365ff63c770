package network

import (
	"fmt"
	"net/netip"

	"github.com/juju/errors"
)

// DefaultSpace holds every subnet that has not been put in another space.
const DefaultSpace = "alpha"

// Subnet is a range of addresses that a model's machines may have.
type Subnet struct {
	CIDR netip.Prefix `json:"cidr"`
	// ProviderID and ProviderNetwork are empty unless the provider reported the subnet.
	ProviderID      string   `json:"provider-id,omitempty"`
	ProviderNetwork string   `json:"provider-network,omitempty"`
	Zones           []string `json:"zones,omitempty"`
}

// ParseCIDR reads such as "10.0.0.0/24". It refuses "10.0.0.5/24", which may
// mean a network or one host.
func ParseCIDR(text string) (netip.Prefix, error) {
	cidr, err := netip.ParsePrefix(text)
	switch {
	case err != nil || cidr.Addr().Is4In6():
		return netip.Prefix{}, errors.NewNotValid(nil, fmt.Sprintf("%q is not a CIDR such as 10.0.0.0/24 or 10.0.0.5/32", text))
	case cidr != cidr.Masked():
		return netip.Prefix{}, errors.NewNotValid(nil, fmt.Sprintf("%q is ambiguous: write %s for the network, or %s for the host",
			text, cidr.Masked(), HostCIDR(cidr.Addr())))
	}
	return cidr, nil
}

// HostCIDR returns the CIDR that holds ip alone.
func HostCIDR(ip netip.Addr) netip.Prefix { return netip.PrefixFrom(ip, ip.BitLen()) }
