package cli

import (
	"context"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/bootstrap"
	"github.com/grigri-dev/grigri/internal/clientstore"
)

func killControllerCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kill-controller CONTROLLER",
		Short: "Remove a controller and its machines, even if it does not answer",
		Long: `Remove a controller and its machines, even if it does not answer.

A controller that does answer first gets --timeout to remove its models, so that
charms can run their stop hooks, and refuses if they have storage and no flag
says what becomes of it. Otherwise LXD volumes stay, and machines that hold
storage are destroyed only with --destroy-storage.`,
		Example: `  grigri kill-controller dev
  grigri kill-controller ci --no-prompt --timeout 0`,
		Args: positional("controller"),
	}
	noPrompt := noPromptFlag(cmd)
	timeout := cmd.Flags().DurationP("timeout", "t", 5*time.Minute, "How long the controller has to remove its models")

	storageFate := storageFateFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		controller, err := inv.doomedController(ctx, args[0], *noPrompt)
		if err != nil {
			return err
		}
		if *timeout > 0 {
			request := params.DestroyControllerArgs{DestroyModels: true, DestroyStorage: storageFate(), Force: true}
			err := inv.destroyHostedModels(ctx, controller, request, *timeout)
			if err == nil {
				if err := inv.checkLastHost(ctx, controller); err != nil {
					return err
				}
				return inv.tearDown(ctx, controller)
			} else if ctx.Err() != nil || params.ErrCode(err) == params.CodeHasPersistentStorage {
				return err
			}
			cause, _, _ := strings.Cut(err.Error(), "\n")
			inv.infof("Going straight to the cloud: %s", cause)
		}
		if destroy := storageFate(); destroy == nil || !*destroy {
			if err := checkNoMachineStorage(ctx, controller); err != nil {
				return err
			}
		}
		return inv.tearDown(ctx, controller)
	}
	return cmd
}

// checkNoMachineStorage refuses unless the cloud shows that no data would go with the controller's machines.
func checkNoMachineStorage(ctx context.Context, controller clientstore.Controller) error {
	found, err := bootstrap.StorageAtRisk(ctx, controller.Cloud, controller.UUID)
	switch {
	case err != nil:
		return errors.Errorf("cannot tell whether the machines of controller %s hold storage: %v\nPass --destroy-storage to destroy any with them. If they are gone for good, run \"grigri unregister %[1]s\".", controller.Name, err)
	case len(found) > 0:
		return errors.Errorf("cannot kill controller %s: its machines hold storage: %.1000s\nCopy what you need, then pass --destroy-storage.",
			controller.Name, strings.Join(found, ", "))
	}
	return nil
}
