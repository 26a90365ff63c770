package params

// UnitNames is the argument of Hooks.Pause and Hooks.Resume.
type UnitNames struct {
	Units []string `json:"units"`
}

// TransferLeadershipArgs is the argument of Leaders.Transfer.
type TransferLeadershipArgs struct {
	Application string `json:"application"`
	// Unit is to lead. If it is empty the controller chooses.
	Unit string `json:"unit,omitempty"`
}

// LeadershipTransfer is a transfer that has begun.
type LeadershipTransfer struct {
	Unit string `json:"unit"`
	// Seconds is how long it has to finish before it is called off.
	Seconds int `json:"seconds"`
}

// SetMinUnitsArgs is the argument of MinUnits.Set.
type SetMinUnitsArgs struct {
	Application string `json:"application"`
	// MinUnits is zero for no minimum.
	MinUnits int `json:"min-units"`
}

// AgentStanding is the result of AgentCredentials.Describe.
type AgentStanding struct {
	// Machine is the id of the one that runs the agent.
	Machine    string `json:"machine"`
	InstanceID string `json:"instance-id"`
	// Provider is the type of the cloud that started that machine. It is empty for an enrolled host or a container.
	Provider string `json:"provider,omitempty"`
	// Settled says that the agent is connected, with a password of its own choosing.
	Settled bool `json:"settled,omitempty"`
}

// ReissueArgs is the argument of AgentCredentials.Reissue.
type ReissueArgs struct {
	Tag string `json:"tag"`
	// Password and Nonce are for a machine, and are the caller's to deliver.
	Password string `json:"password,omitempty"`
	Nonce    string `json:"nonce,omitempty"`
}
