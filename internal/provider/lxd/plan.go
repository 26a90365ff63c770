package lxd

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/cloudconfig"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/lxdclient"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/names"
)

// plan works out a machine's instance. It changes nothing.
func (e *environ) plan(ctx context.Context, args provider.StartParams) (spec lxdclient.NewInstance, _ error) {
	if !names.IsValidMachine(args.MachineID) {
		return spec, errors.NotValidf("machine id %q", args.MachineID)
	}
	server, err := e.client.Server(ctx)
	if err != nil {
		return spec, err
	}
	arch := lxdclient.Arch(server.Architectures[0])
	if wanted := cmp.Or(value(args.Constraints.Arch), arch); wanted != arch {
		return spec, unsupportedf("cannot meet the constraint arch=%s: LXD's host is %s", wanted, arch)
	}
	spec.Name = provider.InstanceID(e.modelUUID, args.MachineID)
	spec.InstanceType = value(args.Constraints.InstanceType)
	if spec.Type, err = virtType(server, args.Constraints); err != nil {
		return spec, err
	}
	if spec.Target, err = e.chooseZone(ctx, server, args); err != nil {
		return spec, err
	}
	if spec.Devices, err = e.rootDisk(ctx, args.Constraints); err != nil {
		return spec, err
	}
	if spec.Config, err = e.instanceConfig(args, spec.Type); err != nil {
		return spec, err
	}
	if spec.Config[isControllerKey] == "true" {
		if spec.Type != lxdclient.Container {
			return spec, unsupportedf(whyContainer + "\nAdd --bootstrap-constraints virt-type=container.")
		}
		spec.Devices[socketDevice] = e.socketProxy()
	}
	if spec.Type == lxdclient.Container {
		if err := overlay(spec.Config, spec.Devices, args.Profile); err != nil {
			return spec, err
		}
	}
	spec.Source, err = e.chooseImage(ctx, args, arch, spec.Type)
	return spec, err
}

func virtType(server lxdclient.Server, cons constraints.Value) (string, error) {
	switch wanted := cmp.Or(value(cons.VirtType), lxdclient.Container); {
	case wanted != lxdclient.Container && wanted != lxdclient.VirtualMachine:
		return "", unsupportedf("cannot meet the constraint virt-type=%s: want container or virtual-machine", wanted)
	case wanted == lxdclient.VirtualMachine && !strings.Contains(server.Driver, "qemu"):
		return "", unsupportedf("cannot meet the constraint virt-type=%s: LXD on %s cannot run virtual machines\nIt needs /dev/kvm and QEMU; \"lxc warning list\" says which is missing.", wanted, server.Name)
	default:
		return wanted, nil
	}
}

// chooseZone returns the cluster member that placement or constraints ask for,
// or "" to let LXD choose. A daemon that is not in a cluster is a zone by itself.
func (e *environ) chooseZone(ctx context.Context, server lxdclient.Server, args provider.StartParams) (string, error) {
	wanted := value(args.Constraints.Zones)
	if args.Placement != "" {
		zone := strings.TrimPrefix(args.Placement, "zone=")
		if strings.Contains(zone, "=") {
			return "", unsupportedf("cannot place a machine at %q: want zone=NAME", args.Placement)
		}
		wanted = []string{zone}
	}
	if len(wanted) == 0 {
		return "", nil
	}
	zones := []string{server.Name}
	if server.Clustered {
		var err error
		if zones, err = e.client.OnlineMembers(ctx); err != nil {
			return "", err
		}
	}
	usable := slices.DeleteFunc(slices.Clone(wanted), func(zone string) bool { return !slices.Contains(zones, zone) })
	if len(usable) == 0 {
		return "", unsupportedf("cannot place a machine in zone %s: LXD has %s", strings.Join(wanted, " or "), strings.Join(zones, ", "))
	} else if !server.Clustered {
		return "", nil
	}
	// Machines take the zones in turn.
	number, _ := strconv.Atoi(args.MachineID)
	return usable[number%len(usable)], nil
}

// defaultDevices returns the devices that every instance gets, if they are enough for a machine.
func defaultDevices(ctx context.Context, client *lxdclient.Client) (lxdclient.Devices, error) {
	profile, err := client.Profile(ctx, "default")
	switch hasRoot, hasNIC := profile.Devices.RootDisk() != "", profile.Devices.FirstNIC() != ""; {
	case err != nil:
		return nil, err
	case !hasRoot && !hasNIC:
		return nil, unsupportedf("LXD is not set up: its default profile has no root disk and no network\nRun \"lxd init --auto\".")
	case !hasRoot:
		return nil, unsupportedf("LXD's default profile has no root disk\nAdd one with \"lxc profile device add default root disk path=/ pool=POOL\".")
	case !hasNIC:
		return nil, unsupportedf("LXD's default profile has no network\nAdd one with \"lxc network create lxdbr0\" and \"lxc profile device add default eth0 nic network=lxdbr0 name=eth0\".")
	}
	return profile.Devices, nil
}

// rootDisk overrides the profile's root disk, if the constraints call for that.
func (e *environ) rootDisk(ctx context.Context, cons constraints.Value) (lxdclient.Devices, error) {
	defaults, err := defaultDevices(ctx, e.client)
	if err != nil {
		return nil, err
	}
	name := defaults.RootDisk()
	disk := maps.Clone(defaults[name])
	if size := value(cons.RootDisk); size > 0 {
		disk["size"] = fmt.Sprintf("%dMiB", size)
	}
	disk["pool"] = cmp.Or(value(cons.RootDiskSource), disk["pool"])
	if maps.Equal(disk, defaults[name]) {
		return lxdclient.Devices{}, nil
	}
	return lxdclient.Devices{name: disk}, nil
}

func (e *environ) instanceConfig(args provider.StartParams, instanceType string) (map[string]string, error) {
	icfg := *args.InstanceConfig
	if e.namedImage(args) != "" {
		// The installer would refuse a system other than the machine's base.
		icfg.Series = ""
	}
	userData, err := cloudconfig.CloudConfig(&icfg)
	if err != nil {
		return nil, errors.Trace(err)
	}
	config := make(map[string]string)
	for tag, value := range icfg.Tags {
		if slices.Contains([]string{"user-data", "vendor-data", "meta-data", "network-config"}, tag) || strings.HasPrefix(tag, "grigri-") {
			return nil, unsupportedf("cannot tag an instance with %q, which has a meaning of its own in LXD\nTake it out of the model's resource-tags.", tag)
		}
		config[tagPrefix+tag] = value
	}
	maps.Copy(config, map[string]string{
		controllerKey:    e.controllerUUID,
		modelKey:         e.modelUUID,
		machineKey:       args.MachineID,
		nonceKey:         icfg.MachineNonce,
		"boot.autostart": "true",
		// Images of every age read this key. Only newer ones read cloud-init.user-data.
		"user.user-data": string(userData),
	})
	if instanceType == lxdclient.Container {
		// Snaps, recent systemd and the machine's own containers all need it.
		config["security.nesting"] = "true"
	}
	if cores := value(args.Constraints.CPUCores); cores > 0 {
		config["limits.cpu"] = fmt.Sprint(cores)
	}
	if mem := value(args.Constraints.Mem); mem > 0 {
		config["limits.memory"] = fmt.Sprintf("%dMiB", mem)
	}
	return config, nil
}

// value reads a constraint, for which unset and empty mean the same here.
func value[T any](constraint *T) (v T) {
	if constraint != nil {
		return *constraint
	}
	return v
}

func unsupportedf(format string, args ...any) error {
	return errors.NewNotSupported(nil, fmt.Sprintf(format, args...))
}
