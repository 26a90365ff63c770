package cli

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/names"
)

func actionsCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "actions APPLICATION",
		Short: "List an application's actions",
		Example: `  grigri actions db
  grigri actions db --schema --format json`,
		Args: positional("application name"),
	}
	out := inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	schema := cmd.Flags().Bool("schema", false, "Show each action's whole schema, as YAML or JSON")
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		if *schema && *out.format == formatTabular {
			if cmd.Flags().Changed("format") {
				return nil, usageErrorf("cannot show --schema as a table: use --format yaml or json")
			}
			*out.format = formatYAML
		}
		return func(ctx context.Context, model modelConn) error {
			specs, err := model.CharmActions(ctx, names.NewApplicationTag(args[0]))
			if err != nil {
				return err
			}
			if len(specs) == 0 {
				inv.infof("No actions defined for %s.", args[0])
			}
			table := terminal.Table{Header: []string{"Action", "Description"}}
			shown := map[string]any{}
			for _, name := range terminal.SortedKeys(specs) {
				table.Add(name, strings.Join(strings.Fields(specs[name].Description), " "))
				if shown[name] = specs[name].Description; *schema {
					shown[name] = specs[name].Params
				}
			}
			return out.write(shown, table.String)
		}, applicationKind.check(args[0])
	})
}

func showActionCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show-action APPLICATION ACTION",
		Short:   "Describe an action and its parameters",
		Example: "  grigri show-action db backup",
		Args:    positional("application", "action"),
	}
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		application, name := args[0], args[1]
		return func(ctx context.Context, model modelConn) error {
			specs, err := model.CharmActions(ctx, names.NewApplicationTag(application))
			if err != nil {
				return err
			}
			spec, ok := specs[name]
			if !ok {
				return errors.Errorf("unknown action %q\nList them with \"grigri actions %s\".", name, application)
			}
			arguments, err := describeArguments(spec.Params)
			if err != nil {
				return errors.Annotate(err, "cannot read the action's schema")
			}
			return inv.print(endLine(terminal.Text(spec.Description)) + arguments)
		}, applicationKind.check(application)
	})
}

// describeArguments shows each parameter's declaration, and marks those that are required.
func describeArguments(schema json.RawMessage) (string, error) {
	var declared struct {
		Properties map[string]map[string]json.RawMessage `json:"properties"`
		Required   json.RawMessage                       `json:"required"`
	}
	if err := json.Unmarshal(schema, &declared); err != nil || len(declared.Properties) == 0 {
		return "", err
	}
	var required []string
	// Anything but a list of names requires nothing.
	_ = json.Unmarshal(declared.Required, &required)
	for _, name := range required {
		if property := declared.Properties[name]; property != nil {
			property["required"] = json.RawMessage("true")
		}
	}
	text, err := terminal.YAML(declared.Properties)
	return "\nArguments\n" + text, err
}
