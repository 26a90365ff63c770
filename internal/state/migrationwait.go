package state

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// ErrObstructed marks the refusal of a migration that no retry will get past.
const ErrObstructed = errors.ConstError("migration obstructed")

// Obstructed returns the error that lists what is in a migration's way, or nil if nothing is.
func Obstructed(obstacles []string) error {
	switch len(obstacles) {
	case 0:
		return nil
	case 1:
		return refuse(ErrObstructed, "%s", obstacles[0])
	}
	return refuse(ErrObstructed, "%d things are in the way:\n  %s", len(obstacles), strings.Join(obstacles, "\n  "))
}

// CheckMigration names all that keeps the model from leaving this controller now.
func (v ModelView) CheckMigration(connected func(names.Tag) bool) error {
	switch model, m := v.Model(), v.Migration(v.keys.uuid); {
	case model.IsController:
		return refuse(ErrObstructed, "it is the controller's own model")
	case model.Life != life.Alive || lookup[Controller](v.r, controllerKey).Life != life.Alive:
		return refuse(ErrObstructed, "it is being destroyed")
	case m.Phase.Running():
		return errMigrating(m)
	case v.checkSettledVersion() != nil:
		return refuse(ErrObstructed, "its controller is being upgraded")
	}
	obstacles := v.unsettled()
	if absent := slices.DeleteFunc(v.Agents(), connected); len(absent) > 0 {
		obstacles = append(obstacles, "not connected: "+describeAgents(absent))
	}
	return Obstructed(obstacles)
}

// unsettled describes the work that is under way, which a target could not be sure to finish.
func (v ModelView) unsettled() (obstacles []string) {
	var order [][2]string
	found := map[[2]string][]string{}
	note := func(holds bool, condition, kind, name string) {
		if key := [2]string{condition, kind}; holds {
			if found[key] == nil {
				order = append(order, key)
			}
			found[key] = append(found[key], name)
		}
	}
	wanted := v.Model().AgentVersion
	agent := func(tag names.Tag, stage life.Value, info status.Info, running version.Number) {
		note(stage != life.Alive, "being removed", tag.Kind(), tag.Id())
		note(info.Status == status.Error, "in error", tag.Kind(), tag.Id())
		note(len(v.TaskQueue(tag)) > 0, "has unfinished tasks", tag.Kind(), tag.Id())
		note(running != version.Number{} && running != wanted, "not at version "+wanted.String(), tag.Kind(), tag.Id())
	}
	for _, machine := range v.Machines() {
		current := v.MachineStatus(machine.ID)
		note(!machine.Provisioned(), "has no instance yet", "machine", machine.ID)
		agent(names.NewMachineTag(machine.ID), machine.Life, current.Agent, current.AgentVersion)
	}
	for _, application := range v.Applications() {
		note(application.Life != life.Alive, "being removed", "application", application.Name)
		note(v.rollout(application) != nil, "in a rolling refresh", "application", application.Name)
		note(store.Any(v.r, jobsPrefix+v.keys.additions(application.Name)), "gaining units", "application", application.Name)
		for _, unit := range v.Units(application.Name) {
			current := v.UnitStatus(unit.Name)
			note(!v.hasAgent(unit.Name), "has no agent yet", "unit", unit.Name)
			agent(names.NewUnitTag(unit.Name), unit.Life, current.Agent, current.AgentVersion)
		}
	}
	for _, relation := range v.Relations() {
		note(relation.Life != life.Alive, "being removed", "relation", strconv.Quote(relation.Key()))
	}
	for _, storage := range v.AllStorage() {
		note(storage.Life != life.Alive, "being removed", "storage instance", storage.ID)
	}
	for _, key := range order {
		obstacles = append(obstacles, key[0]+": "+enumerate(key[1], found[key]))
	}
	return obstacles
}

// Agents returns the tags of the model's machines and units.
func (v ModelView) Agents() (tags []names.Tag) {
	for _, id := range namesUnder(v.r, v.keys.machines()) {
		tags = append(tags, names.NewMachineTag(id))
	}
	for _, name := range namesUnder(v.r, v.keys.allUnits()) {
		tags = append(tags, names.NewUnitTag(name))
	}
	return tags
}

func describeAgents(tags []names.Tag) string {
	byKind := map[string][]string{}
	for _, tag := range tags {
		byKind[tag.Kind()] = append(byKind[tag.Kind()], tag.Id())
	}
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		parts = append(parts, enumerate(kind, byKind[kind]))
	}
	return strings.Join(parts, " and ")
}

func (k modelKeys) migrationReports() string { return k.root() + "migration-reports/" }

// ReportMigration records an agent's report, if it is for the current phase.
func (m *ModelState) ReportMigration(ctx context.Context, agent names.Tag, report agentapi.MigrationReport) error {
	report.Problem = fmt.Sprintf("%.1000s", report.Problem)
	return m.st.update(ctx, func(t txn) error {
		if current := t.Migration(m.uuid); current.Abortable() && current.Attempt == report.Attempt && current.Phase == report.Phase {
			t.tx.Put(modelKeys{m.uuid}.migrationReports()+agent.String(), report)
			if model, err := t.in(m.uuid); err == nil && current.Phase == params.PhaseQuiesce && agent.Kind() == names.UnitTagKind {
				model.markHalted(agent.Id())
			}
		}
		return nil
	})
}

// markHalted is for a unit whose uniter stopped as a hook ended, before it could say that it was idle.
func (t modelTxn) markHalted(unit string) {
	if current := t.UnitStatus(unit); current.Agent.Status == status.Executing {
		current.Agent = status.Info{Status: status.Idle, Since: t.now}
		t.putUnitStatus(unit, current)
	}
}

// unreported returns the agents that have yet to do their part of a phase, or the failure of one.
func (v ModelView) unreported(m agentapi.MigrationStatus) (silent []names.Tag, _ error) {
	for _, agent := range v.Agents() {
		report := lookup[agentapi.MigrationReport](v.r, v.keys.migrationReports()+agent.String())
		if report.Attempt != m.Attempt || report.Phase != m.Phase {
			silent = append(silent, agent)
		} else if report.Problem != "" {
			return nil, refuse(ErrObstructed, "%s %s cannot log in to controller %s: %s", agent.Kind(), agent.Id(), m.Target.Alias, report.Problem)
		}
	}
	return silent, nil
}

// AwaitReports returns once every agent has done its part of a phase. If ctx ends first, it names those that have not.
func (m *ModelState) AwaitReports(ctx context.Context, phase agentapi.MigrationStatus) error {
	var silent []names.Tag
	err := m.st.Watch(ctx, func(v View) (bool, error) {
		model, err := v.In(m.uuid)
		if err == nil {
			silent, err = model.unreported(phase)
		}
		return len(silent) == 0, err
	})
	if err != nil && len(silent) > 0 {
		return errors.Annotatef(err, "no word from %s", describeAgents(silent))
	}
	return err
}

// MigrationActivity says what the current phase of a model's migration does or waits for.
func (v ModelView) MigrationActivity() string {
	m := v.Migration(v.keys.uuid)
	switch m.Phase {
	case params.PhaseQuiesce, params.PhaseValidation:
		task := map[bool]string{true: "halt", false: "try the target"}[m.Phase == params.PhaseQuiesce]
		if silent, _ := v.unreported(m.MigrationStatus); len(silent) > 0 {
			return "waiting for " + describeAgents(silent) + " to " + task
		} else if m.Phase == params.PhaseQuiesce {
			return "waiting for the model's workers to halt"
		}
		return "waiting for the target to say whether it has taken the model"
	case params.PhaseImport:
		return "copying records, charms, resources and the log"
	case params.PhaseSuccess:
		return "waiting for the target to take over the instances and agents"
	case params.PhaseLogTransfer:
		return "copying the rest of the log"
	case params.PhaseReap:
		return "removing the source's records"
	case params.PhaseArrival:
		return "taking over the instances"
	}
	return "removing the target's copy"
}

// MigrationProgress describes a model's latest migration. The model need not be here any more.
func (v View) MigrationProgress(modelUUID string) params.MigrationProgress {
	m := v.Migration(modelUUID)
	progress := params.MigrationProgress{Attempt: m.Attempt, Phase: m.Phase, Message: m.Problem}
	if m.Phase.Running() {
		progress.Message = ModelView{View: v, keys: modelKeys{modelUUID}}.MigrationActivity()
		if m.Problem != "" {
			progress.Message += " (" + m.Problem + ")"
		}
	}
	return progress
}

// migrationStatus is the status of a model that is moving.
func (v ModelView) migrationStatus(m Migration) status.Info {
	return status.Info{Status: status.Busy, Since: m.Since, Message: fmt.Sprintf("migrating to %s: %s, due by %s: %s",
		m.Target.Alias, m.Phase, m.Deadline().Format("15:04:05Z"), v.MigrationProgress(v.keys.uuid).Message)}
}

// redirectAgent amends the outcome of an agent's login to a model that is coming or has gone.
func (v View) redirectAgent(modelUUID string, tag names.Tag, secret, nonce string, outcome error) error {
	if errors.Is(outcome, ErrDead) {
		return outcome
	}
	staged := errors.Is(outcome, ErrModelNotFound) && store.Has(v.r, arrivalsPrefix+modelUUID)
	if staged && lookup[credentials](v.r, modelKeys{modelUUID}.credentials(tag.String())).match(secret, nonce) {
		return refuse(ErrMigrating, "the model has yet to arrive")
	}
	// The agent's credentials went with the model, so there is nothing to check it against.
	m := v.Migration(modelUUID)
	if m.Phase.Moved() && !lookup[credentials](v.r, v.controllerModel().keys.credentials(tag.String())).match(secret, nonce) {
		return m.Target.Redirect()
	}
	return outcome
}
