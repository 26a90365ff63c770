package params

import "github.com/grigri-dev/grigri/core/life"

// ApplicationExpose is the argument of Application.Expose.
type ApplicationExpose struct {
	ApplicationName string `json:"application"`
	// ExposedEndpoints is by endpoint, with "" for all. None exposes all to everyone.
	ExposedEndpoints map[string]ExposedEndpoint `json:"exposed-endpoints,omitempty"`
}

// ExposedEndpoint says who may reach an endpoint's ports. Empty means everyone.
type ExposedEndpoint struct {
	ExposeToSpaces []string `json:"expose-to-spaces,omitempty"`
	ExposeToCIDRs  []string `json:"expose-to-cidrs,omitempty"`
}

// ApplicationUnexpose is the argument of Application.Unexpose.
type ApplicationUnexpose struct {
	ApplicationName string `json:"application"`
	// ExposedEndpoints is empty for the whole application.
	ExposedEndpoints []string `json:"exposed-endpoints"`
}

// ApplicationMergeBindingsArgs is the argument of Application.MergeBindings.
type ApplicationMergeBindingsArgs struct {
	Args []ApplicationMergeBindings `json:"args"`
}

// ApplicationMergeBindings changes the spaces of some of an application's endpoints.
type ApplicationMergeBindings struct {
	ApplicationTag string `json:"application-tag"`
	// Bindings maps endpoints to spaces, with "" for the application's default.
	Bindings map[string]string `json:"bindings"`
	// Force accepts a space in which one of the application's machines has no address.
	Force bool `json:"force"`
}

// ListSpacesResults is the result of Spaces.ListSpaces.
type ListSpacesResults struct {
	Results []Space `json:"results"`
}

// Space is a named set of subnets.
type Space struct {
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	Subnets []Subnet `json:"subnets"`
}

// Subnet is a range of addresses that a model's machines may have.
type Subnet struct {
	CIDR              string     `json:"cidr"`
	ProviderID        string     `json:"provider-id,omitempty"`
	ProviderNetworkID string     `json:"provider-network-id,omitempty"`
	VLANTag           int        `json:"vlan-tag"`
	Life              life.Value `json:"life"`
	SpaceTag          string     `json:"space-tag"`
	Zones             []string   `json:"zones"`
}

// CreateSpacesParams is the argument of Spaces.CreateSpaces.
type CreateSpacesParams struct {
	Spaces []CreateSpaceParams `json:"spaces"`
}

// CreateSpaceParams describes a new space.
type CreateSpaceParams struct {
	SpaceTag   string   `json:"space-tag"`
	CIDRs      []string `json:"cidrs"`
	ProviderID string   `json:"provider-id,omitempty"`
}

// RemoveSpaceParams is the argument of Spaces.RemoveSpace.
type RemoveSpaceParams struct {
	SpaceParams []RemoveSpaceParam `json:"space-param"`
}

// RemoveSpaceParam names a space to remove.
type RemoveSpaceParam struct {
	Space  Entity `json:"space"`
	Force  bool   `json:"force,omitempty"`
	DryRun bool   `json:"dry-run,omitempty"`
}
