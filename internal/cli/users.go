package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/names"
)

type userView struct {
	Name           string `json:"user-name"`
	DisplayName    string `json:"display-name,omitempty"`
	Access         string `json:"access"`
	DateCreated    string `json:"date-created,omitempty"`
	LastConnection string `json:"last-connection,omitempty"`
	Disabled       bool   `json:"disabled,omitempty"`
}

func exactTimeFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("exact-time", false, "Show times in full")
}

func (inv *invocation) viewUser(info params.UserInfo, exact bool) userView {
	when := func(t time.Time) string {
		switch now := inv.Clock.Now(); {
		case exact:
			return t.UTC().Format(time.RFC3339)
		case now.Sub(t) < time.Minute:
			return "just now"
		case now.Sub(t) < humanize.Day:
			return humanize.RelTime(t, now, "ago", "")
		}
		return t.Local().Format(time.DateOnly)
	}
	view := userView{
		Name: info.Username, DisplayName: info.DisplayName, Access: info.Access, Disabled: info.Disabled,
		DateCreated: when(info.DateCreated), LastConnection: "never connected",
	}
	if info.LastConnection != nil {
		view.LastConnection = when(*info.LastConnection)
	}
	return view
}

func usersCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "users [MODEL]",
		Short:   "List the users of the controller, or of a model",
		Example: "  grigri users --all\n  grigri users staging --format json",
		Args:    positional("model?"),
	}
	controllerName, exact := controllerFlag(cmd), exactTimeFlag(cmd)
	all := cmd.Flags().Bool("all", false, "Include disabled users")
	out := inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return inv.withController(cmd.Context(), *controllerName, func(s controllerSession) error {
			if len(args) > 0 {
				return inv.listModelUsers(cmd.Context(), s.Conn, s.controller, args[0], out)
			}
			return inv.listUsers(cmd.Context(), s, *all, *exact, out)
		})
	}
	return cmd
}

func (inv *invocation) listUsers(ctx context.Context, s controllerSession, all, exact bool, out output) error {
	infos, err := s.Users(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot list users")
	}
	views := []userView{}
	table := terminal.Table{Header: []string{"Name", "Display name", "Access", "Date created", "Last connection"}}
	for _, info := range infos {
		if info.Disabled && !all {
			continue
		}
		view := inv.viewUser(info, exact)
		views = append(views, view)
		if view.Disabled {
			view.LastConnection += " (disabled)"
		}
		table.Add(starOwn(view.Name, s.Conn), view.DisplayName, view.Access, view.DateCreated, view.LastConnection)
	}
	return out.write(views, func() string { return "Controller: " + terminal.Line(s.controller.Name) + "\n\n" + table.String() })
}

func starOwn(user string, conn *api.Conn) string {
	if user == conn.AuthTag().Id() {
		return user + "*"
	}
	return user
}

func (inv *invocation) listModelUsers(ctx context.Context, conn *api.Conn, controller clientstore.Controller, name string, out output) error {
	model, err := inv.modelOn(ctx, controller, name)
	if err != nil {
		return err
	}
	infos, err := conn.ModelUsers(ctx, names.NewModelTag(model.uuid))
	if err != nil {
		return errors.Annotatef(err, "cannot list the users of model %s", model.name)
	}
	type grantView struct {
		DisplayName string `json:"display-name,omitempty"`
		Access      string `json:"access"`
	}
	views := map[string]grantView{}
	table := terminal.Table{Header: []string{"Name", "Display name", "Access"}}
	for _, info := range infos {
		views[info.UserName] = grantView{info.DisplayName, info.Access}
		table.Add(starOwn(info.UserName, conn), info.DisplayName, info.Access)
	}
	return out.write(views, table.String)
}

func showUserCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show-user [USER]",
		Short:   "Describe a user, or yourself",
		Example: "  grigri show-user\n  grigri show-user bob --format json",
		Args:    positional("username?"),
	}
	exact, out := exactTimeFlag(cmd), inv.addOutput(cmd, formatYAML, formatJSON)
	return inv.onUser(cmd, func(ctx context.Context, conn *api.Conn, _ clientstore.Controller, user names.UserTag) error {
		infos, err := conn.Users(ctx, user)
		if errors.Is(err, errors.Unauthorized) && controllerAccess(conn) == "superuser" {
			return errors.NotFoundf("user %q", user.Id())
		} else if err != nil {
			return errors.Annotatef(err, "cannot show user %q", user.Id())
		}
		return out.write(inv.viewUser(infos[0], *exact), nil)
	})
}

func whoamiCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "whoami",
		Short:   "Show the current controller, model and user",
		Example: "  grigri whoami\n  grigri whoami --format json",
		Args:    positional(),
	}
	out := inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		controller, err := inv.controller(cmd.Context(), "")
		if err != nil {
			return err
		}
		if !isLoggedIn(controller) {
			return errNotLoggedIn(controller)
		}
		view := struct {
			Controller string `json:"controller"`
			Model      string `json:"model,omitempty"`
			User       string `json:"user"`
		}{Controller: controller.Name, User: controller.Account.User}
		shown := "<no-current-model>"
		if model, err := inv.model(cmd.Context(), ""); err == nil {
			view.Model = strings.TrimPrefix(model.name, view.User+"/")
			shown = view.Model
		}
		return out.write(view, func() string {
			return terminal.Text(fmt.Sprintf("Controller:  %s\nModel:       %s\nUser:        %s\n", view.Controller, shown, view.User))
		})
	}
	return cmd
}
