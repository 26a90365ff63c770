package params

// HardwareCharacteristics describes a host that is being enrolled. Mem is in MiB.
type HardwareCharacteristics struct {
	Arch     *string `json:"arch,omitempty"`
	Mem      *uint64 `json:"mem,omitempty"`
	CPUCores *uint64 `json:"cpu-cores,omitempty"`
}

// ProvisioningScriptParams is the argument of MachineManager.ProvisioningScript.
type ProvisioningScriptParams struct {
	MachineID string `json:"machine-id"`
	Nonce     string `json:"nonce"`
	// DataDir is where the agent keeps its files. It must be empty or the usual directory.
	DataDir string `json:"data-dir"`
	// DisablePackageCommands leaves the host's packages as they are, whatever the model's config.
	DisablePackageCommands bool `json:"disable-package-commands"`
}

// ProvisioningScriptResult has a script that installs a machine's agent, when run as root.
type ProvisioningScriptResult struct {
	Script string `json:"script"`
}
