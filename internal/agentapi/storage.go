package agentapi

import (
	"context"
	"time"
)

// The kinds of storage.
const (
	FilesystemStorage = "filesystem"
	BlockStorage      = "block"
)

// The providers of storage. A machine's provisioner serves all but the last, which is the model's.
const (
	RootfsProvider = "rootfs"
	TmpfsProvider  = "tmpfs"
	LoopProvider   = "loop"
	LXDProvider    = "lxd"
)

// StorageSnapshot is a storage instance as its unit sees it.
type StorageSnapshot struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Serial tells this attachment from earlier ones.
	Serial int `json:"serial"`
	// Location is empty until the storage is on the machine.
	Location string `json:"location,omitempty"`
	// Boot, if set, is the only boot of the machine for which Location holds.
	Boot      string `json:"boot,omitempty"`
	Detaching bool   `json:"detaching,omitempty"`
	Problem   string `json:"problem,omitempty"`
}

// Attachment names one attachment of a storage instance.
type Attachment struct {
	ID     string `json:"id"`
	Serial int    `json:"serial"`
}

// ReleaseStorage says that the charm has finished with storage that is detaching. It is idempotent.
func (u Uniter) ReleaseStorage(ctx context.Context, attachment Attachment) error {
	return u.do(ctx, "ReleaseStorage", attachment)
}

// StorageGoal is what a provisioner is to do with a storage instance.
type StorageGoal string

// The goals.
const (
	// AttachStorage makes the storage if need be, and puts it at its location.
	AttachStorage StorageGoal = "attach"
	// DetachStorage takes it from its location, and keeps its data.
	DetachStorage  StorageGoal = "detach"
	DestroyStorage StorageGoal = "destroy"
)

// StorageTask is a provisioner's work on one storage instance.
type StorageTask struct {
	Attachment
	Goal     StorageGoal `json:"goal"`
	Kind     string      `json:"kind"`
	Provider string      `json:"provider"`
	// Size is in MiB.
	Size uint64 `json:"size"`
	// Location is where the charm wants a filesystem, or empty for the usual place.
	Location string `json:"location,omitempty"`
	ReadOnly bool   `json:"read-only,omitempty"`

	// These are for a cloud's volumes. Source is the cloud's own pool, if one was chosen.
	Source   string `json:"source,omitempty"`
	VolumeID string `json:"volume-id,omitempty"`
	Instance string `json:"instance,omitempty"`
}

// Placed says where a provisioner has put a storage instance.
type Placed struct {
	Path string `json:"path,omitempty"`
	// Boot is as in StorageSnapshot.
	Boot     string `json:"boot,omitempty"`
	VolumeID string `json:"volume-id,omitempty"`
}

// StorageReport is the outcome of a task. That of one which has been overtaken is ignored.
type StorageReport struct {
	Attachment
	Goal StorageGoal `json:"goal"`
	Placed
	Problem string `json:"problem,omitempty"`
	// Retry is when the step will be tried again, if there is a problem.
	Retry time.Time `json:"retry,omitzero"`
}

// StorageProvisioner is the client of the facades through which storage is made and destroyed.
type StorageProvisioner struct{ facade }

// NewMachineStorage returns a client for the storage that lives on the caller's machine.
func NewMachineStorage(caller Caller) StorageProvisioner {
	return StorageProvisioner{facade{caller, "MachineStorage"}}
}

// NewModelStorage returns a client for the model's volumes.
func NewModelStorage(caller Caller) StorageProvisioner {
	return StorageProvisioner{facade{caller, "ModelStorage"}}
}

// Watch follows the tasks.
func (p StorageProvisioner) Watch() Watch[[]StorageTask] {
	return watch[[]StorageTask](p.facade, "Watch")
}

// Report records the outcome of a task.
func (p StorageProvisioner) Report(ctx context.Context, report StorageReport) error {
	return p.do(ctx, "Report", report)
}
