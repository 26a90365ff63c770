package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/names"
)

// modelRef is a model that the user named.
type modelRef struct {
	controller clientstore.Controller
	// name is owner/model, or a UUID until the model has been found.
	name string
	// uuid is empty if the client's files do not know the model.
	uuid string
}

func (m modelRef) String() string { return m.controller.Name + ":" + m.name }

func modelFlag(cmd *cobra.Command) *string {
	return cmd.Flags().StringP("model", "m", "", "The `model` to act on, as [CONTROLLER:][OWNER/]NAME")
}

func controllerFlag(cmd *cobra.Command) *string {
	return cmd.Flags().StringP("controller", "c", "", "The `controller` to act on")
}

func (inv *invocation) readFiles(ctx context.Context) (*clientstore.Files, error) {
	store, err := clientstore.Locate(inv.Getenv)
	if err != nil {
		return nil, err
	}
	return store.Read(ctx)
}

// updateFiles records what has already happened, and so outlasts an interrupt.
func (inv *invocation) updateFiles(ctx context.Context, change func(*clientstore.Files) error) error {
	store, err := clientstore.Locate(inv.Getenv)
	if err != nil {
		return err
	}
	return store.Update(context.WithoutCancel(ctx), change)
}

// controller returns the named controller, or the current one if name is empty.
func (inv *invocation) controller(ctx context.Context, name string) (clientstore.Controller, error) {
	files, err := inv.readFiles(ctx)
	if err != nil {
		return clientstore.Controller{}, err
	}
	return inv.chooseController(files, name)
}

func (inv *invocation) chooseController(files *clientstore.Files, name string) (clientstore.Controller, error) {
	return files.Choose(name, inv.Getenv)
}

func splitModel(text string) (controller, model string) {
	if controller, model, ok := strings.Cut(text, ":"); ok {
		return controller, model
	}
	return "", text
}

// model looks up [CONTROLLER:][OWNER/]NAME in the client's files alone. What is
// left out comes from the environment, and then from the current selection.
func (inv *invocation) model(ctx context.Context, text string) (modelRef, error) {
	files, err := inv.readFiles(ctx)
	if err != nil {
		return modelRef{}, err
	}
	controllerName, name := splitModel(text)
	if text == "" {
		_, name = splitModel(inv.Getenv("JUJU_MODEL"))
	}
	controller, err := inv.chooseController(files, controllerName)
	if err != nil {
		return modelRef{}, err
	}
	if name = cmp.Or(name, files.CurrentModel(controller.Name)); name == "" {
		return modelRef{}, errors.Errorf("no model is selected on controller %s\n%s", controller.Name, modelHint(files.Models(controller.Name)))
	}
	if !strings.Contains(name, "/") && !names.IsValidModel(name) {
		name = controller.Account.User + "/" + name
	}
	return modelRef{controller: controller, name: name, uuid: files.Models(controller.Name)[name]}, nil
}

func modelHint(models map[string]string) string {
	const add = `Add one with "grigri add-model NAME"`
	if len(models) == 0 {
		return add + "."
	}
	return fmt.Sprintf(`%s, or select one with "grigri switch NAME": %s.`, add, strings.Join(slices.Sorted(maps.Keys(models)), ", "))
}

// findModel asks the controller for a model, since another client may have made
// or replaced it, and remembers the answer.
func (inv *invocation) findModel(ctx context.Context, ref modelRef) (modelRef, error) {
	conn, err := inv.dial(ctx, ref.controller, "")
	if err != nil {
		return modelRef{}, err
	}
	defer conn.Close()
	models, err := conn.Models(ctx)
	if err != nil {
		return modelRef{}, errors.Annotate(err, "cannot list models")
	}
	existing := map[string]string{}
	for _, model := range models {
		name := qualifiedName(model.ModelDescription)
		existing[name] = model.UUID
		if name != ref.name && model.UUID != ref.name {
			continue
		}
		if ref.uuid != model.UUID {
			if err := inv.updateFiles(ctx, func(files *clientstore.Files) error {
				files.SetModel(ref.controller.Name, name, model.UUID)
				return nil
			}); err != nil {
				// The files are only a cache here, and may well be read-only.
				inv.debugf("%v", err)
			}
		}
		return modelRef{controller: ref.controller, name: name, uuid: model.UUID}, nil
	}
	return modelRef{}, errors.NewNotFound(nil, fmt.Sprintf("model %s not found\n%s", ref, modelHint(existing)))
}

// existingModel is model, checked with the controller.
func (inv *invocation) existingModel(ctx context.Context, text string) (modelRef, error) {
	ref, err := inv.model(ctx, text)
	if err != nil {
		return modelRef{}, err
	}
	return inv.findModel(ctx, ref)
}

func qualifiedName(model params.ModelDescription) string {
	return strings.TrimPrefix(model.OwnerTag, names.UserTagKind+"-") + "/" + model.Name
}

// explainSelectionKept follows a command that would have selected a controller,
// had that not meant taking the selection from a real Juju.
func (inv *invocation) explainSelectionKept(current, wanted string) {
	inv.warnf("commands still go to %q, which is not a Grigri controller\nRun \"grigri switch %s\" to select the new one, for juju as well.", current, wanted)
}
