package agentfacades

import (
	"context"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

func registerHistoryPruner(r *facade.Registry) {
	f := r.Facade("HistoryPruner", facade.OnModel, agentapi.Version)
	watchForController(f, "Watch", func(v state.ModelView) (agentapi.HistoryBudget, error) { return v.HistoryBudget(), nil })
	facade.Trigger(f, "Prune", facade.ControllerAgent, func(ctx context.Context, c *facade.Context) error {
		return asResponsible(c).PruneHistory(ctx)
	})
}
