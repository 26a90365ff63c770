package agentapi

import (
	"context"
	"net/netip"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/network"
)

// Ports returns the unit's open ports, and those of the others on its machine.
func (u Uniter) Ports(ctx context.Context) (network.UnitPorts, error) {
	return ask[network.UnitPorts](ctx, u.facade, "Ports", nil)
}

// BindingArgs names one of a charm's endpoints or extra bindings.
type BindingArgs struct {
	Binding string `json:"binding"`
}

// NetworkInfo is the addresses that a unit uses for one binding, the best first.
type NetworkInfo struct {
	// Bind is those that the workload can listen on.
	Bind []cloud.Address `json:"bind,omitempty"`
	// Ingress is those that other units should dial. One may be a name.
	Ingress []string `json:"ingress,omitempty"`
	// Egress is the CIDRs that the unit's own traffic comes from.
	Egress []string `json:"egress,omitempty"`
}

// NetworkInfo returns the unit's addresses for a binding.
func (u Uniter) NetworkInfo(ctx context.Context, binding string) (NetworkInfo, error) {
	return ask[NetworkInfo](ctx, u.facade, "NetworkInfo", BindingArgs{Binding: binding})
}

// Firewaller is the client of the facade through which a model's responsible
// controller decides what each machine lets in.
type Firewaller struct{ facade }

// NewFirewaller returns a client of the Firewaller facade.
func NewFirewaller(caller Caller) Firewaller { return Firewaller{facade{caller, "Firewaller"}} }

// FirewallInputs is everything that a model's firewall follows from. It is
// zero unless the model's machines enforce one.
type FirewallInputs struct {
	Enabled bool `json:"enabled,omitempty"`
	// Addresses has those of all the machines. Some may be names.
	Addresses []string `json:"addresses,omitempty"`
	// Workloads has, by machine, the units of exposed applications that have ports open.
	Workloads map[string][]network.Workload `json:"workloads,omitempty"`
	Spaces    map[string][]netip.Prefix     `json:"spaces,omitempty"`
}

// Watch follows the firewall's inputs.
func (f Firewaller) Watch() Watch[FirewallInputs] { return watch[FirewallInputs](f.facade, "Watch") }

// FirewallRules is what all of a model's machines let in.
type FirewallRules struct {
	Enabled bool         `json:"enabled,omitempty"`
	Peers   []netip.Addr `json:"peers,omitempty"`
	// Ingress is by machine.
	Ingress map[string]network.Ingress `json:"ingress,omitempty"`
}

// SetRules replaces the model's rules.
func (f Firewaller) SetRules(ctx context.Context, rules FirewallRules) error {
	return f.do(ctx, "SetRules", rules)
}

// HostFirewall is the client of the facade that tells a machine what to let in.
type HostFirewall struct{ facade }

// NewHostFirewall returns a client of the HostFirewall facade.
func NewHostFirewall(caller Caller) HostFirewall { return HostFirewall{facade{caller, "HostFirewall"}} }

// Watch follows the machine's rules.
func (f HostFirewall) Watch() Watch[network.Firewall] {
	return watch[network.Firewall](f.facade, "Watch")
}

// SetProblem shows in the machine's status why its rules are not in force. An
// empty message clears it.
func (f HostFirewall) SetProblem(ctx context.Context, message string) error {
	return f.do(ctx, "SetProblem", ProblemArgs{Message: message})
}

// SpaceImporter is the client of the facade that records a provider's subnets.
type SpaceImporter struct{ facade }

// NewSpaceImporter returns a client of the SpaceImporter facade.
func NewSpaceImporter(caller Caller) SpaceImporter {
	return SpaceImporter{facade{caller, "SpaceImporter"}}
}

// ImportArgs has all the subnets that a provider has.
type ImportArgs struct {
	Subnets []network.Subnet `json:"subnets"`
}

// Import makes the model's subnets match the provider's. It is idempotent.
func (i SpaceImporter) Import(ctx context.Context, subnets []network.Subnet) error {
	return i.do(ctx, "Import", ImportArgs{Subnets: subnets})
}
