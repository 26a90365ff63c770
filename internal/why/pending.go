package why

import (
	"cmp"
	"strings"
	"time"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/status"
)

// pendingMachines explains machines that have no agent yet, and instances that
// the cloud will not start, change or stop.
func pendingMachines(f *findings) {
	for _, machine := range f.Machines {
		entity, agent, instance := machineEntity(machine.ID), machine.Status.Agent, machine.Status.Instance
		pending := machine.Life == life.Alive && agent.Status == status.Pending
		retrying := instance.Data[status.KeyNextRetry] != ""
		switch {
		case retrying || pending && instance.Status != status.Pending && instance.Status != status.Allocating && instance.Status != status.Running:
			f.root(entity, f.failedInstance(machine, pending))
		case pending:
			starter := modelEngine()
			if machine.Host() != "" {
				starter = machineEntity(machine.Host())
			}
			step, since := instance.Message, instance.Since
			if machine.Provisioned() {
				step, since = cmp.Or(agent.Message, "its instance is running, and its agent has yet to connect"), agent.Since
			}
			f.waits(entity, withReason("is pending", step), since, starter)
		}
	}
}

func (f *findings) failedInstance(machine state.MachineOverview, pending bool) cause {
	instance := machine.Status.Instance
	c := cause{kind: "failed-instance", state: "cannot get the cloud to act on its instance"}
	c.Since, c.Error, c.NextRetry = instance.Since, instance.Message, parseTime(instance.Data[status.KeyNextRetry])
	if pending {
		c.kind, c.state, c.Since = "pending-machine", "is pending: it failed to start", machine.Status.Agent.Since
	}
	if pending && instance.Status == status.ProvisioningError {
		c.remedies = []remedy{runOnEach("Once what the error names is mended, try again", "grigri retry-provisioning")}
	} else if !c.NextRetry.IsZero() {
		c.remedies = []remedy{{advice: "Mend what the error names, and the next retry succeeds"}}
	}
	if pending {
		c.remedies = append(c.remedies, f.giveUp(machineEntity(machine.ID), "If it needs other constraints or another place, remove it")...)
	}
	return c
}

// pendingUnits explains units that have no agent yet.
func pendingUnits(f *findings) {
	for _, unit := range f.units {
		if unit.Agent.Status != status.Allocating || unit.Life == life.Dead {
			continue
		}
		entity, since := unitEntity(unit.Name), unit.Agent.Since
		_, noHost, _ := strings.Cut(unit.Workload.Message, ": ")
		switch machine := f.machine[unit.MachineID]; {
		case unit.MachineID == "" && noHost != "":
			c := cause{kind: "no-machine", state: "has no machine"}
			c.Since, c.Error = since, noHost
			c.remedies = []remedy{run("To enrol a host that suits it", "grigri add-machine ssh:USER@HOST")}
			f.root(entity, c)
		case unit.MachineID == "":
			f.waits(entity, "is waiting to be given a machine", since, modelEngine())
		case machine.Status.Agent.Status == status.Pending:
			f.waits(entity, "is waiting for its machine", since, machineEntity(machine.ID))
		default:
			f.waits(entity, "is waiting for its agent to be installed", latest(since, machine.Status.Agent.Since), machineEntity(machine.ID))
		}
	}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func withReason(state, reason string) string {
	if reason == "" {
		return state
	}
	return state + ": " + reason
}
