package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
)

func removeUnitCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-unit UNIT...",
		Short: "Remove units",
		Long: `Remove units.

Each unit leaves its relations and runs its stop and remove hooks first. A
machine goes with its last unit, unless it holds storage that is kept.`,
		Example: `  grigri remove-unit web/2 web/3
  grigri remove-unit db/0 --force --no-prompt`,
	}
	destroyStorage := destroyStorageFlag(cmd)
	refuseFlags(cmd, "it is for Kubernetes; name the units to remove", "num-units")
	return inv.asRemoval(cmd, unitKind, "Remove the units even if their hooks fail",
		func(ctx context.Context, model modelConn, r removal) ([]params.DestroyResult, error) {
			var units []params.DestroyUnitParams
			for _, tag := range r.tags {
				units = append(units, params.DestroyUnitParams{UnitTag: tag, DestroyStorage: *destroyStorage, Force: r.force, MaxWait: r.maxWait, DryRun: r.dryRun})
			}
			return model.DestroyUnits(ctx, units...)
		})
}
