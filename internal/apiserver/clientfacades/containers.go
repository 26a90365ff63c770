package clientfacades

import (
	"fmt"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

// containerPlacement returns a new container's placement as state takes it.
func containerPlacement(kind, host string) (string, error) {
	if !cloud.IsContainerType(kind) {
		return "", refuse(errors.NotValid, "%q is not a type of container: want lxd or kvm", kind)
	}
	if host != "" && !names.IsValidMachine(host) {
		return "", refuse(errors.NotValid, "%q is not a machine id\nUse %s:1 for a container on machine 1, or %[2]s alone for one on a new machine.", host, kind)
	}
	return kind + ":" + host, nil
}

// doomedContainers lists what goes with a machine.
func doomedContainers(v state.ModelView, host string) (doomed []params.DestroyResult) {
	for _, id := range v.ContainerIDs(host) {
		units := each(v.MachineUnits(id), func(unit state.Unit) string { return unit.Name })
		doomed = append(doomed, params.DestroyResult{Info: &params.DestroyInfo{MachineID: id, DestroyedUnits: unitEntities(units)}})
	}
	return doomed
}

func hostOf(id string) string {
	host, _, _ := strings.Cut(id, "/")
	return host
}

// explainContainers says of each container whose next step is its host's to take, if the host is in no state to.
func explainContainers(machines map[string]params.MachineStatus) {
	for id, container := range machines {
		host := machines[hostOf(id)]
		needsHost := container.AgentStatus.Life == life.Dead || container.InstanceID == string(status.Pending)
		if agent := status.Value(host.AgentStatus.Status); host.ID != id && needsHost && (agent == status.Pending || agent == status.Down) {
			container.InstanceStatus.Info = fmt.Sprintf("waiting for its host, machine %s, which is %s", host.ID, agent)
			machines[id] = container
		}
	}
}

// nestContainers moves each container under its host.
func nestContainers(machines map[string]params.MachineStatus) {
	for id, container := range machines {
		if host, ok := machines[hostOf(id)]; ok && host.ID != id {
			host.Containers[id] = container
			delete(machines, id)
		}
	}
}
