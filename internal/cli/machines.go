package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/internal/cli/statusview"
)

func machinesCommand(inv *invocation) *cobra.Command {
	return inv.showingMachines(&cobra.Command{
		Use:     "machines",
		Short:   "List a model's machines",
		Example: "  grigri machines --format json",
		Args:    positional(),
	}, formatTabular, formatJSON, formatYAML)
}

func showMachineCommand(inv *invocation) *cobra.Command {
	return inv.showingMachines(&cobra.Command{
		Use:     "show-machine [MACHINE...]",
		Short:   "Show the details of some machines, or of all",
		Example: "  grigri show-machine 0 1",
		Args:    positional("machine*"),
	}, formatYAML, formatJSON, formatTabular)
}

func (inv *invocation) showingMachines(cmd *cobra.Command, formats ...string) *cobra.Command {
	out := inv.addOutput(cmd, formats...)
	colour := inv.addColour(cmd)
	utc := cmd.Flags().Bool("utc", false, "Show times in UTC")
	return inv.onModel(cmd, func(ids []string) (modelAction, error) {
		times := statusview.LocalTimes(time.Local)
		if *utc {
			times = statusview.UTCTimes()
		}
		return func(ctx context.Context, model modelConn) error {
			full, err := model.Status(ctx)
			if err != nil {
				return err
			}
			view, err := statusview.NewMachines(full, ids, times)
			if err != nil {
				return err
			}
			if len(view.Machines) == 0 && *out.format == formatTabular {
				inv.infof("Model %q has no machines.", model.ref.name)
			}
			return out.write(view, func() string { return view.Table(colour()) })
		}, machineKind.check(ids...)
	})
}
