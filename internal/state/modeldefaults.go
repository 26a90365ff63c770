package state

import (
	"context"
	"maps"
	"reflect"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/clouddef"
	"github.com/grigri-dev/grigri/internal/store"
)

const modelDefaultsPrefix = "model-defaults/"

// ModelDefaults is what a new model on one cloud inherits.
type ModelDefaults struct {
	Cloud config.Model `json:"cloud"`
	// Regions outrank Cloud.
	Regions map[string]config.Model `json:"regions,omitempty"`
}

// ModelDefaults returns a cloud's defaults. Until they are first changed, they
// are those given at bootstrap or in the cloud's definition.
func (v View) ModelDefaults(of NamedCloud) ModelDefaults {
	if changed, ok := store.Get[ModelDefaults](v.r, modelDefaultsPrefix+of.Name); ok {
		return changed
	}
	if of.Definition.IsControllerCloud {
		return ModelDefaults{Cloud: lookup[Controller](v.r, controllerKey).ModelDefaults}
	}
	// The settings were checked when the definition was saved.
	defaults := ModelDefaults{Regions: map[string]config.Model{}}
	defaults.Cloud, _ = config.New(of.Definition.Config)
	for region, values := range of.Definition.RegionConfig {
		defaults.Regions[region], _ = config.New(values)
	}
	return defaults
}

// UpdateModelDefaults sets and resets defaults of a cloud, or of one of its
// regions. A model that exists takes a new default only when that key is reset.
func (st *State) UpdateModelDefaults(ctx context.Context, cloudName, region string, set map[string]any, reset []string) error {
	err := st.update(ctx, func(t txn) error {
		target, err := t.CloudCalled(cloudName)
		if err != nil {
			return err
		}
		defaults := t.ModelDefaults(target)
		if region == "" {
			defaults.Cloud, err = defaults.Cloud.Apply(set, reset)
		} else if _, err = clouddef.Region(target.Name, target.Definition, region); err == nil {
			regions := map[string]config.Model{}
			maps.Copy(regions, defaults.Regions)
			regions[region], err = regions[region].Apply(set, reset)
			defaults.Regions = regions
		}
		t.tx.Put(modelDefaultsPrefix+target.Name, defaults)
		return err
	})
	return errors.Annotate(err, "cannot change the model defaults")
}

// inheritance returns the layers that a model would inherit if it were made now.
func (v View) inheritance(model Model) (ConfigLayers, error) {
	place := v.cloudOf(model)
	target, err := v.CloudCalled(place.Name)
	defaults := v.ModelDefaults(target)
	return ConfigLayers{Inherited: defaults.Cloud, Region: defaults.Regions[place.Region]}, err
}

// inheritAgain gives some keys of a model the defaults that hold now.
func (v ModelView) inheritAgain(layers ConfigLayers, keys []string) (ConfigLayers, error) {
	current, err := v.inheritance(v.Model())
	if err != nil {
		return layers, err
	}
	follow := func(layer, from config.Model) (config.Model, error) {
		values, changes := from.Explicit(), map[string]any{}
		for _, key := range keys {
			changes[key] = values[key]
		}
		return layer.Apply(changes, nil)
	}
	if layers.Inherited, err = follow(layers.Inherited, current.Inherited); err != nil {
		return layers, err
	}
	layers.Region, err = follow(layers.Region, current.Region)
	return layers, err
}

// withoutInherited drops the values that a model would have anyway, so that their source shows as the controller.
func withoutInherited(own, defaults config.Model) (config.Model, error) {
	var same []string
	inherited := defaults.Explicit()
	for key, value := range own.Explicit() {
		if reflect.DeepEqual(inherited[key], value) {
			same = append(same, key)
		}
	}
	return own.Apply(nil, same)
}
