package clientfacades

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func registerUpgrades(r *facade.Registry) {
	f := r.Facade("Upgrades", facade.OnModel, 1)
	facade.Method(f, "Start", facade.ModelAdmin, startUpgrade)
	facade.Query(f, "Progress", facade.ModelReader, upgradeProgress)
	facade.Trigger(f, "Abort", facade.Superuser, func(ctx context.Context, c *facade.Context) error {
		return c.State.AbortUpgrade(ctx, c.Caller.Tag.Id())
	})
}

func startUpgrade(ctx context.Context, c *facade.Context, args params.UpgradeArgs) (params.UpgradePlan, error) {
	controller, err := state.Read(ctx, c.State, state.View.Controller)
	if err != nil {
		return params.UpgradePlan{}, err
	}
	if !c.Caller.Is(facade.Superuser) {
		if controller.ModelUUID == c.ModelUUID {
			return params.UpgradePlan{}, facade.ErrPermission
		}
		// Nobody else may upload an agent.
		args.Offered = nil
	}
	plan, err := c.Model.StartUpgrade(ctx, state.UpgradeArgs{
		To: args.Version, Timeout: args.Timeout, Interrupt: args.InterruptHooks,
		IgnoreVersions: args.IgnoreAgentVersions, DryRun: args.DryRun, Offered: args.Offered,
		Connected: func(id string) bool { return c.Presence.Connected(c.ModelUUID, names.NewMachineTag(id)) },
	})
	return params.UpgradePlan{From: plan.From, Machines: plan.Machines, Upload: plan.Upload}, err
}

func upgradeProgress(ctx context.Context, c *facade.Context) (params.UpgradeProgress, error) {
	progress, err := state.ReadModel(ctx, c.Model, func(v state.ModelView) (state.UpgradeProgress, error) { return v.UpgradeProgress(), nil })
	down := progress.SetAsideDown(c.Clock.Now(), func(id string) bool { return c.Presence.Connected(c.ModelUUID, names.NewMachineTag(id)) })
	return params.UpgradeProgress{Waiting: progress.Waiting(), Failure: progress.Failure(), Down: down}, err
}
