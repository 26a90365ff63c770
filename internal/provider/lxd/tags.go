package lxd

import (
	"slices"
	"strings"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/lxdclient"
	"github.com/grigri-dev/grigri/internal/provider"
)

// The keys of an instance's config that the provider reads back.
const (
	tagPrefix       = "user."
	controllerKey   = tagPrefix + "juju-controller-uuid"
	modelKey        = tagPrefix + "juju-model-uuid"
	isControllerKey = tagPrefix + "juju-is-controller"
	machineKey      = tagPrefix + "grigri-machine"
	nonceKey        = tagPrefix + "grigri-nonce"
	// baseKey is set last, so an instance without it had its start cut short.
	baseKey = tagPrefix + "grigri-base"
)

func ofController(i lxdclient.Instance, controllerUUID string) bool {
	return i.Config[controllerKey] == controllerUUID && i.Name == provider.InstanceID(i.Config[modelKey], i.Config[machineKey])
}

func isController(i lxdclient.Instance) bool { return i.Config[isControllerKey] == "true" }

func isComplete(i lxdclient.Instance) bool { return i.Config[baseKey] != "" }

func describe(i lxdclient.Instance, addresses []string) cloud.Instance {
	described := cloud.Instance{ID: i.Name, MachineID: i.Config[machineKey], Base: i.Config[baseKey], Hardware: hardware(i)}
	for _, address := range addresses {
		described.Addresses = append(described.Addresses, cloud.Address{Value: address, Scope: "local-cloud"})
	}
	return described
}

// hardware gives the limits that constraints set. With none, a container has all of its host.
func hardware(i lxdclient.Instance) string {
	words := []string{"arch=" + lxdclient.Arch(i.Architecture)}
	if cores := i.ExpandedConfig["limits.cpu"]; cores != "" && !strings.ContainsAny(cores, ",-") {
		words = append(words, "cores="+cores)
	}
	if mem, ok := strings.CutSuffix(i.ExpandedConfig["limits.memory"], "MiB"); ok {
		words = append(words, "mem="+mem+"M")
	}
	if disk, ok := strings.CutSuffix(i.ExpandedDevices[i.ExpandedDevices.RootDisk()]["size"], "MiB"); ok {
		words = append(words, "root-disk="+disk+"M")
	}
	if !slices.Contains([]string{"", "none"}, i.Location) {
		words = append(words, "availability-zone="+i.Location)
	}
	return strings.Join(append(words, "virt-type="+i.Type), " ")
}
