package cli

import (
	"context"
	"slices"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/cloudconfig"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/bootstrap"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/cloud"
)

func destroyControllerCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "destroy-controller CONTROLLER",
		Short: "Remove a controller, letting its charms stop in good order",
		Long: `Remove a controller, letting its charms stop in good order.

A controller whose models are not empty is refused without --destroy-all-models.
For one that does not answer, use kill-controller.`,
		Example: `  grigri destroy-controller dev --destroy-all-models`,
		Args:    positional("controller"),
	}
	noPrompt := noPromptFlag(cmd)
	allModels := cmd.Flags().Bool("destroy-all-models", false, "Remove the models' applications and machines too")
	force := addForceFlags(cmd, "Remove the models even if hooks fail")
	modelTimeout := cmd.Flags().Duration("model-timeout", 0, "With --force, stop waiting for hooks after this long")
	storageFate := storageFateFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if *modelTimeout != 0 && !force.force {
			return usageErrorf("--model-timeout without --force not valid")
		}
		controller, err := inv.doomedController(ctx, args[0], *noPrompt)
		if err != nil {
			return err
		}
		request := params.DestroyControllerArgs{DestroyModels: *allModels, DestroyStorage: storageFate(), Force: force.force, MaxWait: force.maxWait(*modelTimeout)}
		if err := inv.destroyHostedModels(ctx, controller, request, 0); err != nil {
			return err
		}
		if err := inv.checkLastHost(ctx, controller); err != nil {
			return err
		}
		return inv.tearDown(ctx, controller)
	}
	return cmd
}

// doomedController returns the named controller once it is sure to be Grigri's,
// and the user is sure too.
func (inv *invocation) doomedController(ctx context.Context, name string, noPrompt bool) (clientstore.Controller, error) {
	// An empty variable in a script must not come to mean the current controller.
	if name == "" {
		return clientstore.Controller{}, usageErrorf("no controller specified")
	}
	controller, err := inv.controller(ctx, name)
	if err == nil {
		err = controller.CheckBootstrapped("destroy")
	}
	if err == nil && !noPrompt {
		err = inv.confirmName("controller", name)
	}
	return controller, err
}

func (inv *invocation) destroyHostedModels(ctx context.Context, controller clientstore.Controller, request params.DestroyControllerArgs, timeout time.Duration) error {
	conn, err := inv.dial(ctx, controller, "")
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.DestroyController(ctx, request); err != nil {
		return err
	}
	inv.infof("Destroying controller %s", controller.Name)
	// The controller's own model is Dead once it holds only the controller. Until
	// then it may have enrolled hosts, which nothing else could tell to uninstall.
	return inv.waitForModels(ctx, controller, timeout, func(m params.ModelSummary) bool { return !m.IsController || m.Life != life.Dead })
}

// checkLastHost refuses to call a manual controller destroyed if it has left the one host that this client can clean.
func (inv *invocation) checkLastHost(ctx context.Context, controller clientstore.Controller) error {
	if controller.Cloud.Type != cloud.Manual {
		return nil
	}
	return inv.withController(ctx, controller.Name, func(session controllerSession) error {
		models, err := session.Models(ctx)
		own := slices.IndexFunc(models, func(m params.ModelSummary) bool { return m.IsController })
		if err != nil || own < 0 {
			return err
		}
		info, err := session.modelInfo(ctx, models[own].UUID)
		if err != nil || len(info.Machines) == 0 || info.Machines[0].ID == "0" {
			return err
		}
		return errors.Errorf("cannot clean machine %s (%s): this client logs in only to the host that it bootstrapped\n"+
			"The models are gone. Run %s there as root, and then \"grigri unregister %s\".",
			info.Machines[0].ID, info.Machines[0].InstanceID, cloudconfig.UninstallPath, controller.Name)
	})
}

// tearDown forgets the controller only once the cloud has nothing of it, so that a failure can be retried.
func (inv *invocation) tearDown(ctx context.Context, controller clientstore.Controller) error {
	inv.doing("Waiting for the machines of controller %s to stop", controller.Name)
	if err := bootstrap.Destroy(ctx, controller.Cloud, controller.UUID); err != nil {
		return errors.Errorf("%v\nFinish the job with \"grigri kill-controller %s\". If its machines are gone for good, forget it with \"grigri unregister %[2]s\".", err, controller.Name)
	}
	if err := inv.updateFiles(ctx, func(files *clientstore.Files) error {
		files.RemoveController(controller.UUID)
		return nil
	}); err != nil {
		return err
	}
	inv.infof("Controller %s destroyed.", controller.Name)
	return nil
}
