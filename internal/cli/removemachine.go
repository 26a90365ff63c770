package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
)

func removeMachineCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-machine MACHINE...",
		Short: "Remove machines and stop their instances",
		Example: `  grigri remove-machine 2
  grigri remove-machine 2 3 --force --no-prompt`,
	}
	destroyStorage := destroyStorageFlag(cmd)
	keep := cmd.Flags().Bool("keep-instance", false, "Leave the instances running, if the cloud allows")
	return inv.asRemoval(cmd, machineKind, "Remove the machines' units too",
		func(ctx context.Context, model modelConn, r removal) ([]params.DestroyResult, error) {
			return model.DestroyMachines(ctx, params.DestroyMachinesParams{MachineTags: r.tags, Force: r.force, Keep: *keep, DestroyStorage: *destroyStorage, MaxWait: r.maxWait, DryRun: r.dryRun})
		})
}
