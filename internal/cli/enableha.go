package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/names"
)

func enableHACommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "enable-ha",
		Short: "Run a controller on three or five machines",
		Long: `Run a controller on three or five machines.

Three outlast the loss of one, and five of two. Machines named with --to are
used first, and the cloud starts the rest. Each gets its vote once it has copied
the store: follow that with "grigri status -m controller".

To replace a controller machine, remove it and run this again.`,
		Example: `  grigri enable-ha
  grigri enable-ha -n 5 --constraints mem=8G
  grigri enable-ha --to 1,2`,
		Args: positional(),
	}
	name := controllerFlag(cmd)
	count := cmd.Flags().IntP("num-controllers", "n", 0, "The `number` of controllers, 3 or 5 (default: the fewest that keeps those there are)")
	to := cmd.Flags().StringSlice("to", nil, "The `machines` of the controller model to use, or zones for new ones")
	cons := constraintsFlag(cmd, "constraints", "The `constraints` on new machines, such as mem=8G")
	out := inv.addOutput(cmd, "simple", formatJSON, formatYAML)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		spec := params.ControllersSpec{NumControllers: *count, Constraints: *cons}
		for _, placement := range *to {
			spec.Placement = append(spec.Placement, strings.TrimSpace(placement))
		}
		return inv.withController(cmd.Context(), *name, func(session controllerSession) error {
			changes, err := session.EnableHA(cmd.Context(), spec)
			if err != nil {
				return err
			}
			ids := params.ControllersChanges{Maintained: machineIDs(changes.Maintained), Added: machineIDs(changes.Added), Converted: machineIDs(changes.Converted)}
			if err := out.write(ids, func() string { return describeControllersChanges(ids) }); err != nil {
				return err
			}
			if len(ids.Added)+len(ids.Converted) > 0 {
				inv.infof("Run \"grigri show-controller\" until all are ha-enabled: this client learns their addresses then.")
			}
			return nil
		})
	}
	return cmd
}

func machineIDs(tags []string) (ids []string) {
	for _, tag := range tags {
		ids = append(ids, strings.TrimPrefix(tag, names.MachineTagKind+"-"))
	}
	return ids
}

func describeControllersChanges(ids params.ControllersChanges) (text string) {
	line := func(verb string, machines []string) {
		if len(machines) > 0 {
			text += verb + " machines: " + strings.Join(machines, ", ") + "\n"
		}
	}
	line("maintaining", ids.Maintained)
	line("adding", ids.Added)
	line("converting", ids.Converted)
	return text
}
