package clientfacades

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/yamlin"
)

// trustKey arrives among a charm's options, but is the application's own.
const trustKey = "trust"

func trustOption() charm.Option {
	return charm.Option{
		Type:        charm.TypeBoolean,
		Description: "Whether the application may use the cloud's credentials.",
		Default:     json.RawMessage("false"),
	}
}

// deployed is an application with its charm.
type deployed struct {
	state.Application
	charm state.Charm
	// spaces is by endpoint.
	spaces map[string]string
}

func readApplication(ctx context.Context, c *facade.Context, name string) (deployed, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (app deployed, err error) {
		if app.Application, err = v.Application(name); err == nil {
			app.spaces = v.EndpointBindings(app.Application)
			app.charm, err = v.Charm(app.CharmURL)
		}
		return app, err
	})
}

func getApplication(ctx context.Context, c *facade.Context, args params.ApplicationGet) (params.ApplicationGetResults, error) {
	if err := refuseAny(branches(args.BranchName)); err != nil {
		return params.ApplicationGetResults{}, err
	}
	app, err := readApplication(ctx, c, args.ApplicationName)
	if err != nil {
		return params.ApplicationGetResults{}, err
	}
	settings := make(map[string]params.ConfigSetting)
	for name, option := range app.charm.Config.Options {
		settings[name] = describeSetting(option, app.Config[name])
	}
	var trust json.RawMessage
	if app.Trust {
		trust = json.RawMessage("true")
	}
	return params.ApplicationGetResults{
		Application:       app.Name,
		Charm:             app.charm.Meta.Name,
		CharmConfig:       settings,
		ApplicationConfig: map[string]params.ConfigSetting{trustKey: describeSetting(trustOption(), trust)},
		Constraints:       app.Constraints,
		Base:              wireBase(app.Base),
		Channel:           app.CharmhubChannel(),
		EndpointBindings:  app.spaces,
	}, nil
}

func describeSetting(option charm.Option, set json.RawMessage) params.ConfigSetting {
	setting := params.ConfigSetting{Type: option.Type, Description: option.Description, Default: option.Default, Source: "unset"}
	switch {
	case set != nil:
		setting.Source, setting.Value = "user", set
	case option.Default != nil:
		setting.Source, setting.Value = "default", option.Default
	}
	return setting
}

func setConfigs(ctx context.Context, c *facade.Context, args params.ConfigSetArgs) (params.ErrorResults, error) {
	return errorResults(args.Args, func(arg params.ConfigSet) error {
		if err := refuseAny(branches(arg.Generation)); err != nil {
			return err
		}
		app, err := readApplication(ctx, c, arg.ApplicationName)
		if err != nil {
			return err
		}
		change, err := parseConfig(app.charm.Config, app.Name, arg.ConfigYAML, arg.Config)
		if err != nil {
			return errors.Annotatef(err, "cannot configure %q", app.Name)
		}
		return c.Model.UpdateApplicationConfig(ctx, app.Name, change)
	}), nil
}

func unsetConfigs(ctx context.Context, c *facade.Context, args params.ApplicationConfigUnsetArgs) (params.ErrorResults, error) {
	return errorResults(args.Args, func(arg params.ApplicationUnset) error {
		if err := refuseAny(branches(arg.BranchName)); err != nil {
			return err
		}
		resets := make(charm.Settings)
		for _, name := range arg.Options {
			resets[name] = nil
		}
		return c.Model.UpdateApplicationConfig(ctx, arg.ApplicationName, splitTrust(resets))
	}), nil
}

// parseConfig converts a YAML document and then text values, which override it.
func parseConfig(declared charm.Config, application, document string, text map[string]string) (state.ConfigChange, error) {
	accepted := charm.Config{Options: map[string]charm.Option{}}
	maps.Copy(accepted.Options, declared.Options)
	accepted.Options[trustKey] = trustOption()

	values, err := settingsNode(application, document)
	if err != nil {
		return state.ConfigChange{}, err
	}
	fromYAML, err := accepted.ParseYAML(values)
	if err != nil {
		return state.ConfigChange{}, err
	}
	fromText, err := accepted.ParseText(text)
	if err != nil {
		return state.ConfigChange{}, err
	}
	settings := make(charm.Settings)
	maps.Copy(settings, fromYAML)
	maps.Copy(settings, fromText)
	return splitTrust(settings), nil
}

// settingsNode finds an application's settings in a document that may hold those of several.
func settingsNode(application, document string) (yamlin.Node, error) {
	root, err := yamlin.Parse("the config file", []byte(document))
	if err != nil || root.IsNull() {
		return root, err
	}
	values := root.Get(application)
	if !values.Exists() {
		return values, root.Errorf("no settings found for %q\nPut them under the key %q.", application, application)
	}
	return values, nil
}

func splitTrust(settings charm.Settings) state.ConfigChange {
	change := state.ConfigChange{Settings: settings}
	if value, ok := settings[trustKey]; ok {
		change.Trust = new(string(value) == "true")
		delete(settings, trustKey)
	}
	return change
}
