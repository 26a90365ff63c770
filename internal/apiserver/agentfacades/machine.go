package agentfacades

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

func registerMachiner(r *facade.Registry) {
	f := r.Facade("Machiner", facade.OnModel, agentapi.Version)
	facade.Watch(f, "Watch", facade.Machine, machineSnapshot)
	facade.Action(f, "Started", facade.Machine, func(ctx context.Context, c *facade.Context, host agentapi.Host) error {
		if err := c.Model.SetMachineAddresses(ctx, c.Caller.Tag.Id(), host.Hostname, host.Addresses); err != nil {
			return errors.Trace(err)
		}
		return c.Model.SetMachineStatus(ctx, c.Caller.Tag.Id(), status.Info{Status: status.Started})
	})
	facade.Action(f, "SetStatus", facade.Machine, func(ctx context.Context, c *facade.Context, info status.Info) error {
		return c.Model.SetMachineStatus(ctx, c.Caller.Tag.Id(), info)
	})
	facade.Trigger(f, "EnsureDead", facade.Machine, func(ctx context.Context, c *facade.Context) error {
		return c.Model.EnsureMachineDead(ctx, c.Caller.Tag.Id())
	})
}

// machineSnapshot calls a missing machine Dead: it existed when its agent
// logged in, and ids are never used again.
func machineSnapshot(c *facade.Context, v state.View) (agentapi.MachineSnapshot, error) {
	dead := agentapi.MachineSnapshot{Life: life.Dead}
	model, err := v.In(c.ModelUUID)
	if errors.Is(err, state.ErrModelNotFound) {
		return dead, nil
	} else if err != nil {
		return agentapi.MachineSnapshot{}, errors.Trace(err)
	}
	machine, err := model.Machine(c.Caller.Tag.Id())
	if errors.Is(err, errors.NotFound) {
		return dead, nil
	} else if err != nil {
		return agentapi.MachineSnapshot{}, errors.Trace(err)
	}
	snapshot := agentapi.MachineSnapshot{Life: machine.Life}
	if machine.Life == life.Dying {
		for _, unit := range model.MachineUnits(machine.ID) {
			snapshot.Units = append(snapshot.Units, unit.Name)
		}
		snapshot.Controller = machine.IsController
		snapshot.Storage = model.BusyStorage(machine.ID)
		snapshot.Containers = model.ContainerIDs(machine.ID)
	}
	return snapshot, nil
}

func registerDeployer(r *facade.Registry) {
	f := r.Facade("Deployer", facade.OnModel, agentapi.Version)
	facade.Watch(f, "WatchUnits", facade.Machine, func(c *facade.Context, v state.View) (map[string]life.Value, error) {
		model, err := v.In(c.ModelUUID)
		if err != nil {
			return nil, errors.Trace(err)
		}
		units := map[string]life.Value{}
		for _, unit := range model.MachineUnits(c.Caller.Tag.Id()) {
			units[unit.Name] = unit.Life
		}
		return units, nil
	})
	facade.Method(f, "Survey", facade.Machine, func(ctx context.Context, c *facade.Context, args agentapi.SurveyArgs) (agentapi.UnitSurvey, error) {
		return c.Model.SurveyUnits(ctx, c.Caller.Tag.Id(), args.Units)
	})
	facade.Action(f, "SetPassword", facade.Machine, func(ctx context.Context, c *facade.Context, args agentapi.UnitPasswordArgs) error {
		if err := checkHosted(ctx, c, args.Unit); err != nil {
			return errors.Trace(err)
		}
		return c.Model.SetPassword(ctx, names.NewUnitTag(args.Unit), args.Password)
	})
	facade.Action(f, "SetFailing", facade.Machine, setDeployFailing)
	facade.Action(f, "Remove", facade.Machine, func(ctx context.Context, c *facade.Context, args agentapi.RemoveUnitArgs) error {
		err := checkHosted(ctx, c, args.Unit)
		if errors.Is(err, errors.NotFound) {
			return nil
		} else if err != nil {
			return errors.Trace(err)
		}
		return c.Model.RemoveUnit(ctx, args.Unit)
	})
}

// checkHosted fails unless the unit is on the caller's machine, which it then never leaves.
func checkHosted(ctx context.Context, c *facade.Context, name string) error {
	if !names.IsValidUnit(name) {
		return errors.NotValidf("unit name %q", name)
	}
	unit, err := state.ReadModel(ctx, c.Model, func(v state.ModelView) (state.Unit, error) { return v.Unit(name) })
	if err == nil && unit.MachineID != c.Caller.Tag.Id() {
		return facade.ErrPermission
	}
	return errors.Trace(err)
}
