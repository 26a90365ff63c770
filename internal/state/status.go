package state

import (
	"context"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

// maxStatusSize leaves room for the longest argument that a hook tool can be given.
const maxStatusSize = 256 << 10

// waitingForMachine is a unit's workload message until its agent sets another.
const waitingForMachine = "waiting for machine"

// UnitStatus is what a unit's agent has reported.
type UnitStatus struct {
	// Agent is status.Error while a failed hook is unresolved.
	Agent           status.Info `json:"agent"`
	Workload        status.Info `json:"workload"`
	WorkloadVersion string      `json:"workload-version,omitempty"`
	// CharmURL is the charm that is unpacked on the machine, if any.
	CharmURL     string         `json:"charm-url,omitempty"`
	AgentVersion version.Number `json:"agent-version,omitzero"`
	// Release is the last for which the unit has run all its hooks.
	Release int64 `json:"settled-release,omitempty"`
}

// MachineStatus is what a machine's agent and its provisioner have reported.
type MachineStatus struct {
	Agent        status.Info    `json:"agent"`
	Instance     status.Info    `json:"instance"`
	AgentVersion version.Number `json:"agent-version,omitzero"`
	// FirewallProblem says why the machine's rules are not in force.
	FirewallProblem string         `json:"firewall-problem,omitempty"`
	Upgrade         MachineUpgrade `json:"upgrade,omitzero"`
	// HoldingFor names the last upgrade of the controller for which the machine held its hooks back.
	HoldingFor string `json:"holding-for,omitempty"`
}

// UnitStatus returns a unit's status as it was set, or zero if there is no such unit.
func (v ModelView) UnitStatus(name string) UnitStatus {
	return lookup[UnitStatus](v.r, v.keys.unitStatus(name))
}

// MachineStatus returns a machine's status, or zero if there is no such machine.
func (v ModelView) MachineStatus(id string) MachineStatus {
	return lookup[MachineStatus](v.r, v.keys.machineStatus(id))
}

// setStatus replaces *current with next, if there is one and it is news, so
// that Since is when the status last changed and a repeat writes nothing.
func (t modelTxn) setStatus(current, next *status.Info, what string, allowed ...status.Value) error {
	if next == nil {
		return nil
	}
	if !slices.Contains(allowed, next.Status) {
		return refuse(errors.NotValid, "invalid status %q for %s, expected one of %v", next.Status, what, allowed)
	}
	content := map[string]string{"": next.Message}
	for key, value := range next.Data {
		content["."+key] = value
	}
	if err := checkSize("a status", content, maxStatusSize); err != nil {
		return err
	}
	if next.Status != current.Status || next.Message != current.Message || !maps.Equal(next.Data, current.Data) {
		*current = *next
		current.Since = t.now
	}
	return nil
}

// UpdateUnit applies what a unit's agent reports.
func (m *ModelState) UpdateUnit(ctx context.Context, name string, update agentapi.UnitUpdate) error {
	err := m.asUnit(ctx, name, func(t modelTxn, _ Unit) error {
		current := t.UnitStatus(name)
		err := t.setStatus(&current.Agent, update.Agent, "a unit's agent",
			status.Executing, status.Idle, status.Error, status.Failed, status.Rebooting)
		if err != nil {
			return err
		}
		err = t.setStatus(&current.Workload, update.Workload, "a workload",
			status.Maintenance, status.Blocked, status.Waiting, status.Active, status.Unknown, status.Terminated)
		if err != nil {
			return err
		}
		if update.WorkloadVersion != nil {
			current.WorkloadVersion = *update.WorkloadVersion
		}
		if update.Release != nil {
			current.Release = *update.Release
		}
		if update.CharmURL != nil {
			current.CharmURL = *update.CharmURL
		}
		if err := checkSize("a version", map[string]string{current.CharmURL: current.WorkloadVersion}, maxStatusSize); err != nil {
			return err
		}
		t.putUnitStatus(name, current)
		return t.setApplicationStatus(name, update.Application)
	})
	return errors.Annotate(err, "cannot set status")
}

func (t modelTxn) setApplicationStatus(leader string, next *status.Info) error {
	if next == nil {
		return nil
	}
	if err := t.requireLeader(leader); err != nil {
		return err
	}
	key := t.keys.applicationStatus(applicationOf(leader))
	current := lookup[status.Info](t.r, key)
	old := current
	if err := t.setStatus(&current, next, "an application", status.Maintenance, status.Blocked, status.Waiting, status.Active); err != nil {
		return err
	}
	t.recordStatus(names.NewApplicationTag(applicationOf(leader)), ApplicationHistory, old, current)
	t.tx.Put(key, current)
	return nil
}

func (m *ModelState) editMachineStatus(ctx context.Context, id string, edit func(modelTxn, *MachineStatus) error) error {
	err := m.update(ctx, func(t modelTxn) error {
		if _, err := t.Machine(id); err != nil {
			return err
		}
		current := t.MachineStatus(id)
		if err := edit(t, &current); err != nil {
			return err
		}
		t.putMachineStatus(id, current)
		return nil
	})
	return errors.Annotatef(err, "cannot set the status of machine %s", id)
}

// SetMachineStatus sets the status of a machine's agent.
func (m *ModelState) SetMachineStatus(ctx context.Context, id string, info status.Info) error {
	return m.editMachineStatus(ctx, id, func(t modelTxn, current *MachineStatus) error {
		t.endBoot(id, current)
		t.outliveSighting(current)
		return t.setStatus(&current.Agent, &info, "a machine's agent", status.Pending, status.Started, status.Stopped, status.Error)
	})
}

// SetInstanceStatus sets the status of a machine's instance.
func (m *ModelState) SetInstanceStatus(ctx context.Context, id string, info status.Info) error {
	return m.editMachineStatus(ctx, id, func(t modelTxn, current *MachineStatus) error {
		return t.setStatus(&current.Instance, &info, "an instance",
			status.Pending, status.Allocating, status.Running, status.Stopped, status.ProvisioningError, status.Error)
	})
}

// SetAgentVersion records the version that a machine's or unit's agent runs.
func (m *ModelState) SetAgentVersion(ctx context.Context, tag names.Tag, running version.Number) error {
	err := m.update(ctx, func(t modelTxn) error {
		if _, err := t.Life(tag); err != nil {
			return err
		}
		if _, ok := tag.(names.MachineTag); ok {
			current := t.MachineStatus(tag.Id())
			current.AgentVersion = running
			t.putMachineStatus(tag.Id(), current)
			return nil
		}
		current := t.UnitStatus(tag.Id())
		current.AgentVersion = running
		t.putUnitStatus(tag.Id(), current)
		return nil
	})
	return errors.Annotatef(err, "cannot record the version of %s %s", tag.Kind(), tag.Id())
}

// Status returns the model's status. While it is being destroyed, the message
// says what that waits for.
func (v ModelView) Status() status.Info {
	if m := v.Migration(v.keys.uuid); m.Phase.Running() {
		return v.migrationStatus(m)
	}
	model := v.Model()
	info := status.Info{Status: status.Available, Message: lookup[string](v.r, v.keys.problem()), Since: model.Since}
	if model.Life == life.Alive {
		return info
	}
	info.Status = status.Destroying
	if remaining := v.Remaining(); info.Message == "" && !remaining.None() {
		info.Message = "waiting for " + remaining.String()
	}
	return info
}

// SetProblem shows, in the model's status, an error that holds up its workers.
// An empty message clears it.
func (m *ModelState) SetProblem(ctx context.Context, message string) error {
	err := m.update(ctx, func(t modelTxn) error {
		if message == "" {
			t.tx.Delete(t.keys.problem())
		} else {
			t.tx.Put(t.keys.problem(), message)
		}
		return checkSize("a status", map[string]string{"": message}, maxStatusSize)
	})
	return errors.Annotate(err, "cannot set the model's status")
}
