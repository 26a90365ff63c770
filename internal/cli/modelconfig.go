package cli

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

func modelConfigCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "model-config [KEY | KEY=VALUE...]",
		Short: "Show or change a model's configuration",
		Example: `  grigri model-config
  grigri model-config logging-config='<root>=DEBUG'
  grigri model-config --reset update-status-hook-interval`,
		Args: positional("setting*"),
	}
	out := inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	read := inv.settingFlags(cmd)
	skipFixed := cmd.Flags().Bool("ignore-read-only-fields", false, "Skip the keys that cannot be set, such as name and uuid")

	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		request, changes, err := read(args)
		if *skipFixed {
			maps.DeleteFunc(changes, func(key string, _ *string) bool { return config.Fixed(key) })
		}
		return func(ctx context.Context, model modelConn) error {
			values, err := model.ModelConfig(ctx)
			if err != nil {
				return err
			}
			if !request.changes() {
				return showModelConfig(out, values, request.key)
			}
			for key, value := range changes {
				if _, ok := values[key]; !ok && value == nil {
					inv.warnf("key %q is not set, so there is nothing to reset: possible misspelling", key)
				}
			}
			if err := model.SetModelConfig(ctx, changes.wire()); err != nil {
				return err
			}
			inv.warnOfUnknownKeys(changes)
			return nil
		}, err
	})
}

func showModelConfig(out output, values map[string]params.ConfigValue, key string) error {
	if key != "" {
		value, ok := values[key]
		if !ok {
			return errors.Errorf("key %q not found in the model's configuration\nList the keys with \"grigri model-config\".", key)
		}
		if *out.format == formatTabular {
			return out.writeValue(modelValueText(value))
		}
		values = map[string]params.ConfigValue{key: value}
	}
	if *out.format == formatJSON {
		// Juju capitalises these two keys, in JSON alone.
		type capitalised struct {
			Value  any
			Source string
		}
		views := map[string]capitalised{}
		for key, value := range values {
			views[key] = capitalised(value)
		}
		return out.write(views, nil)
	}
	return out.write(values, func() string {
		table := terminal.Table{Header: []string{"Attribute", "From", "Value"}}
		for _, key := range terminal.SortedKeys(values) {
			text := modelValueText(values[key])
			if text == "" {
				text = `""`
			}
			table.Add(key, values[key].Source, text)
		}
		return table.String()
	})
}

func modelValueText(value params.ConfigValue) string {
	data, _ := json.Marshal(value.Value) // It came from JSON.
	return plainValue(data)
}
