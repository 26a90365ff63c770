package clientfacades

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

func allModels(ctx context.Context, c *facade.Context) (params.UserModelList, error) {
	return state.Read(ctx, c.State, func(v state.View) (params.UserModelList, error) { return modelList(v.Models()), nil })
}

// controllerFacts returns the keys that are shown as configuration but cannot change.
func controllerFacts(v state.View, c *facade.Context) (map[string]any, error) {
	controller, err := v.Controller()
	return map[string]any{
		"controller-name": controller.Name,
		"controller-uuid": controller.UUID,
		"api-port":        controller.APIPort,
		"state-port":      controller.StatePort,
		"ca-cert":         c.CACert,
	}, err
}

func controllerConfig(ctx context.Context, c *facade.Context) (params.ControllerConfigResult, error) {
	return state.Read(ctx, c.State, func(v state.View) (params.ControllerConfigResult, error) {
		values, err := controllerFacts(v, c)
		maps.Copy(values, v.ControllerConfig().All())
		return params.ControllerConfigResult{Config: values}, err
	})
}

func setControllerConfig(ctx context.Context, c *facade.Context, args params.ControllerConfigSet) error {
	facts, err := state.Read(ctx, c.State, func(v state.View) (map[string]any, error) { return controllerFacts(v, c) })
	if err != nil {
		return err
	}
	// What ControllerConfig gave can be set again as it is.
	maps.DeleteFunc(args.Config, func(key string, value any) bool {
		return facts[key] != nil && fmt.Sprint(facts[key]) == fmt.Sprint(value)
	})
	return c.State.UpdateControllerConfig(ctx, args.Config)
}

func apiInfoForModels(ctx context.Context, c *facade.Context, args params.Entities) (params.ControllerAPIInfoResults, error) {
	return state.Read(ctx, c.State, func(v state.View) (params.ControllerAPIInfoResults, error) {
		return params.ControllerAPIInfoResults{Results: each(args.Entities, func(entity params.Entity) params.ControllerAPIInfoResult {
			if _, err := openModel(v, c, entity.Tag, state.ReadAccess); err != nil {
				return params.ControllerAPIInfoResult{Error: facade.WireError(err)}
			}
			return params.ControllerAPIInfoResult{Addresses: slices.Concat(v.APIAddresses(), v.ControllerConfig().PublicAddresses()), CACert: c.CACert}
		})}, nil
	})
}

func destroyController(ctx context.Context, c *facade.Context, args params.DestroyControllerArgs) error {
	return c.State.DestroyController(ctx, args.DestroyModels, disposing(args.DestroyStorage, removal(args.Force, args.MaxWait, false)))
}
