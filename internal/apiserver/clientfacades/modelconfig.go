package clientfacades

import (
	"context"
	"maps"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

// configured returns the model that ModelConfig acts on, which on a controller
// connection is the controller's own.
func configured(ctx context.Context, c *facade.Context) (*state.ModelState, error) {
	if c.Model != nil {
		return c.Model, nil
	}
	controller, err := state.Read(ctx, c.State, state.View.Controller)
	return c.State.Model(controller.ModelUUID), err
}

// modelFacts returns the keys that are shown as configuration but cannot be set.
func modelFacts(v state.ModelView) map[string]any {
	model := v.Model()
	return map[string]any{
		"name":          model.Name,
		"uuid":          model.UUID,
		"type":          v.Cloud().Type,
		"agent-version": model.AgentVersion.String(),
	}
}

func modelGet(ctx context.Context, c *facade.Context) (params.ModelConfigResults, error) {
	model, err := configured(ctx, c)
	if err != nil {
		return params.ModelConfigResults{}, err
	}
	return state.ReadModel(ctx, model, func(v state.ModelView) (params.ModelConfigResults, error) {
		values := make(map[string]params.ConfigValue)
		overlay := func(source string, layer map[string]any) {
			for key, value := range layer {
				values[key] = params.ConfigValue{Value: value, Source: source}
			}
		}
		layers := v.ConfigLayers()
		overlay("default", config.Model{}.All())
		overlay("controller", layers.Inherited.Explicit())
		overlay("region", layers.Region.Explicit())
		overlay("model", layers.Own.Explicit())
		overlay("model", modelFacts(v))
		return params.ModelConfigResults{Config: values}, nil
	})
}

func modelSet(ctx context.Context, c *facade.Context, args params.ModelSet) error {
	model, err := configured(ctx, c)
	if err != nil {
		return err
	}
	facts, err := state.ReadModel(ctx, model, func(v state.ModelView) (map[string]any, error) { return modelFacts(v), nil })
	if err != nil {
		return err
	}
	// What ModelGet gave can be set again as it is.
	maps.DeleteFunc(args.Config, func(key string, value any) bool { return config.Fixed(key) && facts[key] == value })
	return model.UpdateConfig(ctx, args.Config, nil)
}

func modelUnset(ctx context.Context, c *facade.Context, args params.ModelUnset) error {
	model, err := configured(ctx, c)
	if err != nil {
		return err
	}
	return model.UpdateConfig(ctx, nil, args.Keys)
}

func modelConstraints(ctx context.Context, c *facade.Context) (params.GetConstraintsResults, error) {
	model, err := configured(ctx, c)
	if err != nil {
		return params.GetConstraintsResults{}, err
	}
	return state.ReadModel(ctx, model, func(v state.ModelView) (params.GetConstraintsResults, error) {
		return params.GetConstraintsResults{Constraints: v.Model().Constraints}, nil
	})
}
