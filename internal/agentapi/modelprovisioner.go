package agentapi

import (
	"context"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/status"
)

// Provisioner is the client of the facade that keeps machines and instances in
// step. Its writes apply only while the caller holds the model's Singular lease.
type Provisioner struct{ facade }

// NewProvisioner returns a client of the Provisioner facade.
func NewProvisioner(caller Caller) Provisioner { return Provisioner{facade{caller, "Provisioner"}} }

// MachineTask is what the provisioner has to do for a machine.
type MachineTask struct {
	// Remove asks for the machine's instance to be destroyed, rather than started.
	Remove bool `json:"remove,omitempty"`
	// Keep, with Remove, leaves the instance as it is.
	Keep bool `json:"keep,omitempty"`
	// InstanceID is the recorded instance, if there is one.
	InstanceID string `json:"instance-id,omitempty"`
	// Reprofile, if set, asks instead for the instance's LXD profiles to be brought
	// up to date. It differs for each change.
	Reprofile string `json:"reprofile,omitempty"`
	// Retries counts the operator's requests to start again, on a new instance.
	Retries int `json:"retries,omitempty"`
}

// WatchTasks follows the machines that need work, by id.
func (p Provisioner) WatchTasks() Watch[map[string]MachineTask] {
	return watch[map[string]MachineTask](p.facade, "WatchTasks")
}

// MachineArgs names a machine.
type MachineArgs struct {
	Machine string `json:"machine"`
}

// PrepareArgs carries what a machine's agent will first log in with.
type PrepareArgs struct {
	Machine  string `json:"machine"`
	Password string `json:"password"`
	Nonce    string `json:"nonce"`
}

// Prepare stores the credentials of an instance that is about to be started,
// which shuts out the agent of any earlier attempt.
func (p Provisioner) Prepare(ctx context.Context, args PrepareArgs) (ProvisioningInfo, error) {
	return ask[ProvisioningInfo](ctx, p.facade, "Prepare", args)
}

// Confirm fails if the caller's writes would be refused, and so it must leave the cloud alone.
func (p Provisioner) Confirm(ctx context.Context) error { return p.do(ctx, "Confirm", nil) }

// SetInstance records the instance of the machine that it names.
func (p Provisioner) SetInstance(ctx context.Context, instance cloud.Instance) error {
	return p.do(ctx, "SetInstance", instance)
}

// InstanceStatusArgs carries the status of a machine's instance.
type InstanceStatusArgs struct {
	Machine string      `json:"machine"`
	Status  status.Info `json:"status"`
}

// SetInstanceStatus says how the work on a machine is going.
func (p Provisioner) SetInstanceStatus(ctx context.Context, id string, info status.Info) error {
	return p.do(ctx, "SetInstanceStatus", InstanceStatusArgs{Machine: id, Status: info})
}

// EnsureDead makes a Dying machine Dead, for one that has no agent to do so.
func (p Provisioner) EnsureDead(ctx context.Context, id string) error {
	return p.do(ctx, "EnsureDead", MachineArgs{Machine: id})
}

// MarkForRemoval records that a Dead machine's instance is gone.
func (p Provisioner) MarkForRemoval(ctx context.Context, id string) error {
	return p.do(ctx, "MarkForRemoval", MachineArgs{Machine: id})
}
