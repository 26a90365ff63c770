package cli

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/bootstrap"
	"github.com/grigri-dev/grigri/internal/clientstore"
)

const (
	recoveryRoute = "/recovery"

	noQuorumHint = `Start the controller machines that are down. If they are gone for good, run "grigri recover-controller".`
)

func recoverControllerCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover-controller",
		Short: "Carry on with one controller machine after most are lost",
		Long: `Carry on with one controller machine after most are lost.

Of those that answer, the one with the latest records becomes the only
controller. The others are refused if they come back, and the last changes that
only they had are lost. Machines and units that those changes made are left
running, and "grigri why" lists them. A controller that has quorum is left as it is.

Make sure first that the others are down, and not merely cut off from this one.`,
		Example: `  grigri recover-controller --dry-run
  grigri recover-controller -c prod --no-prompt`,
		Args: positional(),
	}
	name := controllerFlag(cmd)
	noPrompt := noPromptFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "Say what would be done, and change nothing")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		controller, err := inv.controller(cmd.Context(), *name)
		if err != nil {
			return err
		}
		if err := controller.CheckGrigri("recover"); err != nil {
			return err
		}
		return errors.Annotatef(inv.recoverController(cmd.Context(), controller, *noPrompt, *dryRun), "cannot recover controller %s", controller.Name)
	}
	return cmd
}

func (inv *invocation) recoverController(ctx context.Context, controller clientstore.Controller, noPrompt, dryRun bool) error {
	info, err := apiInfo(controller)
	if err != nil {
		return err
	}
	// The survivor cannot see a majority that only this client reaches, so every address is asked.
	inv.doing("Asking the machines of controller %s what they have", controller.Name)
	var plan params.RecoveryPlan
	var failures []string
	for _, address := range info.Addrs {
		var offered params.RecoveryPlan
		err := inv.askRoute(ctx, info, http.MethodGet, address, recoveryRoute, &offered)
		if _, refused := errors.AsType[*params.Error](err); refused {
			return err
		} else if err != nil {
			failures = append(failures, fmt.Sprintf("%s: %v", address, err))
		} else {
			plan = offered
		}
	}
	if plan.Survivor == "" {
		return errors.Errorf("none of its machines answers: %s\nStart one of them, or restore a backup.", strings.Join(failures, "; "))
	}
	dropped := strings.Join(plan.Dropped, " ")
	inv.infof("Machine %s will be the only controller. These will stop being controllers: %s", plan.Survivor, dropped)
	if dryRun {
		return nil
	}
	if !noPrompt {
		inv.warnf("If they are still running out of this machine's reach, there will be two controllers for the same models.")
		if err := inv.confirm(); err != nil {
			return err
		}
	}

	inv.doing("Waiting for machine %s to carry on alone", plan.Survivor)
	info.Addrs = plan.Addresses
	for _, address := range plan.Addresses {
		err = inv.askRoute(ctx, info, http.MethodPost, address, recoveryRoute, new(params.RecoveryPlan))
		if _, refused := errors.AsType[*params.Error](err); refused || err == nil {
			break
		}
	}
	if err != nil {
		return err
	}
	waiting, cancel := context.WithTimeoutCause(ctx, startTimeout, errors.Errorf("%v passed", startTimeout))
	defer cancel()
	if err := bootstrap.WaitForAPI(waiting, info); err != nil {
		return err
	}
	if err := inv.updateFiles(ctx, func(files *clientstore.Files) error {
		files.SetAPIAddresses(controller.UUID, plan.Addresses)
		return nil
	}); err != nil {
		return err
	}
	inv.infof("Controller %[1]s is running on machine %[2]s.\n"+
		"Remove the others with \"grigri remove-machine -m %[1]s:controller %[3]s --force\", and then run \"grigri enable-ha\".", controller.Name, plan.Survivor, dropped)
	return nil
}
