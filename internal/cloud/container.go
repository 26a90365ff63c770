package cloud

// The types of container. Both are instances of the LXD on their host.
const (
	LXD = "lxd"
	// KVM is a virtual machine.
	KVM = "kvm"
)

// IsContainerType reports whether word is LXD or KVM.
func IsContainerType(word string) bool { return word == LXD || word == KVM }
