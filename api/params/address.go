package params

// MachineAddresses is the argument of Addresses.Set, which only Grigri has.
// Each address is an IP address or a DNS name. One that is nil stays as it is,
// and one that is empty is withdrawn.
type MachineAddresses struct {
	// Machine is the machine's id.
	Machine string  `json:"machine"`
	Public  *string `json:"public,omitempty"`
	Private *string `json:"private,omitempty"`
}
