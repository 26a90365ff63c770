package agentfacades

import (
	"context"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

func addMetrics(ctx context.Context, c *facade.Context, batch agentapi.MetricBatch) error {
	return c.Model.AddMetrics(ctx, c.Caller.Tag.Id(), batch)
}

func registerMetricForwarder(r *facade.Registry) {
	f := r.Facade("MetricForwarder", facade.OnModel, agentapi.Version)
	watchForController(f, "Watch", func(v state.ModelView) (agentapi.Forwarding, error) { return v.Forwarding(), nil })
	facade.Query(f, "Unsent", facade.ControllerAgent, func(ctx context.Context, c *facade.Context) ([]agentapi.UnsentBatch, error) {
		return state.ReadModel(ctx, c.Model, func(v state.ModelView) ([]agentapi.UnsentBatch, error) { return v.UnsentMetrics(), nil })
	})
	facade.Action(f, "Forget", facade.ControllerAgent, func(ctx context.Context, c *facade.Context, sent agentapi.BatchIDs) error {
		return asResponsible(c).ForgetMetrics(ctx, sent)
	})
}
