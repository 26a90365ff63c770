package cli

import (
	"cmp"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

// settingFlags adds --file and --reset, and returns the reader of a request for flat settings.
func (inv *invocation) settingFlags(cmd *cobra.Command) func(args []string) (configRequest, settings, error) {
	files := cmd.Flags().StringArray("file", nil, "Take settings from a YAML `file`, or - for standard input")
	reset := cmd.Flags().StringSlice("reset", nil, "Return these `keys` to their defaults")
	return func(args []string) (configRequest, settings, error) {
		request, err := inv.readConfigRequest(args, *files, *reset)
		if err != nil {
			return request, nil, err
		}
		changes, err := request.forModel()
		return request, changes, err
	}
}

func controllerConfigCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "controller-config [KEY | KEY=VALUE...]",
		Short: "Show or change a controller's configuration",
		Example: `  grigri controller-config
  grigri controller-config api-port
  grigri controller-config public-dns-address=ctl.example.com:17070`,
		Args: positional("setting*"),
	}
	controllerName, out := controllerFlag(cmd), inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	read := inv.settingFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		request, changes, err := read(args)
		if err != nil {
			return err
		}
		return inv.withController(ctx, *controllerName, func(session controllerSession) error {
			if request.changes() {
				return tell(ctx, session.Conn, controllerAPI, "ConfigSet", params.ControllerConfigSet{Config: changes.wire()})
			}
			result, err := ask[params.ControllerConfigResult](ctx, session.Conn, controllerAPI, "ControllerConfig", nil)
			if err != nil {
				return err
			}
			return showControllerConfig(out, result.Config, request.key)
		})
	}
	return cmd
}

func settingText(value any) string { return modelValueText(params.ConfigValue{Value: value}) }

func showControllerConfig(out output, values map[string]any, key string) error {
	if value, ok := values[key]; ok && *out.format == formatTabular {
		return out.writeValue(settingText(value))
	} else if ok {
		return out.write(value, nil)
	} else if key != "" {
		return errors.Errorf("key %q not found in the controller's configuration\nList the keys with \"grigri controller-config\".", key)
	}
	return out.write(values, func() string {
		table := terminal.Table{Header: []string{"Attribute", "Value"}}
		for _, key := range terminal.SortedKeys(values) {
			table.Add(key, cmp.Or(terminal.Cut(settingText(values[key]), 60), `""`))
		}
		return table.String()
	})
}
