package agentapi

import (
	"context"

	"github.com/grigri-dev/grigri/internal/cloud"
)

// MachineProfile is the LXD profiles of a machine's charms, merged.
type MachineProfile struct {
	// Charms has the URLs of those that contribute, in order.
	Charms  []string      `json:"charms,omitempty"`
	Profile cloud.Profile `json:"profile,omitzero"`
}

// Profile returns what a machine's container should have now.
func (p Provisioner) Profile(ctx context.Context, id string) (MachineProfile, error) {
	return ask[MachineProfile](ctx, p.facade, "Profile", MachineArgs{Machine: id})
}

// ProfiledArgs names the charms whose profiles a machine's container has.
type ProfiledArgs struct {
	Machine string   `json:"machine"`
	Charms  []string `json:"charms,omitempty"`
}

// SetProfiled records that a MachineProfile has been applied.
func (p Provisioner) SetProfiled(ctx context.Context, id string, charms []string) error {
	return p.do(ctx, "SetProfiled", ProfiledArgs{Machine: id, Charms: charms})
}
