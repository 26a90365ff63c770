package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
)

func retryProvisioningCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retry-provisioning (MACHINE... | --all)",
		Short: "Try again to start machines that failed to",
		Long: `Try again to start machines whose status is "provisioning error".

The failed instance is deleted, and a new one starts with the model's present
config. A machine from "add-machine --cloud-init" waits again for a host to
boot the same user-data.`,
		Example: `  grigri retry-provisioning 2 3
  grigri retry-provisioning --all`,
		Args: positional("machine*"),
	}
	all := cmd.Flags().Bool("all", false, "Retry every machine that failed")
	return inv.onModel(cmd, func(machines []string) (modelAction, error) {
		switch {
		case *all && len(machines) > 0:
			return nil, usageErrorf("cannot use --all with machine ids")
		case !*all && len(machines) == 0:
			return nil, usageErrorf("no machine specified")
		}
		request := params.RetryProvisioningArgs{All: *all}
		if err := machineKind.check(machines...); err != nil {
			return nil, err
		}
		for _, id := range machines {
			request.Machines = append(request.Machines, machineKind.tag(id).String())
		}
		return func(ctx context.Context, model modelConn) error { return model.RetryProvisioning(ctx, request) }, nil
	})
}
