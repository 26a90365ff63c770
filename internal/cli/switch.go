package cli

import (
	"context"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/internal/clientstore"
)

func switchCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "switch [CONTROLLER | MODEL | CONTROLLER:MODEL]",
		Short: "Show or select the current controller and model",
		Long: `Show or select the current controller and model.

A name that could be either means the controller; write :NAME for the model.
JUJU_MODEL and JUJU_CONTROLLER override the selection.`,
		Example: `  grigri switch
  grigri switch staging
  grigri switch dev:default`,
		Args: positional("target?"),
	}
	model, controller := modelFlag(cmd), controllerFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *model != "" && !strings.Contains(*model, ":") {
			args = append(args, *controller+":"+*model)
		} else {
			if *model != "" {
				args = append(args, *model)
			}
			if *controller != "" {
				args = append(args, *controller+":")
			}
		}
		switch len(args) {
		case 0:
			return inv.showSelection(cmd.Context())
		case 1:
			return inv.switchTo(cmd.Context(), args[0])
		}
		return usageErrorf("cannot switch to more than one place")
	}
	return cmd
}

func (inv *invocation) showSelection(ctx context.Context) error {
	files, err := inv.readFiles(ctx)
	if err != nil {
		return err
	}
	controller, err := inv.chooseController(files, "")
	if err != nil {
		return err
	}
	if _, name := splitModel(inv.Getenv("JUJU_MODEL")); name == "" && files.CurrentModel(controller.Name) == "" {
		return inv.printValue(controller.Name)
	}
	model, err := inv.model(ctx, "")
	if err != nil {
		return err
	}
	return inv.printValue(model.String())
}

func (inv *invocation) switchTo(ctx context.Context, target string) error {
	for _, variable := range []string{"JUJU_MODEL", "JUJU_CONTROLLER"} {
		if value := inv.Getenv(variable); value != "" {
			return errors.Errorf("cannot switch when %s is overriding the selection (set to %q)\nUnset it first.", variable, value)
		}
	}
	files, err := inv.readFiles(ctx)
	if err != nil {
		return err
	}
	controller, model := splitModel(target)
	if files.HasController(target) {
		controller, model = target, ""
	}
	var ref modelRef
	if model == "" {
		ref.controller, err = inv.chooseController(files, controller)
	} else if ref, err = inv.model(ctx, target); err == nil && ref.uuid == "" {
		ref, err = inv.findModel(ctx, ref)
	}
	if err != nil {
		return errors.Annotatef(err, "cannot switch to %q", target)
	}

	var before, after string
	if err := inv.updateFiles(ctx, func(files *clientstore.Files) error {
		before = describeSelection(files)
		files.SetCurrentController(ref.controller.Name)
		if ref.name != "" {
			files.SetCurrentModel(ref.controller.Name, ref.name)
		}
		after = describeSelection(files)
		return nil
	}); err != nil {
		return err
	}
	if before == after {
		inv.infof("%s (no change)", after)
	} else {
		inv.infof("%s", strings.TrimSpace(before+" -> "+after))
	}
	return nil
}

func describeSelection(files *clientstore.Files) string {
	controller := files.CurrentController()
	if controller == "" {
		return ""
	}
	if model := files.CurrentModel(controller); model != "" {
		return controller + ":" + model
	}
	return controller + " (controller)"
}
