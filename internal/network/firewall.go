package network

import (
	"maps"
	"net/netip"
	"slices"
)

// AllEndpoints stands, in an application's exposure and bindings, for each
// endpoint that has no entry of its own.
const AllEndpoints = ""

// Exposure says who may reach the ports of an endpoint.
type Exposure struct {
	CIDRs  []netip.Prefix `json:"cidrs,omitempty"`
	Spaces []string       `json:"spaces,omitempty"`
}

// Everywhere returns the CIDRs that hold every address.
func Everywhere() []netip.Prefix {
	return []netip.Prefix{netip.PrefixFrom(netip.IPv4Unspecified(), 0), netip.PrefixFrom(netip.IPv6Unspecified(), 0)}
}

// Ingress maps the ranges that are open to the outside to who may reach them.
type Ingress map[PortRange][]netip.Prefix

// With returns the ingress with ports open to sources as well.
func (in Ingress) With(ports PortRange, sources ...netip.Prefix) Ingress {
	with := make(Ingress, len(in)+1)
	maps.Copy(with, in)
	with.allow(ports, sources)
	return with
}

func (in Ingress) allow(ports PortRange, sources []netip.Prefix) {
	if len(sources) > 0 {
		in[ports] = slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(in[ports], sources)), netip.Prefix.Compare))
	}
}

// Workload is a unit's open ports, with its application's exposure by endpoint.
type Workload struct {
	Ports   Ports               `json:"ports"`
	Exposed map[string]Exposure `json:"exposed"`
}

// IngressFor returns the ports that are both open and exposed. Spaces has the
// subnets of each space.
func IngressFor(workloads []Workload, spaces map[string][]netip.Prefix) Ingress {
	in := Ingress{}
	for _, workload := range workloads {
		for ports, endpoints := range workload.Ports {
			if len(endpoints) == 0 {
				endpoints = slices.Collect(maps.Keys(workload.Exposed))
			}
			for _, endpoint := range endpoints {
				exposure, own := workload.Exposed[endpoint]
				if !own {
					exposure = workload.Exposed[AllEndpoints]
				}
				in.allow(ports, exposure.CIDRs)
				for _, space := range exposure.Spaces {
					in.allow(ports, spaces[space])
				}
			}
		}
	}
	return in
}

// Firewall is what a machine lets in.
type Firewall struct {
	// Enabled is false if the machine filters nothing.
	Enabled bool `json:"enabled,omitempty"`
	// Peers has the addresses of the model's machines, which may reach any port.
	Peers   []netip.Addr `json:"peers,omitempty"`
	Ingress Ingress      `json:"ingress,omitempty"`
}
