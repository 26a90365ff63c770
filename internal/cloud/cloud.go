// Package cloud holds the facts about clouds and instances that providers
// report, the store keeps and the API carries.
package cloud

import "net/netip"

// Cloud says how to reach a provider. It is stored with the controller.
type Cloud struct {
	// Name is what the operator typed, such as "local".
	Name string `json:"name"`
	// Type selects the provider.
	Type   string `json:"type"`
	Region string `json:"region,omitempty"`
	// Endpoint and Attributes mean what the provider says they mean.
	Endpoint   string            `json:"endpoint,omitempty"`
	Attributes map[string]string `json:"attributes,omitempty"`
}

// Instance is a machine as its provider sees it.
type Instance struct {
	ID        string    `json:"id"`
	MachineID string    `json:"machine-id"`
	Addresses []Address `json:"addresses,omitempty"`
	// HostAddresses are those from which a container's host speaks to it.
	HostAddresses []netip.Addr `json:"host-addresses,omitempty"`
	// Base is the operating system that the instance really runs.
	Base string `json:"base,omitempty"`
	// Hardware is such as "arch=amd64 cores=2 mem=4096M".
	Hardware string `json:"hardware,omitempty"`
	// Halted is empty if the instance is running, and otherwise such as "stopped".
	Halted string `json:"halted,omitempty"`
}

// Address is an IP address or host name of an instance.
type Address struct {
	Value string `json:"value"`
	// Scope is "public", "local-cloud" or "local-machine".
	Scope string `json:"scope"`
	// Interface, MAC and CIDR are known only for an address that the machine's agent found.
	Interface string `json:"interface,omitempty"`
	MAC       string `json:"mac,omitempty"`
	CIDR      string `json:"cidr,omitempty"`
}

// AddressType returns "ipv4", "ipv6" or "hostname".
func AddressType(address string) string {
	switch ip, err := netip.ParseAddr(address); {
	case err != nil:
		return "hostname"
	case ip.Is4():
		return "ipv4"
	default:
		return "ipv6"
	}
}
