package cli

import (
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/names"
)

// forcedPatience outlasts the controller's waits for agents and for instances.
// A model that stays longer has a cloud that refuses to release it.
const forcedPatience = 15 * time.Minute

func destroyModelCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "destroy-model [CONTROLLER:]MODEL",
		Short: "Remove a model with its applications and machines",
		Long: `Remove a model with its applications and machines.

The command returns once the model is gone. Interrupting it does not stop the
removal. If a failed hook holds that up, resolve it, or repeat with --force.`,
		Example: `  grigri destroy-model staging
  grigri destroy-model ci --no-prompt --force --no-wait`,
		Args: positional("model"),
	}
	noPrompt := noPromptFlag(cmd)
	force := addForceFlags(cmd, "Remove the model even if hooks fail")
	timeout := cmd.Flags().DurationP("timeout", "t", 0, "Stop waiting after this long; with --force, stop waiting for hooks")
	storageFate := storageFateFlags(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		// An empty variable in a script must not come to mean the current model.
		if _, name := splitModel(args[0]); name == "" {
			return usageErrorf("no model specified")
		}
		model, err := inv.existingModel(ctx, args[0])
		if err != nil {
			return err
		}
		if !*noPrompt {
			_, shortName, _ := strings.Cut(model.name, "/")
			if err := inv.confirmName("model", shortName); err != nil {
				return err
			}
		}
		conn, err := inv.dial(ctx, model.controller, "")
		if err != nil {
			return err
		}
		defer conn.Close()
		if err := conn.DestroyModel(ctx, params.DestroyModelParams{
			ModelTag:       names.NewModelTag(model.uuid).String(),
			Force:          force.force,
			MaxWait:        force.maxWait(*timeout),
			DestroyStorage: storageFate(),
		}); err != nil {
			return err
		}
		inv.infof("Destroying model")
		if force.force {
			// The timeout was for the hooks.
			*timeout += forcedPatience
		}
		if err := inv.waitForModels(ctx, model.controller, *timeout, func(m params.ModelSummary) bool { return m.UUID == model.uuid }); err != nil {
			return errors.Errorf("%v\nThe removal goes on. See what holds it up with \"grigri why -m %s\", or repeat with --force.", err, model)
		}
		inv.infof("Model destroyed.")
		return inv.updateFiles(ctx, func(files *clientstore.Files) error {
			files.RemoveModel(model.controller.Name, model.uuid)
			return nil
		})
	}
	return cmd
}
