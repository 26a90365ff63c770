package agentapi

import (
	"context"

	"github.com/grigri-dev/grigri/core/proxy"
)

// HostKeeper is the client of the facade for the workers that look after a
// machine's operating system.
type HostKeeper struct{ facade }

// NewHostKeeper returns a client of the HostKeeper facade.
func NewHostKeeper(caller Caller) HostKeeper { return HostKeeper{facade{caller, "HostKeeper"}} }

// Reboot is a unit's request that its machine restart. The zero Reboot is none.
type Reboot struct {
	// Boot is the boot that is to end. Once the machine has another, the request is met.
	Boot string `json:"boot,omitempty"`
	// Unit is filled in by the controller.
	Unit string `json:"unit,omitempty"`
}

// RequestReboot asks at once what a Commit can ask with its RebootFrom.
func (u Uniter) RequestReboot(ctx context.Context, boot string) error {
	return u.do(ctx, "RequestReboot", Reboot{Boot: boot})
}

// WatchReboot follows the request that the machine restart.
func (h HostKeeper) WatchReboot() Watch[Reboot] { return watch[Reboot](h.facade, "WatchReboot") }

// ClearReboot drops a request that has been met, unless another has replaced it.
func (h HostKeeper) ClearReboot(ctx context.Context, met Reboot) error {
	return h.do(ctx, "ClearReboot", met)
}

// Proxies is a model's proxy settings.
type Proxies struct {
	General proxy.Settings `json:"general"`
	Apt     proxy.Settings `json:"apt"`
	// Environment has the variables that hooks get.
	Environment map[string]string `json:"environment"`
}

// WatchProxies follows the model's proxy settings. Units may call it too.
func (h HostKeeper) WatchProxies() Watch[Proxies] { return watch[Proxies](h.facade, "WatchProxies") }

// WatchAuthorizedKeys follows the model's SSH keys and the controller's, one on each line.
func (h HostKeeper) WatchAuthorizedKeys() Watch[string] {
	return watch[string](h.facade, "WatchAuthorizedKeys")
}

// HostKeys carries the public keys of a machine's SSH server.
type HostKeys struct {
	Keys []string `json:"keys"`
}

// SetHostKeys replaces the machine's host keys.
func (h HostKeeper) SetHostKeys(ctx context.Context, keys []string) error {
	return h.do(ctx, "SetHostKeys", HostKeys{Keys: keys})
}

// BlockDevice is a disk, or a part of one.
type BlockDevice struct {
	// Name is the kernel's, such as sda1.
	Name string `json:"name"`
	// Type is lsblk's, such as disk, part or lvm.
	Type string `json:"type"`
	// Size is in bytes.
	Size       uint64 `json:"size"`
	Serial     string `json:"serial,omitempty"`
	WWN        string `json:"wwn,omitempty"`
	Filesystem string `json:"fstype,omitempty"`
	Label      string `json:"label,omitempty"`
	UUID       string `json:"uuid,omitempty"`
	MountPoint string `json:"mountpoint,omitempty"`
}

// BlockDevices carries all of a machine's block devices.
type BlockDevices struct {
	Devices []BlockDevice `json:"devices"`
}

// SetBlockDevices replaces the machine's block devices.
func (h HostKeeper) SetBlockDevices(ctx context.Context, devices []BlockDevice) error {
	return h.do(ctx, "SetBlockDevices", BlockDevices{Devices: devices})
}
