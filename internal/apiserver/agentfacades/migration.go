package agentfacades

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

func registerMigrator(r *facade.Registry) {
	f := r.Facade("Migrator", facade.OnModel, agentapi.Version)
	facade.Watch(f, "Watch", facade.Agent, func(c *facade.Context, v state.View) (agentapi.MigrationStatus, error) {
		now := v.Migration(c.ModelUUID).MigrationStatus
		if now.Phase == params.PhaseDone && c.Caller.Is(facade.Machine|facade.Unit) {
			// For an agent that is still here, it is not over.
			now.Phase = params.PhaseReap
			return now, nil
		}
		_, err := v.In(c.ModelUUID)
		return now, err
	})
	facade.Action(f, "Report", facade.Machine|facade.Unit, func(ctx context.Context, c *facade.Context, report agentapi.MigrationReport) error {
		return c.Model.ReportMigration(ctx, c.Caller.Tag, report)
	})
	facade.Action(f, "Advance", facade.ControllerAgent, func(ctx context.Context, c *facade.Context, from agentapi.MigrationStatus) error {
		return c.Master(asResponsible(c)).Advance(ctx, from)
	})
}
