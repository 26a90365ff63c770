package params

import (
	"time"

	"github.com/grigri-dev/grigri/core/constraints"
)

// AddMachines is the argument of MachineManager.AddMachines.
type AddMachines struct {
	MachineParams []AddMachineParams `json:"params"`
}

// AddMachineParams asks for one machine.
type AddMachineParams struct {
	// Base, if nil, is the model's default.
	Base        *Base             `json:"base,omitempty"`
	Constraints constraints.Value `json:"constraints"`
	Jobs        []string          `json:"jobs"`
	Placement   *Placement        `json:"placement,omitempty"`

	Disks         []StorageConstraints `json:"disks,omitempty"`
	ParentID      string               `json:"parent-id"`
	ContainerType string               `json:"container-type"`
	InstanceID    string               `json:"instance-id"`
	Nonce         string               `json:"nonce"`
	Addresses     []Address            `json:"addresses"`

	// Hardware, with InstanceID, Nonce and Addresses, describes a host that exists.
	Hardware HardwareCharacteristics `json:"hardware-characteristics,omitzero"`
}

// AddMachinesResults is the result of MachineManager.AddMachines.
type AddMachinesResults struct {
	Machines []AddMachinesResult `json:"machines"`
}

// AddMachinesResult has the id of one new machine.
type AddMachinesResult struct {
	Machine string `json:"machine"`
	Error   *Error `json:"error,omitempty"`
}

// DestroyMachinesParams is the argument of MachineManager.DestroyMachineWithParams.
type DestroyMachinesParams struct {
	MachineTags []string `json:"machine-tags"`
	// Force removes the machines' units too.
	Force bool `json:"force,omitempty"`
	// Keep leaves the instances running.
	Keep    bool           `json:"keep,omitempty"`
	MaxWait *time.Duration `json:"max-wait,omitempty"`
	DryRun  bool           `json:"dry-run,omitempty"`
	// DestroyStorage, which Juju lacks, allows the loss of storage that lives on the machines.
	DestroyStorage bool `json:"destroy-storage,omitempty"`
}
