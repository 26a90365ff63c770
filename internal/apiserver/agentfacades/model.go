package agentfacades

import (
	"context"
	"fmt"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

// registerModelWorkers adds the facades of a model's engine. Only a
// controller's agent may call them, and every write is fenced.
func registerModelWorkers(r *facade.Registry) {
	for name, register := range map[string]func(*facade.Facade){
		"Model":             registerModel,
		"Provisioner":       registerProvisioner,
		"UnitAssigner":      registerUnitAssigner,
		"ApplicationScaler": registerScaler,
		"ImageUpdater":      registerImageUpdater,
		"Cleaner":           registerCleaner,
		"Refresher":         registerRefresher,
		"MachineUndertaker": registerMachineUndertaker,
		"Undertaker":        registerUndertaker,
	} {
		register(r.Facade(name, facade.OnModel, agentapi.Version))
	}
}

// watchForController serves a watch of the connection's model.
func watchForController[T any](f *facade.Facade, name string, read func(state.ModelView) (T, error)) {
	facade.Watch(f, name, facade.ControllerAgent, func(c *facade.Context, v state.View) (value T, _ error) {
		model, err := v.In(c.ModelUUID)
		if err != nil {
			return value, err
		}
		return read(model)
	})
}

func registerModel(f *facade.Facade) {
	watchForController(f, "WatchLife", func(v state.ModelView) (life.Value, error) { return v.Model().Life, nil })
	watchForController(f, "WatchEnviron", func(v state.ModelView) (agentapi.Environ, error) {
		return agentapi.Environ{Cloud: v.Cloud(), Config: v.Config()}, nil
	})
	facade.Action(f, "SetProblem", facade.ControllerAgent, func(ctx context.Context, c *facade.Context, args agentapi.ProblemArgs) error {
		return asResponsible(c).SetProblem(ctx, args.Message)
	})
}

func registerUnitAssigner(f *facade.Facade) {
	unassigned := func(v state.ModelView) ([]string, error) { return v.AssignableUnits(), nil }
	watchForController(f, "Watch", unassigned)
	facade.Trigger(f, "Assign", facade.ControllerAgent, func(ctx context.Context, c *facade.Context) error {
		units, err := state.ReadModel(ctx, c.Model, unassigned)
		if err != nil {
			return errors.Trace(err)
		}
		return asResponsible(c).AssignUnits(ctx, units)
	})
}

func registerCleaner(f *facade.Facade) {
	watchForController(f, "Watch", func(v state.ModelView) (pending []string, _ error) {
		for _, cleanup := range v.Cleanups() {
			pending = append(pending, fmt.Sprintf("%s %s at %s", cleanup.Kind, cleanup.Target, cleanup.Due.Format(time.RFC3339Nano)))
		}
		return pending, nil
	})
	facade.Query(f, "Cleanup", facade.ControllerAgent, func(ctx context.Context, c *facade.Context) (agentapi.CleanupResult, error) {
		wait, err := asResponsible(c).RunCleanups(ctx)
		return agentapi.CleanupResult{NextDue: wait}, err
	})
}

func registerMachineUndertaker(f *facade.Facade) {
	watchForController(f, "Watch", func(v state.ModelView) (marked []string, _ error) {
		for _, machine := range v.Machines() {
			if machine.MarkedForRemoval {
				marked = append(marked, machine.ID)
			}
		}
		return marked, nil
	})
	facade.Action(f, "Remove", facade.ControllerAgent, func(ctx context.Context, c *facade.Context, args agentapi.MachineArgs) error {
		return asResponsible(c).RemoveMachine(ctx, args.Machine)
	})
}

func registerUndertaker(f *facade.Facade) {
	watchForController(f, "Watch", func(v state.ModelView) (agentapi.DyingModel, error) {
		return agentapi.DyingModel{Empty: v.Remaining().None(), IsController: v.Model().IsController}, nil
	})
	facade.Trigger(f, "MarkDead", facade.ControllerAgent, func(ctx context.Context, c *facade.Context) error {
		return asResponsible(c).MarkDead(ctx)
	})
	facade.Trigger(f, "Remove", facade.ControllerAgent, func(ctx context.Context, c *facade.Context) error {
		return asResponsible(c).Remove(ctx)
	})
}
