package agentfacades

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/state"
)

// charge is the machines that a provisioner answers for.
type charge struct {
	who      facade.Role
	machines func(*facade.Context, state.ModelView) []state.Machine
	// check refuses the id of any other machine.
	check func(c *facade.Context, id string) error
	// model is what the provisioner's writes go through.
	model func(*facade.Context) *state.ModelState
}

func registerProvisioner(f *facade.Facade) {
	registerHarvest(f)
	charge{
		who:   facade.ControllerAgent,
		model: asResponsible,
		machines: func(_ *facade.Context, v state.ModelView) []state.Machine {
			return slices.DeleteFunc(v.Machines(), func(machine state.Machine) bool { return machine.Host() != "" })
		},
		check: func(*facade.Context, string) error { return nil },
	}.register(f)
}

func (ch charge) register(f *facade.Facade) {
	ch.registerProfiles(f)
	watchCharge(f, "WatchTasks", ch.withLeftovers(), machineTasks)
	watchCharge(f, "WatchInstances", ch, state.ModelView.Polled)
	facade.Method(f, "Prepare", ch.who, ch.prepare)
	facade.Trigger(f, "Confirm", ch.who, func(ctx context.Context, c *facade.Context) error { return ch.model(c).CheckFence(ctx) })
	facade.Method(f, "RecordSightings", ch.who, ch.recordSightings)
	facade.Action(f, "SetInstance", ch.who, func(ctx context.Context, c *facade.Context, instance cloud.Instance) error {
		if err := ch.check(c, instance.MachineID); err != nil {
			return err
		}
		return ch.model(c).SetInstance(ctx, instance.MachineID, instance)
	})
	facade.Action(f, "SetInstanceStatus", ch.who, func(ctx context.Context, c *facade.Context, args agentapi.InstanceStatusArgs) error {
		if err := ch.check(c, args.Machine); err != nil {
			return err
		}
		return ch.model(c).SetInstanceStatus(ctx, args.Machine, args.Status)
	})
	for name, advance := range map[string]func(*state.ModelState, context.Context, string) error{
		"EnsureDead":     (*state.ModelState).EnsureMachineDead,
		"MarkForRemoval": (*state.ModelState).MarkMachineForRemoval,
	} {
		facade.Action(f, name, ch.who, func(ctx context.Context, c *facade.Context, args agentapi.MachineArgs) error {
			if err := ch.check(c, args.Machine); err != nil {
				return err
			}
			return advance(ch.model(c), ctx, args.Machine)
		})
	}
}

// withLeftovers adds the machines that were removed by force before their instances were gone.
func (ch charge) withLeftovers() charge {
	own := ch.machines
	ch.machines = func(c *facade.Context, v state.ModelView) []state.Machine {
		return append(own(c, v), slices.DeleteFunc(v.LeftoverMachines(), func(machine state.Machine) bool {
			return (machine.Host() == "") != (ch.who == facade.ControllerAgent) || ch.check(c, machine.ID) != nil
		})...)
	}
	return ch
}

func watchCharge[T any](f *facade.Facade, name string, ch charge, read func(state.ModelView, []state.Machine) T) {
	facade.Watch(f, name, ch.who, func(c *facade.Context, v state.View) (value T, _ error) {
		model, err := v.In(c.ModelUUID)
		if err != nil {
			return value, err
		}
		return read(model, ch.machines(c, model)), nil
	})
}

func (ch charge) recordSightings(ctx context.Context, c *facade.Context, args agentapi.SightingsArgs) (settled bool, _ error) {
	for _, sighting := range args.Sightings {
		if err := ch.check(c, sighting.MachineID); err != nil {
			return false, err
		}
	}
	return ch.model(c).RecordSightings(ctx, args.Sightings)
}

// machineTasks leaves a Dying machine that has an instance to its own agent, unless that never came.
func machineTasks(v state.ModelView, machines []state.Machine) map[string]agentapi.MachineTask {
	tasks := make(map[string]agentapi.MachineTask)
	// In a model without profiles, this watch need not read any machine's units.
	usesProfiles := v.UsesProfiles()
	for _, machine := range machines {
		switch {
		case machine.MarkedForRemoval:
		case machine.Life == life.Dead:
			keep := machine.Provisioned() && (machine.KeepInstance || !v.Config().HarvestDestroyed())
			tasks[machine.ID] = agentapi.MachineTask{Remove: true, InstanceID: machine.Instance.ID, Keep: keep}
		case machine.Life == life.Alive:
			if !machine.Provisioned() && !machine.Enrolled {
				tasks[machine.ID] = agentapi.MachineTask{Retries: machine.Retries}
			} else if usesProfiles || len(machine.Profiled) > 0 {
				if task, due := profileTask(v, machine); due {
					tasks[machine.ID] = task
				}
			}
		case machine.IsController, machine.Provisioned() && !v.BootFailed(machine.ID):
		case len(v.MachineUnits(machine.ID)) == 0 && !v.HasContainers(machine.ID):
			tasks[machine.ID] = agentapi.MachineTask{Remove: true}
		}
	}
	return tasks
}

func (ch charge) prepare(ctx context.Context, c *facade.Context, args agentapi.PrepareArgs) (agentapi.ProvisioningInfo, error) {
	if err := ch.check(c, args.Machine); err != nil {
		return agentapi.ProvisioningInfo{}, err
	}
	if err := ch.model(c).SetMachineCredentials(ctx, args.Machine, args.Password, args.Nonce); err != nil {
		return agentapi.ProvisioningInfo{}, errors.Trace(err)
	}
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (agentapi.ProvisioningInfo, error) {
		return v.ProvisioningInfo(args.Machine)
	})
}
