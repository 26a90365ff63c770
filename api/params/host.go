package params

// ModifyUserSSHKeys is the argument of KeyManager.AddKeys and DeleteKeys.
type ModifyUserSSHKeys struct {
	// User has no effect: keys belong to the model.
	User string   `json:"user"`
	Keys []string `json:"ssh-keys"`
}

// ListSSHKeys is the argument of KeyManager.ListKeys. Each entity gets the same answer.
type ListSSHKeys struct {
	Entities Entities `json:"entities"`
	// Full asks for whole keys, and not fingerprints with comments.
	Full bool `json:"mode"`
}

// StringsResult is one item of a bulk method that returns lists of text.
type StringsResult struct {
	Result []string `json:"result,omitempty"`
	Error  *Error   `json:"error,omitempty"`
}

// StringsResults is the outcome of a bulk method that returns lists of text.
type StringsResults struct {
	Results []StringsResult `json:"results"`
}

// SSHAddressResult is one address of a machine.
type SSHAddressResult struct {
	Address string `json:"address,omitempty"`
	Error   *Error `json:"error,omitempty"`
}

// SSHAddressResults is the outcome of SSHClient.PublicAddress and PrivateAddress.
type SSHAddressResults struct {
	Results []SSHAddressResult `json:"results"`
}

// SSHAddressesResult is every address of a machine, the public one first.
type SSHAddressesResult struct {
	Addresses []string `json:"addresses"`
	Error     *Error   `json:"error,omitempty"`
}

// SSHAddressesResults is the outcome of SSHClient.AllAddresses.
type SSHAddressesResults struct {
	Results []SSHAddressesResult `json:"results"`
}

// SSHPublicKeysResult is the host keys of a machine.
type SSHPublicKeysResult struct {
	PublicKeys []string `json:"public-keys,omitempty"`
	Error      *Error   `json:"error,omitempty"`
}

// SSHPublicKeysResults is the outcome of SSHClient.PublicKeys.
type SSHPublicKeysResults struct {
	Results []SSHPublicKeysResult `json:"results"`
}

// SSHProxyResult says whether SSH is to go through the controller.
type SSHProxyResult struct {
	UseProxy bool `json:"use-proxy"`
}

// Disk is a block device of a machine.
type Disk struct {
	// Name is the kernel's, such as sda1.
	Name string `json:"name"`
	// Type is lsblk's, such as disk, part or lvm.
	Type string `json:"type"`
	// Size is in bytes.
	Size       uint64 `json:"size"`
	Serial     string `json:"serial,omitempty"`
	WWN        string `json:"wwn,omitempty"`
	Filesystem string `json:"filesystem,omitempty"`
	Label      string `json:"label,omitempty"`
	UUID       string `json:"uuid,omitempty"`
	MountPoint string `json:"mount-point,omitempty"`
}

// MachineDisks is the outcome of Disks.List, which only Grigri has.
type MachineDisks struct {
	// Machines has every machine of the model, by id.
	Machines map[string][]Disk `json:"machines"`
}
