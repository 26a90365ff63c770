package clientfacades

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

func modelDefaults(ctx context.Context, c *facade.Context, args params.Entities) (params.ModelDefaultsResults, error) {
	return state.Read(ctx, c.State, func(v state.View) (params.ModelDefaultsResults, error) {
		return params.ModelDefaultsResults{Results: each(args.Entities, func(entity params.Entity) params.ModelDefaultsResult {
			known, err := taggedCloud(v, entity.Tag)
			if err != nil {
				return params.ModelDefaultsResult{Error: facade.WireError(err)}
			}
			return params.ModelDefaultsResult{Config: wireDefaults(v.ModelDefaults(known), known.Definition.Regions)}
		})}, nil
	})
}

func wireDefaults(defaults state.ModelDefaults, regions []params.CloudRegion) map[string]params.ModelDefaults {
	levels := eachValue(config.Model{}.All(), func(value any) params.ModelDefaults { return params.ModelDefaults{Default: value} })
	for key, value := range defaults.Cloud.Explicit() {
		levels[key] = params.ModelDefaults{Default: levels[key].Default, Controller: value}
	}
	for _, region := range regions {
		for key, value := range defaults.Regions[region.Name].Explicit() {
			level := levels[key]
			level.Regions = append(level.Regions, params.RegionDefaults{RegionName: region.Name, Value: value})
			levels[key] = level
		}
	}
	return levels
}

func setModelDefaults(ctx context.Context, c *facade.Context, args params.SetModelDefaults) (params.ErrorResults, error) {
	return errorResults(args.Config, func(arg params.ModelDefaultValues) error {
		name, err := optionalCloud(arg.CloudTag)
		if err != nil {
			return err
		}
		return c.State.UpdateModelDefaults(ctx, name, arg.CloudRegion, arg.Config, nil)
	}), nil
}

func unsetModelDefaults(ctx context.Context, c *facade.Context, args params.UnsetModelDefaults) (params.ErrorResults, error) {
	return errorResults(args.Keys, func(arg params.ModelUnsetKeys) error {
		name, err := optionalCloud(arg.CloudTag)
		if err != nil {
			return err
		}
		return c.State.UpdateModelDefaults(ctx, name, arg.CloudRegion, nil, arg.Keys)
	}), nil
}
