package clientfacades

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

func modelStatuses(ctx context.Context, c *facade.Context, args params.Entities) (params.ModelStatusResults, error) {
	return state.Read(ctx, c.State, func(v state.View) (params.ModelStatusResults, error) {
		return params.ModelStatusResults{Models: each(args.Entities, func(entity params.Entity) params.ModelStatus {
			model, err := openModel(v, c, entity.Tag, state.ReadAccess)
			if err != nil {
				return params.ModelStatus{ModelTag: entity.Tag, Error: facade.WireError(err)}
			}
			remaining := model.Remaining()
			return params.ModelStatus{
				ModelTag:           entity.Tag,
				OwnerTag:           names.NewUserTag(model.Model().Owner).String(),
				Life:               model.Model().Life,
				Type:               modelType,
				HostedMachineCount: remaining.Machines,
				ApplicationCount:   remaining.Applications,
				UnitCount:          countUnits(model),
				Machines:           briefMachines(model, c),
				Applications: each(model.Applications(), func(application state.Application) params.ModelApplicationInfo {
					return params.ModelApplicationInfo{Name: application.Name}
				}),
			}
		})}, nil
	})
}

func briefMachines(v state.ModelView, c *facade.Context) []params.ModelMachineInfo {
	uuid := v.Model().UUID
	return each(v.Machines(), func(machine state.Machine) params.ModelMachineInfo {
		reported := v.MachineStatus(machine.ID)
		brief := params.ModelMachineInfo{
			ID:         machine.ID,
			InstanceID: machine.Instance.ID,
			Status:     string(machineAgentStatus(c.Presence, uuid, machine, reported.Agent).Status),
			Message:    reported.Instance.Message,
			Controller: machine.WantsVote(),
			HasVote:    machine.HasVote(),
			Primary:    machine.IsController && machine.ID == v.Primary(),
		}
		if silentController(c, machine) != "" {
			brief.Status = string(status.Down)
		}
		if specs := machine.Instance.Specs(); machine.Instance.Hardware != "" {
			brief.Hardware = &params.MachineHardware{Arch: specs.Arch, Cores: specs.CPUCores, Mem: specs.Mem}
		}
		return brief
	})
}

func countUnits(v state.ModelView) int {
	units := 0
	for _, application := range v.Applications() {
		units += len(v.Units(application.Name))
	}
	return units
}

// countCores leaves out containers, whose cores are their hosts'.
func countCores(machines []state.Machine) int {
	total := 0
	for _, machine := range machines {
		if cores := machine.Instance.Specs().CPUCores; cores != nil && machine.Host() == "" {
			total += int(*cores)
		}
	}
	return total
}
