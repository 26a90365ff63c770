package cli

import (
	"context"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/internal/bootstrap"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/provider/local"
)

const startTimeout = 2 * time.Minute

func localCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "local (stop | start)",
		Short: "Pause and resume a controller on the local cloud",
		Example: `  grigri local stop
  grigri local start dev`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return usageErrorf("want stop or start") },
	}
	cmd.AddCommand(
		inv.onLocalController(&cobra.Command{
			Use:     "stop [CONTROLLER]",
			Short:   "Stop a controller, its machines and their workloads, keeping their data",
			Example: `  grigri local stop`,
		}, inv.stopLocal),
		inv.onLocalController(&cobra.Command{
			Use:     "start [CONTROLLER]",
			Short:   "Start a controller and its machines again, after a stop or a reboot",
			Example: `  grigri local start`,
		}, inv.startLocal),
	)
	return cmd
}

func (inv *invocation) onLocalController(cmd *cobra.Command, action func(context.Context, clientstore.Controller) error) *cobra.Command {
	cmd.Args = positional("controller?")
	name := controllerFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			if *name != "" && *name != args[0] {
				return usageErrorf("cannot act on both %q and %q", args[0], *name)
			}
			*name = args[0]
		}
		controller, err := inv.controller(cmd.Context(), *name)
		if err != nil {
			return err
		}
		if !controller.IsGrigri || controller.Cloud.Type != local.Type {
			return errors.Errorf("cannot %s controller %s: it is not on Grigri's local cloud", cmd.Name(), controller.Name)
		}
		if err := controller.CheckBootstrapped(cmd.Name()); err != nil {
			return err
		}
		return action(cmd.Context(), controller)
	}
	return cmd
}

func (inv *invocation) stopLocal(ctx context.Context, controller clientstore.Controller) error {
	inv.doing("Waiting for the machines of controller %s to stop", controller.Name)
	if err := local.Stop(ctx, controller.Cloud); err != nil {
		return err
	}
	inv.infof("Controller %[1]s is stopped. Resume it with \"grigri local start %[1]s\".", controller.Name)
	return nil
}

func (inv *invocation) startLocal(ctx context.Context, controller clientstore.Controller) error {
	info, err := apiInfo(controller)
	if err != nil {
		return err
	}
	inv.doing("Starting the machines of controller %s", controller.Name)
	if err := local.Start(ctx, controller.Cloud); err != nil {
		return err
	}
	inv.doing("Waiting for controller %s to answer", controller.Name)
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, errors.Errorf("cannot start controller %s: %v passed", controller.Name, startTimeout))
	defer cancel()
	if err := bootstrap.WaitForAPI(ctx, info); err != nil {
		return errors.Errorf("%v\nThe controller's logs are under %s.", err, controller.Cloud.Endpoint)
	}
	inv.infof("Controller %s is running.", controller.Name)
	return nil
}
