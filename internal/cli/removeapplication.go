package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
)

func removeApplicationCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-application APPLICATION...",
		Short: "Remove applications, with their units and relations",
		Example: `  grigri remove-application web
  grigri remove-application web db --dry-run`,
	}
	destroyStorage := destroyStorageFlag(cmd)
	return inv.asRemoval(cmd, applicationKind, "Remove the applications even if their hooks fail",
		func(ctx context.Context, model modelConn, r removal) ([]params.DestroyResult, error) {
			var applications []params.DestroyApplicationParams
			for _, tag := range r.tags {
				applications = append(applications, params.DestroyApplicationParams{ApplicationTag: tag, DestroyStorage: *destroyStorage, Force: r.force, MaxWait: r.maxWait, DryRun: r.dryRun})
			}
			return model.DestroyApplications(ctx, applications...)
		})
}
