package cli

import (
	"cmp"
	"context"
	"io"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/names"
)

func loginCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "login [CONTROLLER]",
		Short: "Log in to a controller that this client knows",
		Example: `  grigri login -u bob
  grigri login -c prod -u bob --no-prompt`,
		Args: positional("controller?"),
	}
	controllerName := controllerFlag(cmd)
	user := cmd.Flags().StringP("user", "u", "", "The `user` to log in as")
	noPrompt := passwordOnStdinFlag(cmd)
	refuseFlags(cmd, `a password goes only to a controller whose CA is known; "grigri register" fetches it safely`, "trust")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkUserName(*user); *user != "" && err != nil {
			return err
		}
		ctx := cmd.Context()
		controller, err := inv.controller(ctx, cmp.Or(cmd.Flags().Arg(0), *controllerName))
		if errors.Is(err, errors.NotFound) {
			return errors.Errorf("%v\nTo reach a new one, ask its superuser for a \"grigri register\" command.", err)
		} else if err != nil {
			return err
		}
		conn, err := inv.logIn(ctx, &controller, *user, *noPrompt)
		if err != nil {
			return err
		}
		defer conn.Close()
		controller.Account.Access = controllerAccess(conn)
		if err := inv.saveAccount(ctx, controller); err != nil {
			return err
		}
		return inv.welcome(ctx, conn, controller)
	}
	return cmd
}

// logIn dials with the saved password if that still works, and otherwise asks, and sets the controller's Account.
func (inv *invocation) logIn(ctx context.Context, controller *clientstore.Controller, user string, noPrompt bool) (_ *api.Conn, err error) {
	saved := controller.Account
	loggedIn := saved.Password != ""
	if user == "" && !loggedIn && !noPrompt {
		if user, err = inv.askWithDefault("Enter username", saved.User); err != nil {
			return nil, err
		}
	}
	if user = cmp.Or(user, saved.User); user == "" {
		return nil, usageErrorf("no user specified")
	}
	if err := checkUserName(user); err != nil {
		return nil, err
	}
	user = names.NewUserTag(user).Id()
	if loggedIn && user != saved.User {
		return nil, errors.Errorf("cannot log in to controller %s: already logged in as %s\nRun \"grigri logout\" first.", controller.Name, saved.User)
	}
	if loggedIn && !noPrompt {
		if conn, err := inv.dial(ctx, *controller, ""); !errors.Is(err, errors.Unauthorized) {
			return conn, err
		}
	}
	secret, err := inv.askPassword(ctx, "please enter password for "+user+" on "+controller.Name+": ", noPrompt)
	if err == nil {
		err = password.CheckUser(secret)
	}
	if err != nil {
		return nil, err
	}
	controller.Account = clientstore.Account{User: user, Password: secret}
	return inv.dial(ctx, *controller, "")
}

// askWithDefault takes an empty answer, or none, for the usual one.
func (inv *invocation) askWithDefault(question, usual string) (string, error) {
	if usual != "" {
		question += " [" + usual + "]"
	}
	answer, err := inv.readLine(question + ": ")
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return cmp.Or(strings.TrimSpace(answer), usual), err
}

func controllerAccess(conn *api.Conn) string {
	if info := conn.LoginResult().UserInfo; info != nil {
		return info.ControllerAccess
	}
	return ""
}

func (inv *invocation) saveAccount(ctx context.Context, controller clientstore.Controller) error {
	return inv.updateFiles(ctx, func(files *clientstore.Files) error {
		files.SetAccount(controller.Name, controller.Account)
		return nil
	})
}

// welcome replaces the client's list of models with the user's, and selects the controller and an only model.
func (inv *invocation) welcome(ctx context.Context, conn *api.Conn, controller clientstore.Controller) error {
	inv.infof("Welcome, %s. You are now logged into %q.", controller.Account.User, controller.Name)
	listed, err := conn.Models(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot list models")
	}
	models := map[string]string{}
	for _, model := range listed {
		models[qualifiedName(model.ModelDescription)] = model.UUID
	}
	return inv.updateFiles(ctx, func(files *clientstore.Files) error {
		for name, uuid := range files.Models(controller.Name) {
			if models[name] != uuid {
				files.RemoveModel(controller.Name, uuid)
			}
		}
		for name, uuid := range models {
			files.SetModel(controller.Name, name, uuid)
			if len(models) == 1 {
				files.SetCurrentModel(controller.Name, name)
			}
		}
		switch current := files.CurrentModel(controller.Name); {
		case current != "":
			inv.infof("Current model set to %q.", current)
		case len(models) == 0:
			inv.infof("There are no models available. Ask a model's admin to run \"grigri grant %s read MODEL\".", controller.Account.User)
		default:
			inv.infof("%s", modelHint(models))
		}
		if !files.OfferCurrentController(controller.Name) {
			inv.explainSelectionKept(files.CurrentController(), controller.Name)
		}
		return nil
	})
}

func logoutCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "logout",
		Short:   "Forget your password for a controller",
		Example: "  grigri logout\n  grigri logout -c prod",
		Args:    positional(),
	}
	controllerName := controllerFlag(cmd)
	force := cmd.Flags().Bool("force", false, "Log out even if the password is one that bootstrap made up")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		remaining := 0
		err := inv.updateFiles(cmd.Context(), func(files *clientstore.Files) error {
			controller, err := inv.chooseController(files, *controllerName)
			if err != nil {
				return err
			}
			if !controller.IsGrigri {
				return errors.Errorf("cannot log out of controller %s: it is not Grigri's\nUse Juju's own client.", controller.Name)
			}
			if !*force && password.LooksRandom(controller.Account.Password) {
				return errors.Errorf("cannot log out of controller %s: bootstrap made up your password, and this may be its only copy\n"+
					"Choose one with \"grigri change-user-password\" first, or pass --force.", controller.Name)
			}
			files.SetAccount(controller.Name, clientstore.Account{User: controller.Account.User})
			for _, name := range files.ControllerNames() {
				if other, err := files.Controller(name); err == nil && isLoggedIn(other) {
					remaining++
				}
			}
			return nil
		})
		switch {
		case err != nil:
			return err
		case remaining == 0:
			inv.infof("Logged out. You are no longer logged into any controllers.")
		default:
			inv.infof("Logged out. You are still logged into %s.", english.Plural(remaining, "controller", ""))
		}
		return nil
	}
	return cmd
}

// isLoggedIn allows for Juju's client, which keeps a cookie in place of the password.
func isLoggedIn(controller clientstore.Controller) bool {
	return controller.Account.Password != "" || !controller.IsGrigri && controller.Account.User != ""
}

func errNotLoggedIn(controller clientstore.Controller) error {
	return errors.Errorf("you are not logged in to controller %s\nLog in with \"grigri login -c %[1]s\".", controller.Name)
}
