package agentapi

import (
	"context"

	"github.com/grigri-dev/grigri/internal/cloud"
)

// PolledMachine is a machine whose instance is to be kept track of.
type PolledMachine struct {
	InstanceID string `json:"instance-id"`
	// AgentAddresses is watched because a change in it calls for a poll.
	AgentAddresses []cloud.Address `json:"agent-addresses,omitempty"`
}

// WatchInstances follows the machines to poll, by id.
func (p Provisioner) WatchInstances() Watch[map[string]PolledMachine] {
	return watch[map[string]PolledMachine](p.facade, "WatchInstances")
}

// Sighting is what a provider says of a machine's instance.
type Sighting struct {
	cloud.Instance
	// Missing means that the provider does not list it.
	Missing bool `json:"missing,omitempty"`
}

// SightingsArgs carries the outcome of one poll.
type SightingsArgs struct {
	Sightings []Sighting `json:"sightings"`
}

// RecordSightings updates machines' addresses and their instances' status, and
// reports whether no change is expected soon.
func (p Provisioner) RecordSightings(ctx context.Context, sightings []Sighting) (settled bool, _ error) {
	return ask[bool](ctx, p.facade, "RecordSightings", SightingsArgs{Sightings: sightings})
}
