package cli

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/clouddef"
)

type cloudView struct {
	Name    string `json:"name,omitempty"`
	Summary string `json:"summary,omitempty"`
	// Defined is Juju's word for where it is from: built-in, local to the client, or public on a controller.
	Defined string `json:"defined"`
	clouddef.Written
}

// cloudPlace is the clouds of the client or of one controller.
type cloudPlace struct {
	// controller is empty for the client.
	controller string
	clouds     map[string]params.Cloud
}

func (p cloudPlace) view(name string) cloudView {
	view := cloudView{Defined: "local", Written: clouddef.Document(p.clouds[name])}
	if _, builtIn := clouddef.BuiltIn()[name]; p.controller != "" {
		view.Defined = "public"
	} else if builtIn {
		view.Defined = "built-in"
	}
	return view
}

func placeName(controller string) string {
	if controller == "" {
		return "this client"
	}
	return "controller " + terminal.Line(controller)
}

// cloudPlaces returns the client's clouds before the controller's.
func (s cloudScope) cloudPlaces(ctx context.Context) (places []cloudPlace, err error) {
	err = s.read(ctx, func(session controllerSession) error {
		clouds, err := session.clouds(ctx)
		if err == nil {
			places = append(places, cloudPlace{session.controller.Name, clouds})
		}
		return err
	}, func(store clientstore.Store) error {
		clouds, err := clientClouds(store)
		places = append(places, cloudPlace{clouds: clouds})
		return err
	})
	return places, err
}

func cloudsCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "clouds",
		Short: "List the clouds of this client and of the current controller",
		Example: `  grigri clouds
  grigri clouds --client --format yaml`,
		Args: positional(),
	}
	scope, out := inv.addCloudScope(cmd), inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	// Juju's --all adds the public clouds, and Grigri leaves none out.
	cmd.Flags().Bool("all", false, "")
	cmd.Flags().Lookup("all").Hidden = true
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		places, err := scope.cloudPlaces(cmd.Context())
		if err != nil {
			return err
		}
		views := map[string]cloudView{}
		var tables []string
		for _, place := range places {
			table := terminal.Table{Header: []string{"Cloud", "Regions", "Default", "Type", "Source"}}
			for _, name := range terminal.SortedKeys(place.clouds) {
				definition := place.clouds[name]
				region, _ := clouddef.Region(name, definition, "") // There is always a default.
				views[name] = place.view(name)
				table.Add(name, strconv.Itoa(len(definition.Regions)), region.Name, definition.Type, views[name].Defined)
			}
			tables = append(tables, fmt.Sprintf("Clouds on %s:\n%s", placeName(place.controller), table.String()))
		}
		return out.write(views, func() string { return strings.Join(tables, "\n") })
	}
	return cmd
}

func showCloudCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show-cloud CLOUD",
		Short:   "Show a cloud's definition",
		Example: `  grigri show-cloud rack --client`,
		Args:    positional("cloud"),
	}
	scope, out := inv.addCloudScope(cmd), inv.addOutput(cmd, formatYAML, formatJSON, "display")
	withConfig := cmd.Flags().Bool("include-config", false, "Show the model defaults in the definition too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		places, err := scope.cloudPlaces(cmd.Context())
		if err != nil {
			return err
		}
		var views []cloudView
		for _, place := range places {
			if _, ok := place.clouds[args[0]]; !ok {
				continue
			}
			view := place.view(args[0])
			view.Name, view.Summary = args[0], fmt.Sprintf("Cloud %s on %s", args[0], placeName(place.controller))
			if !*withConfig {
				view.Config, view.RegionConfig = nil, nil
			}
			views = append(views, view)
		}
		if len(views) == 0 {
			return errors.Errorf("cloud %q not found\nList the clouds with \"grigri clouds\".", args[0])
		}
		if *out.format == "display" {
			*out.format = formatYAML
		}
		return out.write(views, nil)
	}
	return cmd
}
