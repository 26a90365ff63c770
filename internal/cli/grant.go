package cli

import (
	"context"
	stderrors "errors"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/names"
)

func grantCommand(inv *invocation) *cobra.Command {
	return inv.changeAccess(params.GrantAccess, &cobra.Command{
		Use:   "grant USER LEVEL [MODEL...]",
		Short: "Give a user access to models or to the controller",
		Long: `Give a user access to models or to the controller.

The levels for a model are read, write and admin. Those for the controller are
login and superuser. Each includes the ones before it.`,
		Example: `  grigri grant bob write staging prod
  grigri grant alice superuser`,
	})
}

func revokeCommand(inv *invocation) *cobra.Command {
	return inv.changeAccess(params.RevokeAccess, &cobra.Command{
		Use:   "revoke USER LEVEL [MODEL...]",
		Short: "Take a level of access from a user, at once",
		Long: `Take a level of access from a user, with those above it, at once.

Revoking write leaves read, and revoking read leaves nothing. A superuser is
admin of every model whatever is revoked there.`,
		Example: `  grigri revoke bob write prod
  grigri revoke alice superuser`,
	})
}

func (inv *invocation) changeAccess(action string, cmd *cobra.Command) *cobra.Command {
	cmd.Args = cobra.MatchAll(positional("user", "permission level", "model*"), checkAccessLevel)
	return inv.onUser(cmd, func(ctx context.Context, conn *api.Conn, controller clientstore.Controller, user names.UserTag) error {
		args := cmd.Flags().Args()
		change := params.AccessChange{UserTag: user.String(), Action: action, Access: args[1]}
		if len(args) == 2 {
			return conn.ChangeAccess(ctx, change)
		}
		// A mistyped name changes nothing.
		var models []modelRef
		for _, name := range args[2:] {
			model, err := inv.modelOn(ctx, controller, name)
			if err != nil {
				return err
			}
			models = append(models, model)
		}
		var failures []error
		for _, model := range models {
			change.ModelTag = names.NewModelTag(model.uuid).String()
			failures = append(failures, errors.Annotatef(conn.ChangeAccess(ctx, change), "cannot %s access to model %s", action, model.name))
		}
		return stderrors.Join(failures...)
	})
}

// modelOn is existingModel for a command that has already chosen its controller.
func (inv *invocation) modelOn(ctx context.Context, controller clientstore.Controller, text string) (modelRef, error) {
	named, name := splitModel(text)
	if name == "" {
		return modelRef{}, usageErrorf("no model specified")
	}
	if named != "" && named != controller.Name {
		return modelRef{}, usageErrorf("model %s is not on controller %s\nPass -c %s.", text, controller.Name, named)
	}
	return inv.existingModel(ctx, controller.Name+":"+name)
}

func checkAccessLevel(_ *cobra.Command, args []string) error {
	ofController, ofModel := []string{"login", "superuser"}, []string{"read", "write", "admin"}
	level, hasModels := args[1], len(args) > 2
	switch {
	case slices.Contains(ofController, level) && hasModels:
		return errors.Errorf("%q is access to the controller, and takes no model", level)
	case slices.Contains(ofModel, level) && !hasModels:
		return errors.Errorf("%q is access to a model, but no model is specified", level)
	case !slices.Contains(ofController, level) && !slices.Contains(ofModel, level):
		return errors.Errorf("%q is not a level of access: a model has %s, and the controller has %s",
			level, strings.Join(ofModel, ", "), strings.Join(ofController, ", "))
	}
	return nil
}
