package state

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/clouddef"
	"github.com/grigri-dev/grigri/internal/store"
)

const (
	cloudsPrefix = "clouds/"

	maxClouds    = 100
	maxCloudSize = 256 << 10
)

// NamedCloud is a cloud that the controller knows.
type NamedCloud struct {
	Name       string       `json:"name"`
	Definition params.Cloud `json:"definition"`
}

func (v View) ownCloud() cloud.Cloud { return lookup[Controller](v.r, controllerKey).Cloud }

// Clouds returns the controller's own cloud, and then those that were added, in order of name.
func (v View) Clouds() []NamedCloud {
	own := v.ownCloud()
	definition := params.Cloud{Type: own.Type, AuthTypes: []string{clouddef.NoAuth}, Endpoint: own.Endpoint, IsControllerCloud: true}
	if own.Region != "" {
		definition.Regions = []params.CloudRegion{{Name: own.Region}}
	}
	return append([]NamedCloud{{own.Name, definition}}, records[NamedCloud](v.r, cloudsPrefix)...)
}

// CloudCalled returns a cloud, which with no name is the controller's own. So
// is "lxd" or "localhost" on a controller that was bootstrapped by the other name.
func (v View) CloudCalled(name string) (NamedCloud, error) {
	clouds := v.Clouds()
	var known []string
	for _, candidate := range clouds {
		if name == "" || candidate.Name == name {
			return candidate, nil
		}
		known = append(known, candidate.Name)
	}
	if builtIn := clouddef.BuiltIn(); builtIn[name].Type == clouddef.LXD && builtIn[clouds[0].Name].Type == clouddef.LXD {
		return clouds[0], nil
	}
	return NamedCloud{}, refuse(errors.NotFound, "cloud %.100q not found: this controller has %s", name, enumerate("cloud", known))
}

// Cloud returns the cloud that the model's machines are on.
func (v ModelView) Cloud() cloud.Cloud { return v.cloudOf(v.Model()) }

func (v View) cloudOf(model Model) cloud.Cloud {
	if model.Cloud != nil {
		return *model.Cloud
	}
	return v.ownCloud()
}

// placeModel returns the Cloud of a model in a region of target.
func (v View) placeModel(target NamedCloud, region string) (*cloud.Cloud, error) {
	if target.Definition.IsControllerCloud {
		_, err := clouddef.Region(target.Name, target.Definition, region)
		return nil, err
	}
	resolved, err := clouddef.Resolve(target.Name, target.Definition, region)
	if err != nil {
		return nil, err
	}
	if own := v.ownCloud(); resolved.Type == clouddef.LXD {
		if own.Type != clouddef.LXD || resolved.Endpoint != "" && resolved.Endpoint != own.Endpoint {
			return nil, refuse(errors.NotSupported, "a controller reaches only the LXD that it runs in\nGive that cloud a controller with \"grigri bootstrap %s\".", target.Name)
		}
		resolved.Endpoint, resolved.Attributes = own.Endpoint, own.Attributes
	}
	return &resolved, nil
}

// AddCloud records a cloud of any type. One that Grigri cannot drive is refused when a model asks for it.
func (st *State) AddCloud(ctx context.Context, added NamedCloud) error {
	err := st.update(ctx, func(t txn) error {
		if err := clouddef.CheckName(added.Name); err != nil {
			return err
		}
		if _, err := t.CloudCalled(added.Name); err == nil {
			return refuse(errors.AlreadyExists, "it already exists\nChange it with \"grigri update-cloud\".")
		}
		if len(store.Keys(t.r, cloudsPrefix)) >= maxClouds {
			return refuse(errors.QuotaLimitExceeded, "a controller may have at most %d", maxClouds)
		}
		return t.saveCloud(added)
	})
	return errors.Annotatef(err, "cannot add cloud %.100q", added.Name)
}

func (t txn) saveCloud(saved NamedCloud) error {
	if data, err := json.Marshal(saved); err != nil || len(data) > maxCloudSize {
		return refuse(errors.QuotaLimitExceeded, "a cloud's definition may hold at most %d KiB", maxCloudSize>>10)
	}
	saved.Definition.IsControllerCloud = false
	t.tx.Put(cloudsPrefix+saved.Name, saved)
	return clouddef.Check(saved.Definition)
}

// addedCloud returns a cloud that an operator may change, with the models that are on it.
func (v View) addedCloud(name string) (NamedCloud, []Model, error) {
	found, err := v.CloudCalled(name)
	if err == nil && found.Definition.IsControllerCloud {
		err = refuse(errors.Forbidden, "the controller runs on it")
	}
	return found, slices.DeleteFunc(v.Models(), func(m Model) bool { return m.Cloud == nil || m.Cloud.Name != name }), err
}

// UpdateCloud replaces an added cloud's definition, which must still suit its models.
func (st *State) UpdateCloud(ctx context.Context, next NamedCloud) error {
	next.Definition.IsControllerCloud = false
	err := st.update(ctx, func(t txn) error {
		current, models, err := t.addedCloud(next.Name)
		if err != nil {
			return err
		}
		if len(models) > 0 && current.Definition.Type != next.Definition.Type {
			return refuse(errors.Forbidden, "its type cannot change while it has %s", listModels(models))
		}
		for _, model := range models {
			if model.Cloud, err = t.placeModel(next, model.Cloud.Region); err != nil {
				return errors.Annotatef(err, "model %q is on it", model.Name)
			}
			t.tx.Put(modelKey(model.UUID), model)
		}
		return t.saveCloud(next)
	})
	return errors.Annotatef(err, "cannot update cloud %.100q", next.Name)
}

// RemoveCloud deletes an added cloud that has no models, with its credentials and model defaults.
func (st *State) RemoveCloud(ctx context.Context, name string) error {
	err := st.update(ctx, func(t txn) error {
		_, models, err := t.addedCloud(name)
		if err != nil {
			return err
		}
		if len(models) > 0 {
			return refuse(errors.Forbidden, "it has %s\nDestroy each first with \"grigri destroy-model\".", listModels(models))
		}
		t.tx.Reclaims()
		t.tx.Delete(cloudsPrefix + name)
		t.tx.Delete(modelDefaultsPrefix + name)
		for _, credential := range records[CloudCredential](t.r, cloudCredentialsPrefix) {
			if credential.Tag().Cloud().Id() == name {
				t.tx.Delete(cloudCredentialKey(credential.Tag()))
			}
		}
		return nil
	})
	return errors.Annotatef(err, "cannot remove cloud %.100q", name)
}

func listModels(models []Model) string {
	var listed []string
	for _, model := range models {
		listed = append(listed, model.Owner+"/"+model.Name)
	}
	return enumerate("model", listed)
}
