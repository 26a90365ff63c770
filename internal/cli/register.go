package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/internal/registration"
)

func registerCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "register STRING",
		Short: "Choose your password, and add a controller to this client",
		Long: `Choose your password, and add a controller to this client.

The string comes from add-user, or from change-user-password --reset.`,
		Example: `  grigri register MEATA2JvYjAQEw4xMC4wLjAuNToxNzA3MAQg
  grigri register MEATA2JvYjAQEw4xMC4wLjAuNToxNzA3MAQg --no-prompt --name prod`,
		Args: positional("registration string"),
	}
	noPrompt := passwordOnStdinFlag(cmd)
	name := cmd.Flags().String("name", "", "The `name` to know the controller by, if not the one in the string")
	replace := cmd.Flags().Bool("replace", false, "Replace your account on a controller of that name, as after a reset")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		token, err := registration.ParseToken(args[0])
		if err != nil {
			return usageError(err)
		}
		chosen, err := inv.askNewPassword(ctx, "Enter a new password: ", "Confirm password: ", *noPrompt)
		if err == nil && *name == "" && !*noPrompt {
			if clientstore.CheckControllerName(token.ControllerName) != nil {
				token.ControllerName = ""
			}
			*name, err = inv.askWithDefault("Enter a name for this controller", token.ControllerName)
		}
		if err != nil {
			return err
		}
		controller := clientstore.Controller{
			Name: cmp.Or(*name, token.ControllerName), APIAddresses: token.Addresses, IsGrigri: true,
			Account: clientstore.Account{User: token.User, Password: chosen},
		}
		// The string works only once, so what can fail here must fail first.
		if err := inv.updateFiles(ctx, func(files *clientstore.Files) error { return checkRegistrable(files, controller.Name, *replace) }); err != nil {
			return err
		}
		inv.doing("Waiting for controller %s to answer", controller.Name)
		welcome, err := token.Redeem(ctx, chosen)
		if err != nil {
			return errors.Annotatef(err, "cannot register user %q", token.User)
		}
		inv.infof("Initial password successfully set for %s.", token.User)
		controller.UUID, controller.CACert = welcome.ControllerUUID, welcome.CACert
		return inv.keepRegistered(ctx, controller)
	}
	return cmd
}

func checkRegistrable(files *clientstore.Files, name string, replace bool) error {
	existing, err := files.Controller(name)
	switch {
	case err != nil:
		return clientstore.CheckControllerName(name)
	case !replace:
		return errors.Errorf("controller %q already exists\nPass --replace to replace your account on it, or --name to choose another name.", name)
	case password.LooksRandom(existing.Account.Password):
		return errors.Errorf("cannot replace the account on controller %s: this may be the only copy of the password of %s\n"+
			"Pass --name to choose another name.", name, existing.Account.User)
	}
	return existing.CheckGrigri("replace")
}

// servesGrigri tells a controller of ours from a real Juju, which registers users in the same way.
func servesGrigri(login params.LoginResult) bool {
	return slices.ContainsFunc(login.Facades, func(facade params.FacadeVersions) bool { return facade.Name == "AuditLog" })
}

// keepRegistered saves a controller even if logging in fails, since the registration string is spent.
func (inv *invocation) keepRegistered(ctx context.Context, controller clientstore.Controller) error {
	conn, dialErr := inv.dial(ctx, controller, "")
	if dialErr == nil {
		defer conn.Close()
		controller.Account.Access, controller.AgentVersion = controllerAccess(conn), conn.LoginResult().ServerVersion
		controller.Cloud = cloudOf(ctx, conn)
		controller.IsGrigri = servesGrigri(conn.LoginResult())
	}
	err := inv.updateFiles(ctx, func(files *clientstore.Files) error {
		existing, err := files.Controller(controller.Name)
		if err == nil && existing.UUID == controller.UUID {
			files.SetAccount(controller.Name, controller.Account)
			files.SetAPIAddresses(controller.UUID, controller.APIAddresses)
			return nil
		}
		if err == nil {
			// The name is another controller's, which this client may be alone in knowing.
			inv.warnf("%s is a different controller, and has been kept", controller.Name)
			controller.Name = strings.ToLower(controller.Name[:min(len(controller.Name), 54)] + "-" + controller.UUID[:min(len(controller.UUID), 8)])
		}
		return files.AddController(controller)
	})
	if err = cmp.Or(err, dialErr); err != nil {
		return err
	}
	return inv.welcome(ctx, conn, controller)
}

// cloudOf names the controller's cloud, which only lists of controllers show.
func cloudOf(ctx context.Context, conn *api.Conn) cloud.Cloud {
	known, _ := ask[params.CloudsResult](ctx, conn, cloudAPI, "Clouds", nil)
	for tag, described := range known.Clouds {
		if described.IsControllerCloud {
			return cloud.Cloud{Name: strings.TrimPrefix(tag, "cloud-"), Type: described.Type}
		}
	}
	return cloud.Cloud{}
}
