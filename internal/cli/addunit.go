package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
)

func addUnitCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-unit APPLICATION",
		Short: "Add units to an application",
		Example: `  grigri add-unit web
  grigri add-unit web -n 3 --to 0,1`,
		Args: positional("application"),
	}
	units := addUnitFlags(cmd)
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			inv.doing("Waiting for the controller to record the units")
			added, err := model.AddUnits(ctx, params.AddApplicationUnits{
				ApplicationName: args[0],
				NumUnits:        *units.count,
				Placement:       units.placements(model),
				AttachStorage:   *units.attach,
			})
			if len(added) == 1 {
				inv.infof("added unit %s", added[0])
			} else if len(added) > 1 {
				inv.infof("added units %s to %s", added[0], added[len(added)-1])
			}
			return err
		}, cmp.Or(applicationKind.check(args[0]), units.check())
	})
}
