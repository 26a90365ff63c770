package agentapi

import (
	"context"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/status"
)

// Machiner is the client of the facade through which a machine agent keeps its
// own machine's record.
type Machiner struct{ facade }

// NewMachiner returns a client of the Machiner facade.
func NewMachiner(caller Caller) Machiner { return Machiner{facade{caller, "Machiner"}} }

// MachineSnapshot is what decides a machiner's next step.
type MachineSnapshot struct {
	// Controller says that a Dying machine is still a member of the store.
	Controller bool `json:"controller,omitempty"`
	// Life is Dead also once the machine has been removed.
	Life life.Value `json:"life"`
	// Units and Containers list what keeps a Dying machine from becoming Dead.
	Units      []string `json:"units,omitempty"`
	Containers []string `json:"containers,omitempty"`
	// Storage lists what a Dying machine has yet to detach or destroy.
	Storage []string `json:"storage,omitempty"`
}

// Watch follows the machine's snapshot.
func (m Machiner) Watch() Watch[MachineSnapshot] { return watch[MachineSnapshot](m.facade, "Watch") }

// Host is what a machine agent sees of its host.
type Host struct {
	Hostname  string          `json:"hostname"`
	Addresses []cloud.Address `json:"addresses,omitempty"`
}

// Started records the host and sets the machine's status to started.
func (m Machiner) Started(ctx context.Context, host Host) error { return m.do(ctx, "Started", host) }

// SetStatus sets the machine agent's status.
func (m Machiner) SetStatus(ctx context.Context, info status.Info) error {
	return m.do(ctx, "SetStatus", info)
}

// EnsureDead makes the Dying machine Dead. It fails while the machine has units or containers.
func (m Machiner) EnsureDead(ctx context.Context) error { return m.do(ctx, "EnsureDead", nil) }

// Deployer is the client of the facade through which a machine agent manages
// the agents of the units assigned to it.
type Deployer struct{ facade }

// NewDeployer returns a client of the Deployer facade.
func NewDeployer(caller Caller) Deployer { return Deployer{facade{caller, "Deployer"}} }

// WatchUnits follows the life of each unit on the machine, by name.
func (d Deployer) WatchUnits() Watch[map[string]life.Value] {
	return watch[map[string]life.Value](d.facade, "WatchUnits")
}

// UnitPasswordArgs carries a unit agent's first password.
type UnitPasswordArgs struct {
	Unit     string `json:"unit"`
	Password string `json:"password"`
}

// SetPassword sets the password with which a unit's agent first logs in.
func (d Deployer) SetPassword(ctx context.Context, unit, password string) error {
	return d.do(ctx, "SetPassword", UnitPasswordArgs{Unit: unit, Password: password})
}

// RemoveUnitArgs names a unit whose agent is gone from the machine.
type RemoveUnitArgs struct {
	Unit string `json:"unit"`
}

// Remove deletes the record of a Dead unit. It is idempotent.
func (d Deployer) Remove(ctx context.Context, unit string) error {
	return d.do(ctx, "Remove", RemoveUnitArgs{Unit: unit})
}
