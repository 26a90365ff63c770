package why

import (
	"fmt"
	"slices"
	"time"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

const (
	// An agent that is changing its password may be refused once or twice.
	minRefusals = 3
	// An agent that has not tried for this long has stopped, whatever its password.
	refusalMemory = 2 * time.Minute
)

// absentAgents explains agents that should be connected and are not. A unit's
// runs inside its machine's, and so is only an echo of that.
func absentAgents(f *findings) {
	for _, machine := range f.Machines {
		entity := machineEntity(machine.ID)
		if f.present(entity) || machine.Life == life.Dead || f.refused(entity) || machine.Status.Agent.Status == status.Pending {
			continue
		}
		if host := machineEntity(machine.Host()); !f.present(host) {
			f.waits(entity, "has lost its agent", f.Absent[entity].Since, host)
		} else if _, trying := f.trialEnd(machine); !trying {
			f.root(entity, f.lostMachine(machine))
		}
	}
	for _, unit := range f.units {
		entity, machine := unitEntity(unit.Name), machineEntity(unit.MachineID)
		if f.present(entity) || unit.Life == life.Dead || f.node(entity).hasCause || f.refused(entity) || unit.Agent.Status == status.Allocating {
			continue
		}
		if !f.present(machine) || f.node(machine).hasCause {
			f.waits(entity, "has lost its agent", f.Absent[entity].Since, machine)
			continue
		}
		c := cause{kind: "lost-agent", state: "has lost its agent, though its machine's is connected"}
		c.Since = f.Absent[entity].Since
		c.remedies = append([]remedy{run("The machine's agent runs it. To see why that fails", "grigri engine "+unit.MachineID)},
			f.giveUp(entity, "To give the unit up")...)
		f.root(entity, c)
	}
}

// refused notes an absent agent whose credentials are being refused, and reports whether it is one.
func (f *findings) refused(entity Entity) bool {
	absence := f.Absent[entity]
	if absence.Refusals < minRefusals || f.Now.Sub(absence.LastRefusal) > refusalMemory {
		return false
	}
	c := cause{kind: "refused-credentials", state: "cannot log in: the controller refuses its agent's credentials"}
	c.Since, c.Failures = absence.FirstRefusal, absence.Refusals
	c.Error = fmt.Sprintf("wrong or expired password, or wrong nonce, from %s", absence.Source)
	c.remedies = append([]remedy{run("To give it new ones", "grigri reissue-credentials "+entity.ID)},
		f.giveUp(entity, "To give the "+entity.Kind+" up")...)
	f.root(entity, c)
	return true
}

func (f *findings) lostMachine(machine state.MachineOverview) cause {
	entity, instance := machineEntity(machine.ID), machine.Status.Instance
	c := cause{kind: "lost-agent", state: "has lost its agent, which is not connected to the controller"}
	c.Since = f.Absent[entity].Since
	if instance.Status == status.Stopped || instance.Status == status.Error {
		c.Error = instance.Message
	}
	switch {
	case instance.Status == status.Error:
		// The instance is gone.
	case f.CloudType == "local" && !machine.Enrolled:
		c.remedies = []remedy{run("To start the agent", "grigri local start")}
	case instance.Status == status.Stopped && machine.Host() != "":
		c.remedies = []remedy{run("To start the instance", "grigri ssh "+machine.Host()+" sudo lxc start "+machine.Instance.ID)}
	case instance.Status == status.Stopped:
		c.remedies = []remedy{run("To start the instance, on LXD's host", "lxc start "+machine.Instance.ID)}
	default:
		c.remedies = []remedy{run("If the machine is up and can reach the controller, restart the agent",
			fmt.Sprintf("grigri ssh %s sudo systemctl restart jujud-%s", machine.ID, names.NewMachineTag(machine.ID)))}
	}
	c.remedies = append(c.remedies, f.giveUp(entity, "If it is gone for good, remove it")...)
	otherVoter := func(other state.MachineOverview) bool { return other.ID != machine.ID && other.HasVote() }
	if machine.IsController && slices.ContainsFunc(f.Machines, otherVoter) {
		c.state = "is one of the controllers, and " + c.state
		c.remedies = append(c.remedies,
			runOnEach("If it is gone for good, remove it", "grigri remove-machine --force --no-wait"), run("And then replace it", "grigri enable-ha"))
	}
	return c
}
