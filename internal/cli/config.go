package cli

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

func configCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config APPLICATION [KEY | KEY=VALUE...]",
		Short: "Show or change an application's configuration",
		Long: `Show or change an application's configuration.

All of the changes apply together, or none does. KEY=@FILE takes the value from
a file. A file given to --file has the settings under the application's name,
or is this command's own output.`,
		Example: `  grigri config web
  grigri config web port
  grigri config web port=8443 certificate=@cert.pem
  grigri config web --reset port,certificate`,
		Args: positional("application name", "setting*"),
	}
	out := inv.addOutput(cmd, formatYAML, formatJSON)
	files := cmd.Flags().StringArray("file", nil, "Take settings from a YAML `file`, or - for standard input")
	reset := cmd.Flags().StringSlice("reset", nil, "Return these `keys` to their defaults")

	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		application := args[0]
		if err := applicationKind.check(application); err != nil {
			return nil, err
		}
		request, err := inv.readConfigRequest(args[1:], *files, *reset)
		return func(ctx context.Context, model modelConn) error {
			current, err := model.ApplicationConfig(ctx, application)
			if err != nil {
				return err
			}
			all := map[string]params.ConfigSetting{}
			maps.Copy(all, current.ApplicationConfig)
			maps.Copy(all, current.CharmConfig)
			options := map[string]charm.Option{}
			for name, setting := range all {
				options[name] = charm.Option{Type: setting.Type}
			}
			switch {
			case request.changes():
				changes, err := inv.applicationSettings(request.settingArgs, application, options)
				if err != nil {
					return errors.Annotatef(err, "cannot configure %s", application)
				}
				return setApplicationConfig(ctx, model, application, changes)
			case request.key != "":
				if _, err := (charm.Config{Options: options}).Option(request.key); err != nil {
					return errors.Annotatef(err, "key %q not found in %q application config or charm settings", request.key, application)
				}
				return out.writeValue(plainValue(all[request.key].Value))
			}
			return out.write(map[string]any{
				"application":        current.Application,
				"application-config": viewSettings(current.ApplicationConfig),
				"charm":              current.Charm,
				"settings":           viewSettings(current.CharmConfig),
			}, nil)
		}, err
	})
}

// setApplicationConfig sends resets as nulls in the same call, so that all changes apply or none.
func setApplicationConfig(ctx context.Context, model modelConn, application string, changes settings) error {
	args := params.ConfigSet{ApplicationName: application, Config: changes.values()}
	resets := maps.Clone(changes)
	maps.DeleteFunc(resets, func(_ string, value *string) bool { return value != nil })
	if len(resets) > 0 {
		var err error
		if args.ConfigYAML, err = terminal.YAML(map[string]settings{application: resets}); err != nil {
			return err
		}
	}
	return model.SetApplicationConfig(ctx, args)
}

// settingView has its keys in Juju's order, on which "grep -A" depends.
type settingView struct {
	Default     json.RawMessage `json:"default,omitempty"`
	Description string          `json:"description"`
	Source      string          `json:"source"`
	Type        string          `json:"type"`
	Value       json.RawMessage `json:"value,omitempty"`
}

func viewSettings(settings map[string]params.ConfigSetting) map[string]settingView {
	views := map[string]settingView{}
	for name, s := range settings {
		views[name] = settingView{Default: s.Default, Description: s.Description, Source: s.Source, Type: s.Type, Value: s.Value}
	}
	return views
}
