package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/registration"
	"github.com/grigri-dev/grigri/names"
)

// userAction is the part of a command that needs the controller. user is its
// first argument, or else whoever is logged in.
type userAction func(ctx context.Context, conn *api.Conn, controller clientstore.Controller, user names.UserTag) error

// onUser gives cmd the --controller flag, and makes it act on the user that it names.
func (inv *invocation) onUser(cmd *cobra.Command, action userAction) *cobra.Command {
	controllerName := controllerFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			if err := checkUserName(args[0]); err != nil {
				return err
			}
		}
		return inv.withController(cmd.Context(), *controllerName, func(s controllerSession) error {
			return action(cmd.Context(), s.Conn, s.controller, names.NewUserTag(cmp.Or(cmd.Flags().Arg(0), s.controller.Account.User)))
		})
	}
	return cmd
}

func checkUserName(name string) error {
	if !names.IsValidUser(name) {
		return usageErrorf("%q is not a valid user name: use two or more letters and digits, which dots, hyphens and plus signs may separate", name)
	}
	return nil
}

func addUserCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-user USER [DISPLAY-NAME]",
		Short: "Add a user, and print the command with which they register",
		Long: `Add a user, and print the command with which they register.

That command works once, within a week, for whoever has it. The user may then
log in, but sees no model until you grant one.`,
		Example: `  grigri add-user bob
  grigri add-user bob Robert -c prod`,
		Args: positional("username", "display name?"),
	}
	return inv.onUser(cmd, func(ctx context.Context, conn *api.Conn, controller clientstore.Controller, user names.UserTag) error {
		added := params.AddUser{Username: user.Id(), DisplayName: cmd.Flags().Arg(1)}
		key, err := conn.AddUser(ctx, added)
		if err != nil {
			return err
		}
		command, err := inv.registerCommandFor(ctx, controller, user, key)
		if err != nil {
			return err
		}
		who := fmt.Sprintf("%q", user.Id())
		if added.DisplayName != "" {
			who = fmt.Sprintf("%q", added.DisplayName+" ("+user.Id()+")")
		}
		return inv.print(fmt.Sprintf("User %s added\nPlease send this command to %s:\n    %s\n\n"+
			"%[1]s has not been granted access to any models. You can use \"grigri grant\" to grant access.\n", who, user.Id(), command))
	})
}

func (inv *invocation) registerCommandFor(ctx context.Context, controller clientstore.Controller, user names.UserTag, key []byte) (string, error) {
	// Logging in may have brought newer addresses.
	if latest, err := inv.controller(ctx, controller.Name); err == nil {
		controller = latest
	}
	token, err := registration.Token{User: user.Id(), Addresses: controller.APIAddresses, Key: key, ControllerName: controller.Name}.Encode()
	return "grigri register " + token, err
}

func changeUserPasswordCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "change-user-password [USER]",
		Short: "Change your password, or another user's",
		Long: `Change your password or, as a superuser, another user's.

The user's other connections end, and their other clients must log in again.`,
		Example: `  grigri change-user-password
  grigri change-user-password bob --no-prompt
  grigri change-user-password bob --reset`,
		Args: positional("username?"),
	}
	noPrompt := passwordOnStdinFlag(cmd)
	reset := cmd.Flags().Bool("reset", false, "End the password, and print a command with which the user registers again")
	return inv.onUser(cmd, func(ctx context.Context, conn *api.Conn, controller clientstore.Controller, user names.UserTag) error {
		if *reset {
			key, err := conn.ResetPassword(ctx, user)
			if err != nil {
				return err
			}
			command, err := inv.registerCommandFor(ctx, controller, user, key)
			if err != nil {
				return err
			}
			return inv.print(fmt.Sprintf("Password for %q has been reset.\nAsk the user to run:\n    %s\n", user.Id(), command))
		}
		chosen, err := inv.askNewPassword(ctx, "new password: ", "type new password again: ", *noPrompt)
		if err != nil {
			return err
		}
		if err := conn.SetUserPassword(ctx, user, chosen); errors.Is(err, api.ErrBroken) {
			return errors.Errorf("%v\nThe password may or may not have changed. If it has, use \"grigri login\".", err)
		} else if err != nil {
			return err
		}
		if user != conn.AuthTag() {
			inv.infof("Password for %q has been changed.", user.Id())
			return nil
		}
		inv.infof("Your password has been changed.")
		controller.Account.Password = chosen
		return errors.Annotate(inv.saveAccount(ctx, controller), `cannot save it here, so "grigri login" is needed`)
	})
}

func disableUserCommand(inv *invocation) *cobra.Command {
	return inv.onUser(&cobra.Command{
		Use:     "disable-user USER",
		Short:   "Shut a user out at once, keeping their access for later",
		Example: "  grigri disable-user bob",
		Args:    positional("username"),
	}, inv.changeUser((*api.Conn).DisableUser, "disabled"))
}

func enableUserCommand(inv *invocation) *cobra.Command {
	return inv.onUser(&cobra.Command{
		Use:     "enable-user USER",
		Short:   "Let a disabled user log in again",
		Example: "  grigri enable-user bob",
		Args:    positional("username"),
	}, inv.changeUser((*api.Conn).EnableUser, "enabled"))
}

func (inv *invocation) changeUser(change func(*api.Conn, context.Context, names.UserTag) error, done string) userAction {
	return func(ctx context.Context, conn *api.Conn, _ clientstore.Controller, user names.UserTag) error {
		if err := change(conn, ctx, user); err != nil {
			return err
		}
		inv.infof("User %q %s", user.Id(), done)
		return nil
	}
}

func removeUserCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-user USER",
		Short: "Remove a user and all their access",
		Example: `  grigri remove-user bob
  grigri remove-user bob --yes`,
		Args: positional("username"),
	}
	noPrompt := noPromptFlag(cmd)
	cmd.Flags().BoolVarP(noPrompt, "yes", "y", false, "The same as --no-prompt")
	return inv.onUser(cmd, func(ctx context.Context, conn *api.Conn, controller clientstore.Controller, user names.UserTag) error {
		if !*noPrompt {
			inv.warnf("This command will remove the user %q from the %q controller, with their access and cloud credentials.", user.Id(), controller.Name)
			if err := inv.confirm(); err != nil {
				return err
			}
		}
		return inv.changeUser((*api.Conn).RemoveUser, "removed")(ctx, conn, controller, user)
	})
}
