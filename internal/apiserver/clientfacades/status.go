package clientfacades

import (
	"cmp"
	"context"
	"slices"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

const notCommunicating = "agent is not communicating with the server"

func fullStatus(ctx context.Context, c *facade.Context, args params.StatusParams) (params.FullStatus, error) {
	filter, err := newStatusFilter(args.Patterns)
	if err != nil {
		return params.FullStatus{}, err
	}
	var place cloud.Cloud
	var primary string
	overview, err := state.ReadModel(ctx, c.Model, func(v state.ModelView) (state.Overview, error) {
		place, primary = v.Cloud(), v.Primary()
		return v.Overview(), nil
	})
	if err != nil {
		return params.FullStatus{}, err
	}

	full := params.FullStatus{
		Model: params.ModelStatusInfo{
			Name:        overview.Model.Name,
			Type:        modelType,
			CloudTag:    cloudTag(place),
			CloudRegion: place.Region,
			Version:     overview.Model.AgentVersion.String(),
			ModelStatus: detail(overview.Status),
		},
		Machines:            make(map[string]params.MachineStatus),
		Applications:        make(map[string]params.ApplicationStatus),
		Relations:           each(overview.Relations, relationStatus),
		ControllerTimestamp: new(c.Clock.Now().UTC()),
	}
	full.Model.ModelStatus.Info = cmp.Or(full.Model.ModelStatus.Info, overview.Upgrades.Summary())
	if available := overview.Upgrades.Available; available != (version.Number{}) {
		full.Model.AvailableVersion = available.String()
	}
	for _, machine := range overview.Machines {
		if machine.Status.Agent.Status == status.Started {
			machine.Status.Agent.Message = cmp.Or(machine.Status.Agent.Message, overview.Upgrades.Notes[machine.ID])
		}
		shown := machineStatus(c, machine)
		shown.Primary = machine.IsController && machine.ID == primary
		full.Machines[machine.ID] = shown
	}
	for _, application := range overview.Applications {
		full.Applications[application.Name] = applicationStatus(c, application)
	}
	for _, relation := range overview.Relations {
		for _, endpoint := range relation.Endpoints {
			_, other, _ := relation.Ends(endpoint.Application)
			related := full.Applications[endpoint.Application].Relations
			if !slices.Contains(related[endpoint.Name], other.Application) {
				related[endpoint.Name] = append(related[endpoint.Name], other.Application)
			}
		}
	}
	explainContainers(full.Machines)
	nestSubordinates(&full, overview.Applications)
	filter.apply(&full)
	addStorageStatus(&full, overview.Storage, filter)
	nestContainers(full.Machines)
	return full, nil
}

func detail(info status.Info) params.DetailedStatus {
	return params.DetailedStatus{
		Status: string(info.Status),
		Info:   info.Message,
		Data:   eachValue(info.Data, func(value string) any { return value }),
		Since:  optionalTime(info.Since),
	}
}

func agentDetail(info status.Info, running version.Number, stage life.Value) params.DetailedStatus {
	detailed := detail(info)
	detailed.Life = shownLife(stage)
	if running != (version.Number{}) {
		detailed.Version = running.String()
	}
	return detailed
}

func shownLife(stage life.Value) life.Value {
	if stage == life.Alive {
		return ""
	}
	return stage
}

// machineAgentStatus is what the agent last reported, unless it should be connected and is not.
func machineAgentStatus(presence *facade.Presence, modelUUID string, machine state.Machine, reported status.Info) status.Info {
	expected := machine.Life != life.Dead && reported.Status != status.Pending && reported.Status != status.Stopped
	if expected && !presence.Connected(modelUUID, names.NewMachineTag(machine.ID)) {
		return status.Info{Status: status.Down, Message: notCommunicating, Since: reported.Since}
	}
	return reported
}

func machineStatus(c *facade.Context, machine state.MachineOverview) params.MachineStatus {
	agent := machineAgentStatus(c.Presence, c.ModelUUID, machine.Machine, machine.Status.Agent)
	agent.Message = cmp.Or(machine.Seat.Problem, agent.Message, fullDisk(c, machine.ID), silentController(c, machine.Machine), machine.Status.FirewallProblem, machine.BaseProblem)
	shown := params.MachineStatus{
		ID:             machine.ID,
		AgentStatus:    agentDetail(agent, machine.Status.AgentVersion, machine.Life),
		InstanceStatus: detail(machine.Status.Instance),
		DNSName:        machine.PublicAddress(),
		Hostname:       machine.Hostname,
		IPAddresses:    each(machine.Addresses(), func(address cloud.Address) string { return address.Value }),
		InstanceID:     machine.Instance.ID,
		Base:           wireBase(machine.Base),
		Containers:     map[string]params.MachineStatus{},
		Constraints:    machine.Constraints.String(),
		Hardware:       machine.Instance.Hardware,
		Jobs:           []string{params.JobHostUnits},
		HasVote:        machine.HasVote(),
		WantsVote:      machine.WantsVote(),
	}
	shown.NetworkInterfaces = networkInterfaces(machine.AgentAddresses)
	if !machine.Provisioned() {
		shown.InstanceID = string(status.Pending)
	}
	if machine.IsController {
		shown.Jobs = append(shown.Jobs, params.JobManageModel)
	}
	return shown
}

func applicationStatus(c *facade.Context, application state.ApplicationOverview) params.ApplicationStatus {
	shown := params.ApplicationStatus{
		Charm:         application.CharmURL,
		CharmRev:      application.Charm.Revision,
		CharmVersion:  application.Charm.Version,
		CharmChannel:  application.CharmhubChannel(),
		CanUpgradeTo:  application.CanUpgradeTo(),
		Base:          wireBase(application.Base),
		Life:          shownLife(application.Life),
		Relations:     map[string][]string{},
		SubordinateTo: []string{},
		Units:         make(map[string]params.UnitStatus, len(application.Units)),
		Status:        detail(application.Status),
		MinUnits:      application.MinUnits,

		Exposed:          len(application.Exposed) > 0,
		ExposedEndpoints: eachValue(application.Exposed, exposedEndpoint),
		EndpointBindings: application.EndpointBindings,
	}
	shown.RollingRefresh = rollingRefresh(application.Rollout)
	workloads := make([]status.Info, 0, len(application.Units))
	for _, unit := range application.Units {
		unit = withPresence(c, unit)
		workloads = append(workloads, unit.Workload)
		leads := unit.Name == application.Leader
		if unit.WorkloadVersion != "" && (leads || shown.WorkloadVersion == "") {
			shown.WorkloadVersion = unit.WorkloadVersion
		}
		if unit.CharmURL == application.CharmURL {
			unit.CharmURL = ""
		}
		shown.Units[unit.Name] = params.UnitStatus{
			AgentStatus:     agentDetail(unit.Agent, unit.AgentVersion, unit.Life),
			WorkloadStatus:  detail(unit.Workload),
			WorkloadVersion: unit.WorkloadVersion,
			Machine:         unit.MachineID,
			OpenedPorts:     each(unit.Ports.Ranges(), network.PortRange.String),
			PublicAddress:   unit.PublicAddress,
			Charm:           unit.CharmURL,
			Subordinates:    map[string]params.UnitStatus{},
			Leader:          leads,
		}
	}
	if !application.StatusSet && len(workloads) > 0 {
		shown.Status = detail(status.Gravest(workloads))
	}
	return shown
}

// withPresence shows a unit as lost if its agent should be connected and is
// not. Nothing then vouches for its workload, though an error still stands.
func withPresence(c *facade.Context, unit state.UnitOverview) state.UnitOverview {
	expected := unit.Life != life.Dead && unit.Agent.Status != status.Allocating
	if !expected || c.Presence.Connected(c.ModelUUID, names.NewUnitTag(unit.Name)) {
		return unit
	}
	unit.Agent = status.Info{Status: status.Lost, Message: notCommunicating, Since: unit.Agent.Since}
	if last := unit.Workload; last.Status != status.Error && last.Status != status.Terminated {
		unit.Workload = status.Info{Status: status.Unknown, Message: "agent lost; the workload was " + string(last.Status), Since: last.Since}
	}
	return unit
}

func relationStatus(relation state.RelationOverview) params.RelationStatus {
	return params.RelationStatus{
		ID:        relation.ID,
		Key:       relation.Key(),
		Interface: relation.Endpoints[0].Interface,
		Scope:     string(relation.Scope()),
		Endpoints: each(relation.Endpoints, func(endpoint state.Endpoint) params.EndpointStatus {
			return params.EndpointStatus{ApplicationName: endpoint.Application, Name: endpoint.Name, Role: string(endpoint.Role)}
		}),
		Status: detail(status.Info{Status: relation.Status}),
	}
}
