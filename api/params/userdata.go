package params

import (
	"time"

	"github.com/grigri-dev/grigri/core/constraints"
)

// ReserveMachine is the argument of UserData.Reserve.
type ReserveMachine struct {
	// Name, if set, makes the request idempotent.
	Name string `json:"name,omitempty"`
	// Reissue replaces the user-data of the machine that has the Name, or else the id Machine.
	Reissue bool   `json:"reissue,omitempty"`
	Machine string `json:"machine,omitempty"`
	// Base, if set, is what the host must run, such as "ubuntu@24.04".
	Base        string            `json:"base,omitempty"`
	Constraints constraints.Value `json:"constraints,omitzero"`
	// Lifetime is how long the user-data can be used for. Zero means a day.
	Lifetime time.Duration `json:"lifetime,omitempty"`
}

// ReservedMachine is the result of UserData.Reserve.
type ReservedMachine struct {
	Machine  string    `json:"machine"`
	UserData string    `json:"user-data"`
	Expires  time.Time `json:"expires"`
	// New says that this request added the machine.
	New bool `json:"new,omitempty"`
	// Joined says that a host has already used the user-data.
	Joined bool `json:"joined,omitempty"`
}

// RetryProvisioningArgs is the argument of MachineManager.RetryProvisioning.
type RetryProvisioningArgs struct {
	// Machines are tags.
	Machines []string `json:"machines,omitempty"`
	// All stands for every machine whose provisioning has failed.
	All bool `json:"all"`
}
