package cli

import (
	"cmp"
	"context"
	"strconv"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/internal/clientstore"
)

type listedController struct {
	CurrentModel string   `json:"current-model,omitempty"`
	User         string   `json:"user,omitempty"`
	Access       string   `json:"access,omitempty"`
	RecentServer string   `json:"recent-server,omitempty"`
	UUID         string   `json:"uuid"`
	APIEndpoints []string `json:"api-endpoints"`
	CACert       string   `json:"ca-cert"`
	Cloud        string   `json:"cloud"`
	Region       string   `json:"region,omitempty"`
	AgentVersion string   `json:"agent-version,omitempty"`
	ModelCount   int      `json:"model-count"`
	// MachineCount is known only after a refresh.
	MachineCount int `json:"machine-count,omitempty"`
}

type controllerList struct {
	Controllers map[string]listedController `json:"controllers"`
	Current     string                      `json:"current-controller"`
}

func controllersCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "controllers",
		Short: "List the controllers that this client knows",
		Example: `  grigri controllers
  grigri controllers --refresh`,
		Args: positional(),
	}
	out := inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	refresh := cmd.Flags().Bool("refresh", false, "Ask each controller for its models, machines and version")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		files, err := inv.readFiles(ctx)
		if err != nil {
			return err
		}
		if len(files.ControllerNames()) == 0 && *out.format == formatTabular {
			return errors.New("no controllers registered\nMake one with \"grigri bootstrap local NAME\".")
		}
		var machines map[string]int
		if *refresh {
			machines = inv.refreshControllers(ctx, files.ControllerNames())
			if files, err = inv.readFiles(ctx); err != nil {
				return err
			}
		}
		list, err := listControllers(files, machines)
		if err != nil {
			return err
		}
		if current, err := inv.chooseController(files, ""); err == nil {
			list.Current = current.Name
		}
		return out.write(list, list.table)
	}
	return cmd
}

// refreshControllers returns how many machines each has. One that does not answer is only a warning.
func (inv *invocation) refreshControllers(ctx context.Context, controllers []string) map[string]int {
	machines := map[string]int{}
	for _, name := range controllers {
		if err := inv.withController(ctx, name, func(session controllerSession) error {
			models, err := inv.syncModels(ctx, session)
			for _, model := range models {
				machines[name] += entityCount(model, "machines")
			}
			return err
		}); err != nil && ctx.Err() == nil {
			inv.warnf("cannot refresh controller %s: %v", name, err)
		}
	}
	return machines
}

func listControllers(files *clientstore.Files, machines map[string]int) (controllerList, error) {
	list := controllerList{Controllers: map[string]listedController{}}
	for _, name := range files.ControllerNames() {
		c, err := files.Controller(name)
		if err != nil {
			return list, err
		}
		list.Controllers[name] = listedController{
			CurrentModel: shortModelName(files.CurrentModel(name), c.Account.User), User: c.Account.User, Access: c.Account.Access,
			RecentServer: cmp.Or(c.APIAddresses...), UUID: c.UUID, APIEndpoints: append([]string{}, c.APIAddresses...), CACert: c.CACert,
			Cloud: c.Cloud.Name, Region: c.Cloud.Region, AgentVersion: c.AgentVersion,
			ModelCount: len(files.Models(name)), MachineCount: machines[name],
		}
	}
	return list, nil
}

func (l controllerList) table() string {
	table := terminal.Table{
		Header: []string{"Controller", "Model", "User", "Access", "Cloud/Region", "Models", "Nodes", "Version"},
		Right:  []string{"Models", "Nodes"},
	}
	for _, name := range terminal.SortedKeys(l.Controllers) {
		c, nodes := l.Controllers[name], "-"
		if c.MachineCount > 0 {
			nodes = strconv.Itoa(c.MachineCount)
		}
		if name == l.Current {
			name += "*"
		}
		table.Add(name, cmp.Or(c.CurrentModel, "-"), cmp.Or(c.User, "-"), cmp.Or(c.Access, "-"),
			cmp.Or(cloudAndRegion(c.Cloud, c.Region), "-"), strconv.Itoa(c.ModelCount), nodes, cmp.Or(c.AgentVersion, "-"))
	}
	return table.String()
}

func unregisterCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unregister CONTROLLER",
		Short: "Forget a controller on this client, and leave it running",
		Long: `Forget a controller on this client, with its password, and leave it running.

This is also the way out when a controller's host is gone for good, so that
kill-controller cannot reach it.`,
		Example: `  grigri unregister old --no-prompt`,
		Args:    positional("controller"),
	}
	noPrompt := noPromptFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		// An empty variable in a script must not come to mean the current controller.
		if args[0] == "" {
			return usageErrorf("no controller specified")
		}
		controller, err := inv.controller(ctx, args[0])
		if err != nil {
			return err
		}
		if controller.CheckBootstrapped("destroy") == nil {
			inv.warnf("Whatever is left of controller %s stays at %s, and this client will no longer be able to destroy it.", controller.Name, controller.Cloud.Endpoint)
		}
		if !*noPrompt {
			inv.warnf("This command will forget the address and the password of controller %s.", controller.Name)
			if err := inv.confirm(); err != nil {
				return err
			}
		}
		return inv.updateFiles(ctx, func(files *clientstore.Files) error {
			files.Unregister(controller.Name)
			return nil
		})
	}
	return cmd
}
