package agentfacades

import (
	"context"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func registerUpgrader(r *facade.Registry) {
	f := r.Facade("Upgrader", facade.OnModel, agentapi.Version)
	facade.Watch(f, "Watch", facade.Machine, func(c *facade.Context, v state.View) (agentapi.UpgradeOrders, error) {
		model, err := v.In(c.ModelUUID)
		if err != nil {
			return agentapi.UpgradeOrders{}, err
		}
		return model.UpgradeOrders(c.Caller.Tag.Id())
	})
	facade.Action(f, "Report", facade.Machine, func(ctx context.Context, c *facade.Context, report agentapi.UpgradeReport) error {
		return c.Model.ReportUpgrade(ctx, c.Caller.Tag.Id(), report)
	})
	facade.Action(f, "Holding", facade.Machine, func(ctx context.Context, c *facade.Context, args agentapi.HoldArgs) error {
		return c.Model.ReportHolding(ctx, c.Caller.Tag.Id(), args.Attempt)
	})
	facade.Query(f, "Unheld", facade.ControllerAgent, func(ctx context.Context, c *facade.Context) (agentapi.Unheld, error) {
		connected := func(modelUUID, id string) bool { return c.Presence.Connected(modelUUID, names.NewMachineTag(id)) }
		return state.Read(ctx, c.State, func(v state.View) (agentapi.Unheld, error) {
			return agentapi.Unheld{Machines: v.Unheld(connected)}, nil
		})
	})
}
