package containers

import (
	"context"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/atomicfile"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/lxdclient"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/provider/lxd"
)

// environ is the lxd provider, for a daemon that may have yet to be installed.
type environ struct {
	host                      host
	kind                      string
	controllerUUID, modelUUID string
	settings                  func(context.Context) (config.Model, error)
}

func (e environ) open(client *lxdclient.Client, settings config.Model) lxd.Environ {
	return lxd.NewHostEnviron(client, provider.Spec{ControllerUUID: e.controllerUUID, ModelUUID: e.modelUUID, Config: settings})
}

// claims has an empty file for each instance that may exist. The uninstaller reads it.
func (e environ) claims() string { return filepath.Join(e.host.paths.DataDir, "containers") }

func (e environ) claim(id string) error {
	if err := os.MkdirAll(e.claims(), 0o700); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(atomicfile.Write(filepath.Join(e.claims(), id), nil, 0o600))
}

func (e environ) disown(id string) error {
	if err := os.Remove(filepath.Join(e.claims(), id)); !errors.Is(err, fs.ErrNotExist) {
		return errors.Trace(err)
	}
	return nil
}

// StartInstance sets up LXD first, if need be.
func (e environ) StartInstance(ctx context.Context, args provider.StartParams) (cloud.Instance, error) {
	if obstacle := e.host.obstacle(e.kind); obstacle != "" {
		return cloud.Instance{}, errors.NewNotSupported(nil, "its host "+obstacle)
	}
	settings, err := e.settings(ctx)
	if err != nil {
		return cloud.Instance{}, errors.Trace(err)
	}
	client, err := e.host.readyLXD(ctx, settings, args.Progress)
	if err != nil {
		return cloud.Instance{}, errors.Trace(err)
	}
	if e.kind == cloud.KVM {
		args.Constraints.VirtType = new(lxdclient.VirtualMachine)
	}
	// The host is wherever it is.
	args.Constraints.Zones = nil
	if err := e.claim(provider.InstanceID(e.modelUUID, args.MachineID)); err != nil {
		return cloud.Instance{}, errors.Trace(err)
	}
	instance, err := e.open(client, settings).StartInstance(ctx, args)
	if err != nil {
		return cloud.Instance{}, errors.Trace(err)
	}
	own, err := net.InterfaceAddrs()
	instance.HostAddresses = facing(instance.Addresses, own)
	return instance, errors.Annotate(err, "cannot list the host's addresses")
}

// Instances needs no LXD until an instance has been claimed.
func (e environ) Instances(ctx context.Context) ([]cloud.Instance, error) {
	if claimed, err := os.ReadDir(e.claims()); errors.Is(err, fs.ErrNotExist) || err == nil && len(claimed) == 0 {
		return nil, nil
	}
	client, err := e.host.findLXD()
	if err != nil {
		return nil, errors.Trace(err)
	}
	instances, err := e.open(client, config.Model{}).Instances(ctx)
	if err != nil {
		return nil, errors.Trace(err)
	}
	own, err := net.InterfaceAddrs()
	for i := range instances {
		instances[i].HostAddresses = facing(instances[i].Addresses, own)
	}
	return instances, errors.Annotate(err, "cannot list the host's addresses")
}

// facing picks the host's addresses that share a subnet with a container. Those
// of a bridge are not the machine's in status, yet the container's firewall must know them.
func facing(guest []cloud.Address, own []net.Addr) (found []netip.Addr) {
	for _, address := range own {
		subnet, err := netip.ParsePrefix(address.String())
		if err == nil && slices.ContainsFunc(guest, func(a cloud.Address) bool {
			ip, _ := netip.ParseAddr(a.Value)
			return subnet.Contains(ip)
		}) {
			found = append(found, subnet.Addr())
		}
	}
	return found
}

// StopInstance needs no LXD for an instance that was never claimed.
func (e environ) StopInstance(ctx context.Context, id string) error {
	if _, err := os.Stat(filepath.Join(e.claims(), id)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	client, err := e.host.findLXD()
	if err != nil {
		return errors.Trace(err)
	}
	if err := e.open(client, config.Model{}).StopInstance(ctx, id); err != nil {
		return errors.Trace(err)
	}
	return e.disown(id)
}

// SetProfile implements provider.Profiler.
func (e environ) SetProfile(ctx context.Context, id string, profile cloud.Profile) error {
	client, err := e.host.findLXD()
	if err != nil {
		return errors.Trace(err)
	}
	return e.open(client, config.Model{}).SetProfile(ctx, id, profile)
}
