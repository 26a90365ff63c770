package params

import "github.com/grigri-dev/grigri/core/life"

// ModelStatusResults is the result of ModelManager.ModelStatus.
type ModelStatusResults struct {
	Models []ModelStatus `json:"models"`
}

// ModelStatus counts what a model holds.
type ModelStatus struct {
	ModelTag           string                 `json:"model-tag"`
	OwnerTag           string                 `json:"owner-tag"`
	Life               life.Value             `json:"life"`
	Type               string                 `json:"type"`
	HostedMachineCount int                    `json:"hosted-machine-count"`
	ApplicationCount   int                    `json:"application-count"`
	UnitCount          int                    `json:"unit-count"`
	Applications       []ModelApplicationInfo `json:"applications,omitempty"`
	Machines           []ModelMachineInfo     `json:"machines,omitempty"`
	Error              *Error                 `json:"error,omitempty"`
}

// ModelApplicationInfo names an application.
type ModelApplicationInfo struct {
	Name string `json:"name"`
}

// MachineHardware is what is known of a machine's hardware.
type MachineHardware struct {
	Arch  *string `json:"arch,omitempty"`
	Cores *uint64 `json:"cores,omitempty"`
	// Mem is in MiB.
	Mem *uint64 `json:"mem,omitempty"`
}
