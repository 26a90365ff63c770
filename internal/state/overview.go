package state

import (
	"slices"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// Overview is a whole model as operators see it, apart from whether its agents
// are connected.
type Overview struct {
	Model        Model
	Status       status.Info
	Applications []ApplicationOverview
	Machines     []MachineOverview
	Relations    []RelationOverview
	Storage      []Storage
	Strays       []Stray
	Upgrades     UpgradeProgress
}

// ApplicationOverview is an application with its units.
type ApplicationOverview struct {
	Application
	Charm Charm
	// Status is the one that a leader set if StatusSet, else the gravest of the units'.
	Status    status.Info
	StatusSet bool
	// Rollout is nil unless a rolling refresh is unfinished.
	Rollout *Rollout
	// EndpointBindings has the space of every endpoint.
	EndpointBindings map[string]string
	// Leader is empty if there is none.
	Leader string
	Units  []UnitOverview
	// Principals names the applications that a subordinate is attached to.
	Principals []string
	// ScalingProblem says why no unit could be added to keep the minimum.
	ScalingProblem string
}

// UnitOverview is a unit as operators see it: a failed hook shows as a workload
// in error, with an idle agent.
type UnitOverview struct {
	Unit
	UnitStatus
	PublicAddress string
	Ports         network.Ports
}

// MachineOverview is a machine with its status.
type MachineOverview struct {
	Machine
	Status MachineStatus
	// BaseProblem says that a unit's charm was not built for the machine.
	BaseProblem string
}

// RelationOverview is a relation with its status.
type RelationOverview struct {
	Relation
	Status status.Value
}

// Overview reads the whole model.
func (v ModelView) Overview() Overview {
	overview := Overview{Model: v.Model(), Status: v.Status(), Storage: v.AllStorage(), Strays: v.Strays(), Upgrades: v.UpgradeProgress()}
	if overview.Status.Message == "" {
		overview.Status.Message = strayNotice(overview.Strays)
	}
	applications, machines := v.Applications(), v.Machines()
	overview.Applications = slices.Grow(overview.Applications, len(applications))
	overview.Machines = slices.Grow(overview.Machines, len(machines))
	for _, application := range applications {
		overview.Applications = append(overview.Applications, v.applicationOverview(application))
	}
	for _, machine := range machines {
		overview.Machines = append(overview.Machines, v.MachineOverview(machine))
	}
	for _, relation := range v.Relations() {
		overview.Relations = append(overview.Relations, RelationOverview{Relation: relation, Status: v.relationStatus(relation)})
	}
	return overview
}

// MachineOverview returns one machine as operators see it.
func (v ModelView) MachineOverview(machine Machine) MachineOverview {
	return MachineOverview{Machine: machine, Status: v.MachineStatus(machine.ID), BaseProblem: v.baseProblem(machine)}
}

func (v ModelView) relationStatus(relation Relation) status.Value {
	switch {
	case relation.Life != life.Alive:
		return status.Broken
	case store.Any(v.r, v.keys.members(relation.ID)):
		return status.Joined
	}
	return status.Joining
}

func (v ModelView) applicationOverview(application Application) ApplicationOverview {
	shown := ApplicationOverview{
		Application:      application,
		Charm:            lookup[Charm](v.r, v.keys.charm(application.CharmURL)),
		Rollout:          v.rollout(application),
		Leader:           v.Leader(application.Name),
		EndpointBindings: v.EndpointBindings(application),
		ScalingProblem:   v.scalingProblem(application),
	}
	if application.Subordinate {
		shown.Principals = v.attachedTo(application.Name)
	}
	units := v.Units(application.Name)
	workloads := make([]status.Info, 0, len(units))
	shown.Units = slices.Grow(shown.Units, len(units))
	noHost := v.whyNoHost(application)
	for _, unit := range units {
		shownUnit := v.unitOverview(unit)
		if unit.MachineID == "" && noHost != "" {
			shownUnit.Workload.Message += ": " + noHost
		}
		shown.Units = append(shown.Units, shownUnit)
		workloads = append(workloads, shownUnit.Workload)
	}
	if shown.Status, shown.StatusSet = store.Get[status.Info](v.r, v.keys.applicationStatus(application.Name)); !shown.StatusSet {
		shown.Status = status.Gravest(workloads)
	}
	if shown.Status.Since.IsZero() {
		shown.Status.Since = application.Created
	}
	return shown
}

func (v ModelView) unitOverview(unit Unit) UnitOverview {
	machine := lookup[Machine](v.r, v.keys.machine(unit.MachineID))
	shown := UnitOverview{Unit: unit, UnitStatus: v.UnitStatus(unit.Name), PublicAddress: machine.PublicAddress(), Ports: v.OpenPorts(unit.Name)}
	switch {
	case shown.Agent.Status == status.Error:
		shown.Workload, shown.Agent = shown.Agent, status.Info{Status: status.Idle, Since: shown.Agent.Since}
	case shown.Agent.Status == status.Allocating && shown.Workload.Message == waitingForMachine && machine.Provisioned():
		shown.Workload.Message = "installing agent"
		if v.hasAgent(unit.Name) {
			shown.Workload.Message = "agent initialising"
		}
	}
	shown.showPause()
	return shown
}

// hasAgent reports whether a deployer has begun to install the unit's agent.
func (v ModelView) hasAgent(unit string) bool {
	return store.Has(v.r, v.keys.credentials(names.NewUnitTag(unit).String()))
}

// ApplicationStatus returns the status of an application and its units to the
// unit that leads it.
func (v ModelView) ApplicationStatus(leader string) (agentapi.ApplicationStatus, error) {
	application, err := v.Application(applicationOf(leader))
	if err != nil {
		return agentapi.ApplicationStatus{}, err
	}
	if v.Leader(application.Name) != leader {
		return agentapi.ApplicationStatus{}, errNotLeader()
	}
	shown := v.applicationOverview(application)
	result := agentapi.ApplicationStatus{Application: shown.Status, Units: make(map[string]status.Info)}
	for _, unit := range shown.Units {
		result.Units[unit.Name] = unit.Workload
	}
	return result, nil
}
