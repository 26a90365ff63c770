package agentfacades

import (
	"context"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

func registerHarvest(f *facade.Facade) {
	// After a restore the instances are listed in any case, so that those newer than the backup are reported.
	watchForController(f, "WatchHarvest", func(v state.ModelView) (bool, error) {
		return v.Config().HarvestUnknown() || v.Restored().ID != "", nil
	})
	facade.Method(f, "Strays", facade.ControllerAgent, func(ctx context.Context, c *facade.Context, args agentapi.StraysArgs) ([]string, error) {
		unknown, err := c.Model.SortInstances(ctx, args.Machines)
		if err != nil {
			return nil, err
		}
		return state.ReadModel(ctx, c.Model, func(v state.ModelView) ([]string, error) {
			if !v.Config().HarvestUnknown() {
				return nil, nil
			}
			return unknown, nil
		})
	})
}
