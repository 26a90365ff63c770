package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/names"
)

// maxMachinesAtOnce keeps a slip of the finger from building a request of any size.
const maxMachinesAtOnce = 10000

func addMachineCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-machine [PLACEMENT | ssh:[USER@]HOST]",
		Short: "Add empty machines to a model",
		Example: `  grigri add-machine
  grigri add-machine lxd:1
  grigri add-machine -n 3 --constraints mem=4G
  grigri add-machine ssh:ubuntu@10.0.0.6
  grigri add-machine --cloud-init --name web-1`,
		Args: positional("placement?"),
	}
	count := countFlag(cmd, "num-machines", "The `number` of machines to add")
	cons := constraintsFlag(cmd, "constraints", "The `constraints` on the machines, such as mem=4G")
	base := baseFlag(cmd, "base", "The `base` to run, such as ubuntu@24.04")
	cloudInit := addCloudInitFlags(cmd)
	refuseFlags(cmd, "storage belongs to units; use \"grigri add-storage\"", "disks")
	enrol := addEnrolFlags(cmd)

	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		if cloudInit.wanted() {
			cloudInit.request.Base, cloudInit.request.Constraints = base.String(), *cons
			if err := enrol.refuse(true); err != nil {
				return nil, err
			}
			return cloudInit.action(inv, args, *count, enrol.addresses)
		}
		if len(args) > 0 && *count > 1 {
			return nil, usageErrorf("cannot use -n when specifying a placement directive")
		}
		if *count > maxMachinesAtOnce {
			return nil, usageErrorf("cannot add %d machines at once: the limit is %d", *count, maxMachinesAtOnce)
		}
		if len(args) > 0 && strings.HasPrefix(args[0], sshPrefix) {
			return inv.prepareEnrolment(args[0], enrol, *base, *cons)
		}
		if err := enrol.refuse(false); err != nil {
			return nil, err
		}
		return func(ctx context.Context, model modelConn) error {
			machine := params.AddMachineParams{Constraints: *cons, Jobs: []string{params.JobHostUnits}}
			if *base != (charm.Base{}) {
				machine.Base = new(params.Base(*base))
			}
			if len(args) > 0 {
				machine.Placement = new(parsePlacement(args[0], model))
			}
			inv.doing("Waiting for the controller to record the machines")
			results, err := model.AddMachines(ctx, slices.Repeat([]params.AddMachineParams{machine}, *count)...)
			if err != nil {
				return err
			}
			var failures []error
			for _, result := range results {
				if result.Error == nil && names.IsContainerMachine(result.Machine) {
					inv.infof("created container %s", result.Machine)
				} else if result.Error == nil {
					inv.infof("created machine %s", result.Machine)
				} else if len(failures) == 0 || failures[len(failures)-1].Error() != result.Error.Error() {
					failures = append(failures, result.Error)
				}
			}
			return errors.Join(failures...)
		}, nil
	})
}
