package clientfacades

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func registerControl(r *facade.Registry) {
	hooks := r.Facade("Hooks", facade.OnModel, 1)
	facade.Method(hooks, "Cancel", facade.ModelWriter, cancelHook)
	facade.Action(hooks, "Pause", facade.ModelWriter, func(ctx context.Context, c *facade.Context, args params.UnitNames) error {
		return c.Model.PauseHooks(ctx, c.Caller.Tag.Id(), args.Units...)
	})
	facade.Action(hooks, "Resume", facade.ModelWriter, func(ctx context.Context, c *facade.Context, args params.UnitNames) error {
		return c.Model.ResumeHooks(ctx, args.Units...)
	})
	facade.Method(r.Facade("Leaders", facade.OnModel, 1), "Transfer", facade.ModelWriter, transferLeadership)
}

func transferLeadership(ctx context.Context, c *facade.Context, args params.TransferLeadershipArgs) (params.LeadershipTransfer, error) {
	unit, err := c.Model.TransferLeadership(ctx, args.Application, args.Unit, func(unit string) bool {
		return c.Presence.Connected(c.ModelUUID, names.NewUnitTag(unit))
	})
	return params.LeadershipTransfer{Unit: unit, Seconds: int(state.HandoverLimit.Seconds())}, err
}
