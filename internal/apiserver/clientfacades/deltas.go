package clientfacades

import (
	"encoding/json"
	"maps"
	"strconv"
	"strings"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/apiserver/allwatcher"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

// maxSpelledPorts is the longest range whose ports a delta also lists one by one.
const maxSpelledPorts = 100

// Describer shows entities to watchers. Whatever it reads for an entity is
// watched on that entity's behalf, so none may read all of a model's units.
func Describer(services *facade.Services) allwatcher.Describer {
	return func(v state.ModelView, id params.EntityID) []allwatcher.Sight {
		d := describer{v: v, c: &facade.Context{Services: services, ModelUUID: id.ModelUUID}}
		own := allwatcher.Sight{ID: id}
		var tag names.Tag
		switch id.Kind {
		case params.KindModel:
			own.Info, tag = d.model(), names.NewModelTag(id.ID)
		case params.KindMachine:
			own.Info, tag = d.machine(id.ID), names.NewMachineTag(id.ID)
		case params.KindApplication:
			own.Info, tag = d.application(id.ID), names.NewApplicationTag(id.ID)
		case params.KindUnit:
			own.Info, tag = d.unit(id.ID), names.NewUnitTag(id.ID)
		case params.KindCharm:
			own.Info = d.charm(id.ID)
		case params.KindRelation:
			own.Info = d.relation(id.ID)
		case params.KindAction:
			own.Info, own.Final = d.action(id.ID)
		default:
		}
		if tag == nil {
			return []allwatcher.Sight{own}
		}
		return []allwatcher.Sight{own, d.annotations(tag)}
	}
}

// describer's methods return nil for an entity that does not exist.
type describer struct {
	v state.ModelView
	c *facade.Context
}

func deltaStatus(shown params.DetailedStatus) params.DeltaStatus {
	return params.DeltaStatus{Current: shown.Status, Message: shown.Info, Since: shown.Since, Version: shown.Version, Data: shown.Data}
}

func (d describer) model() params.EntityInfo {
	model := d.v.Model()
	if model.UUID == "" {
		return nil
	}
	description, err := describeModel(d.v)
	if err != nil {
		return nil
	}
	settings := d.v.Config().All()
	maps.Copy(settings, modelFacts(d.v))
	return &params.ModelDelta{
		ModelUUID:      model.UUID,
		Name:           model.Name,
		Life:           model.Life,
		Owner:          model.Owner,
		ControllerUUID: description.ControllerUUID,
		IsController:   model.IsController,
		Config:         settings,
		Status:         deltaStatus(detail(d.v.Status())),
		Constraints:    model.Constraints,
		SLA:            params.DeltaSLA{Level: "unsupported"},
		Type:           modelType,
		Cloud:          strings.TrimPrefix(description.CloudTag, "cloud-"),
		CloudRegion:    description.CloudRegion,
		Version:        model.AgentVersion.String(),
	}
}

func (d describer) charm(url string) params.EntityInfo {
	ch, err := d.v.Charm(url)
	if err != nil {
		return nil
	}
	info := &params.CharmDelta{
		ModelUUID: d.c.ModelUUID, CharmURL: url, CharmVersion: ch.Version, Life: life.Alive, Config: map[string]json.RawMessage{},
	}
	for name, option := range ch.Config.Options {
		if option.Default != nil {
			info.Config[name] = option.Default
		}
	}
	if profile := ch.LXDProfile; !profile.IsZero() {
		info.Profile = &params.DeltaProfile{Config: profile.Config, Devices: profile.Devices}
	}
	return info
}

func (d describer) machine(id string) params.EntityInfo {
	machine, err := d.v.Machine(id)
	if err != nil {
		return nil
	}
	shown := machineStatus(d.c, d.v.MachineOverview(machine))
	supported, known := d.v.SupportedContainers(id)
	info := &params.MachineDelta{
		ModelUUID:                d.c.ModelUUID,
		ID:                       id,
		InstanceID:               machine.Instance.ID,
		AgentStatus:              deltaStatus(shown.AgentStatus),
		InstanceStatus:           deltaStatus(shown.InstanceStatus),
		Life:                     machine.Life,
		Base:                     machine.Base,
		SupportedContainers:      append([]string{}, supported...),
		SupportedContainersKnown: known,
		Jobs:                     shown.Jobs,
		Addresses:                each(machine.Addresses(), deltaAddress),
		HasVote:                  shown.HasVote,
		WantsVote:                shown.WantsVote,
		Hostname:                 machine.Hostname,
	}
	if parts := strings.Split(id, "/"); len(parts) > 1 {
		info.ContainerType = parts[len(parts)-2]
	}
	if hardware, err := constraints.Parse(machine.Instance.Hardware); err == nil && machine.Provisioned() {
		info.Hardware = &params.HardwareCharacteristics{Arch: hardware.Arch, Mem: hardware.Mem, CPUCores: hardware.CPUCores}
	}
	return info
}

func deltaAddress(address cloud.Address) params.Address {
	return params.Address{Value: address.Value, Type: cloud.AddressType(address.Value), Scope: address.Scope}
}

func (d describer) application(name string) params.EntityInfo {
	application, err := d.v.Application(name)
	if err != nil {
		return nil
	}
	return &params.ApplicationDelta{
		ModelUUID:       d.c.ModelUUID,
		Name:            name,
		Exposed:         len(application.Exposed) > 0,
		CharmURL:        application.CharmURL,
		Life:            application.Life,
		MinUnits:        application.MinUnits,
		Constraints:     application.Constraints,
		Config:          application.Config,
		Subordinate:     application.Subordinate,
		Status:          deltaStatus(detail(d.v.OwnStatus(application))),
		WorkloadVersion: d.v.WorkloadVersion(name),
	}
}

func (d describer) unit(name string) params.EntityInfo {
	unit, err := d.v.UnitOverview(name)
	if err != nil {
		return nil
	}
	unit = withPresence(d.c, unit)
	// A unit may lack a machine, and the zero one has no address.
	machine, _ := d.v.Machine(unit.MachineID)
	application, _ := d.v.Application(applicationOf(name))
	info := &params.UnitDelta{
		ModelUUID:      d.c.ModelUUID,
		Name:           name,
		Application:    applicationOf(name),
		Base:           application.Base,
		CharmURL:       unit.CharmURL,
		Life:           unit.Life,
		PublicAddress:  unit.PublicAddress,
		PrivateAddress: machine.PrivateAddress(),
		MachineID:      unit.MachineID,
		Principal:      unit.Principal,
		Subordinate:    unit.Principal != "",
		WorkloadStatus: deltaStatus(detail(unit.Workload)),
		AgentStatus:    deltaStatus(agentDetail(unit.Agent, unit.AgentVersion, unit.Life)),
	}
	info.Ports, info.PortRanges = deltaPorts(unit.Ports.Ranges())
	return info
}

func deltaPorts(open []network.PortRange) ([]params.DeltaPort, []params.DeltaPortRange) {
	ports := []params.DeltaPort{}
	ranges := each(open, func(r network.PortRange) params.DeltaPortRange {
		if r.Protocol == network.ICMP {
			return params.DeltaPortRange{FromPort: -1, ToPort: -1, Protocol: r.Protocol}
		}
		return params.DeltaPortRange{FromPort: int(r.From), ToPort: int(r.To), Protocol: r.Protocol}
	})
	for _, r := range ranges {
		for number := r.FromPort; number <= r.ToPort && r.ToPort-r.FromPort < maxSpelledPorts; number++ {
			ports = append(ports, params.DeltaPort{Protocol: r.Protocol, Number: number})
		}
	}
	return ports, ranges
}

func (d describer) relation(id string) params.EntityInfo {
	number, _ := strconv.Atoi(id)
	relation, err := d.v.Relation(number)
	if err != nil {
		return nil
	}
	return &params.RelationDelta{
		ModelUUID: d.c.ModelUUID,
		Key:       relation.Key(),
		ID:        relation.ID,
		Endpoints: each(relation.Endpoints, func(endpoint state.Endpoint) params.DeltaEndpoint {
			return params.DeltaEndpoint{ApplicationName: endpoint.Application, Relation: wireEndpoint(endpoint.Relation)}
		}),
	}
}

func (d describer) action(id string) (_ params.EntityInfo, finished bool) {
	number, _ := strconv.Atoi(id)
	task, err := d.v.Task(number)
	if err != nil {
		return nil, false
	}
	info := &params.ActionDelta{
		ModelUUID: d.c.ModelUUID,
		ID:        id,
		Name:      task.Name,
		Status:    string(task.Status),
		Message:   task.Message,
		Enqueued:  task.Enqueued,
		Started:   task.Started,
		Completed: task.Completed,
	}
	if receiver, err := names.ParseTag(task.Receiver); err == nil {
		info.Receiver = receiver.Id()
	}
	return info, task.Status.Finished()
}

func (d describer) annotations(tag names.Tag) allwatcher.Sight {
	info := &params.AnnotationDelta{ModelUUID: d.c.ModelUUID, Tag: tag.String()}
	// An entity that is gone has none.
	if info.Annotations, _ = annotationsOf(d.v, info.Tag); len(info.Annotations) == 0 {
		return allwatcher.Sight{ID: info.EntityID()}
	}
	return allwatcher.Sight{ID: info.EntityID(), Info: info}
}
