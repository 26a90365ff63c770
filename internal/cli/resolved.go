package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
)

func resolvedCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resolved (UNIT... | --all)",
		Short: "Run a unit's failed hook again, or skip it",
		Example: `  grigri resolved web/0
  grigri resolved --all --no-retry`,
		Args: positional("unit*"),
	}
	all := cmd.Flags().Bool("all", false, "Resolve every unit that is in error")
	noRetry := cmd.Flags().Bool("no-retry", false, "Count the failed hook as done")
	return inv.onModel(cmd, func(units []string) (modelAction, error) {
		switch {
		case *all && len(units) > 0:
			return nil, usageErrorf("cannot use --all with unit names")
		case !*all && len(units) == 0:
			return nil, usageErrorf("no unit specified")
		}
		if err := unitKind.check(units...); err != nil {
			return nil, err
		}
		request := params.UnitsResolved{All: *all, Retry: !*noRetry}
		for _, unit := range units {
			request.Tags.Entities = append(request.Tags.Entities, params.Entity{Tag: unitKind.tag(unit).String()})
		}
		return func(ctx context.Context, model modelConn) error {
			return model.ResolveUnitErrors(ctx, request)
		}, nil
	})
}
