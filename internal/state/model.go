package state

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// Model is a set of applications and the machines that they run on.
type Model struct {
	UUID  string     `json:"uuid"`
	Name  string     `json:"name"`
	Owner string     `json:"owner"`
	Life  life.Value `json:"life"`
	// Since is when the model was made, or when its removal was asked for.
	Since        time.Time `json:"since"`
	IsController bool      `json:"is-controller,omitempty"`
	// AgentVersion is the version that the model's agents should run.
	AgentVersion version.Number    `json:"agent-version"`
	Constraints  constraints.Value `json:"constraints,omitzero"`
	// Users has the access that was granted, by user name.
	Users map[string]Access `json:"users"`
	// StorageFate is set when the model is destroyed.
	StorageFate StorageFate `json:"storage-fate,omitempty"`

	Annotations map[string]string `json:"annotations,omitempty"`
	// Cloud is nil on the controller's own cloud. ModelView.Cloud covers both.
	Cloud *cloud.Cloud `json:"cloud,omitempty"`
	// Credential is the ID of a CloudCredential, or empty.
	Credential string `json:"credential,omitempty"`
}

// Models returns every model, by owner and name.
func (v View) Models() []Model {
	models := records[Model](v.r, modelsPrefix)
	slices.SortFunc(models, func(a, b Model) int {
		return cmp.Or(strings.Compare(a.Owner, b.Owner), strings.Compare(a.Name, b.Name))
	})
	return models
}

// Model returns the model's record.
func (v ModelView) Model() Model { return lookup[Model](v.r, modelKey(v.keys.uuid)) }

func (v ModelView) checkModelAlive() error {
	if model := v.Model(); model.Life != life.Alive {
		return refuse(ErrNotAlive, "model %q is being destroyed", model.Name)
	}
	return nil
}

// ModelArgs describes a new model.
type ModelArgs struct {
	// UUID is made up if it is empty.
	UUID        string
	Name, Owner string
	Config      config.Model
	Constraints constraints.Value
	// Cloud and Region, if empty, are the controller's cloud and a cloud's default region.
	Cloud, Region string
	Credential    names.CloudCredentialTag
}

// AddModel adds an empty model, at the controller's version.
func (st *State) AddModel(ctx context.Context, args ModelArgs) (Model, error) {
	if args.UUID == "" {
		args.UUID = uuid.NewString()
	}
	var model Model
	err := st.update(ctx, func(t txn) error {
		controller, err := t.Controller()
		if err != nil {
			return err
		}
		model, err = t.addModel(args, lookup[Model](t.r, modelKey(controller.ModelUUID)).AgentVersion)
		return err
	})
	if err != nil {
		return Model{}, errors.Annotatef(err, "cannot add model %q", args.Name)
	}
	return model, nil
}

func (t txn) addModel(args ModelArgs, agentVersion version.Number) (Model, error) {
	controller := lookup[Controller](t.r, controllerKey)
	keys := modelKeys{args.UUID}
	switch {
	case controller.Life != life.Alive:
		return Model{}, refuse(ErrNotAlive, "the controller is being destroyed")
	case !names.IsValidModelName(args.Name):
		return Model{}, refuse(errors.NotValid, "a model's name has only lowercase letters, digits and hyphens, and does not start with a hyphen")
	case len(args.Name) > maxNameLength:
		return Model{}, refuse(errors.NotValid, "a name may have at most %d characters", maxNameLength)
	case !names.IsValidModel(args.UUID):
		return Model{}, refuse(errors.NotValid, "%q is not a UUID", args.UUID)
	case store.Has(t.r, modelKey(args.UUID)) || store.Any(t.r, keys.root()):
		return Model{}, refuse(errors.AlreadyExists, "the UUID %s is taken", args.UUID)
	}
	if _, err := t.User(args.Owner); err != nil {
		return Model{}, err
	}
	if err := args.Constraints.Validate(); err != nil {
		return Model{}, err
	}
	for _, other := range t.Models() {
		if other.Owner == args.Owner && other.Name == args.Name {
			return Model{}, errNameTaken("model", other.Life)
		}
	}
	target, err := t.CloudCalled(args.Cloud)
	if err != nil {
		return Model{}, err
	}
	model := Model{
		UUID: args.UUID, Name: args.Name, Owner: args.Owner, Life: life.Alive, Since: t.now,
		IsController: args.UUID == controller.ModelUUID,
		AgentVersion: agentVersion,
		Constraints:  args.Constraints,
		Users:        map[string]Access{args.Owner: AdminAccess},
	}
	if model.Cloud, err = t.placeModel(target, args.Region); err != nil {
		return Model{}, err
	}
	if model.Credential, err = t.credentialFor(target.Name, args.Credential); err != nil {
		return Model{}, err
	}
	layers, err := t.inheritance(model)
	if err != nil {
		return Model{}, err
	}
	if layers.Own, err = keepInheritedSSHKeys(args.Config, layers.Region.Inherit(layers.Inherited)); err != nil {
		return Model{}, err
	}
	t.tx.Put(modelKey(model.UUID), model)
	t.tx.Put(keys.config(), layers)
	return model, nil
}

func errNameTaken(kind string, holder life.Value) error {
	if holder != life.Alive {
		return refuse(errors.AlreadyExists, "%s already exists, and is being removed\nWait until it is gone, or choose another name.", kind)
	}
	return refuse(errors.AlreadyExists, "%s already exists\nChoose another name, or remove that one first.", kind)
}

// ConfigLayers tells apart the sources of a model's configuration.
type ConfigLayers struct {
	// Own was set on the model.
	Own config.Model `json:"own"`
	// Inherited and Region are the model defaults as they were when the model was made, or a key last reset.
	Inherited config.Model `json:"inherited"`
	Region    config.Model `json:"region,omitzero"`
}

// ConfigLayers returns the model's configuration by source.
func (v ModelView) ConfigLayers() ConfigLayers { return lookup[ConfigLayers](v.r, v.keys.config()) }

// Config returns the configuration in effect.
func (v ModelView) Config() config.Model {
	layers := v.ConfigLayers()
	return layers.Own.Inherit(layers.Region).Inherit(layers.Inherited)
}

// UpdateConfig sets some keys of the model's configuration, and resets others
// to the model defaults.
func (m *ModelState) UpdateConfig(ctx context.Context, set map[string]any, reset []string) error {
	for key, value := range set {
		if value == nil {
			reset = append(slices.Clip(reset), key)
		}
	}
	err := m.update(ctx, func(t modelTxn) (err error) {
		layers := t.ConfigLayers()
		if layers.Own, err = layers.Own.Apply(set, reset); err != nil {
			return err
		}
		if layers, err = t.inheritAgain(layers, reset); err != nil {
			return err
		}
		t.tx.Put(t.keys.config(), layers)
		return nil
	})
	return errors.Annotate(err, "cannot change the model's configuration")
}

// Remaining counts what must go before a model can be Dead.
type Remaining struct {
	Applications int `json:"applications,omitempty"`
	// Machines leaves out the controllers that go with the cloud's help.
	Machines int `json:"machines,omitempty"`
	// Models is the number of hosted models, which the controller model outlasts.
	Models  int `json:"models,omitempty"`
	Storage int `json:"storage,omitempty"`
}

// None reports whether the model is empty.
func (r Remaining) None() bool { return r == Remaining{} }

// String is such as "1 application, 2 machines".
func (r Remaining) String() string {
	var parts []string
	count := func(n int, noun string) {
		if n == 1 {
			parts = append(parts, "1 "+noun)
		} else if n > 1 {
			parts = append(parts, fmt.Sprintf("%d %ss", n, noun))
		}
	}
	count(r.Applications, "application")
	count(r.Machines, "machine")
	count(r.Storage, "storage instance")
	count(r.Models, "hosted model")
	return cmp.Or(strings.Join(parts, ", "), "nothing")
}

// Remaining counts what the model still holds.
func (v ModelView) Remaining() Remaining {
	remaining := Remaining{
		Applications: len(store.Keys(v.r, v.keys.applications())),
		Machines:     len(store.Keys(v.r, v.keys.machines())),
		Storage:      v.countStorage(),
	}
	if v.Model().IsController {
		remaining.Models = len(store.Keys(v.r, modelsPrefix)) - 1
		for _, machine := range v.Machines() {
			if machine.IsController {
				remaining.Machines--
			}
		}
		remaining.Machines += len(v.surplusControllers())
	}
	return remaining
}

// Destroy starts the removal of the model and of all that it holds.
func (m *ModelState) Destroy(ctx context.Context, how Removal) error {
	err := m.remove(ctx, func(t modelTxn) error {
		if t.Model().IsController {
			return refuse(errors.Forbidden, "it is the controller's own\nRemove it with \"grigri destroy-controller\".")
		}
		if err := t.checkModelStorage(how.Storage); err != nil {
			return err
		}
		if !how.DryRun {
			t.destroyModel(how)
		}
		return nil
	})
	return errors.Annotate(err, "cannot destroy the model")
}

func (t modelTxn) destroyModel(how Removal) {
	model := t.Model()
	if model.Life == life.Alive {
		model.Life, model.Since, model.StorageFate = life.Dying, t.now, how.Storage
		t.tx.Put(modelKey(model.UUID), model)
		t.schedule(dyingModel, model.UUID, 0)
	}
	if model.Life == life.Dying {
		t.scheduleForce(how, forceModel, model.UUID)
		how.MaxWait += CloudWait
		t.scheduleForce(how, abandonModel, model.UUID)
	}
}

// MarkDead makes a Dying model Dead, once it is empty.
func (m *ModelState) MarkDead(ctx context.Context) error {
	err := m.remove(ctx, func(t modelTxn) error {
		model := t.Model()
		if model.Life == life.Alive {
			return refuse(ErrTooEarly, "it is alive")
		}
		if remaining := t.Remaining(); !remaining.None() {
			return refuse(ErrModelNotEmpty, "it still has %s", remaining)
		}
		model.Life = life.Dead
		t.tx.Put(modelKey(model.UUID), model)
		return nil
	})
	return errors.Annotate(err, "cannot make the model dead")
}

// Remove deletes a Dead model. It is gone at once; a job purges its records.
func (m *ModelState) Remove(ctx context.Context) error {
	err := m.remove(ctx, func(t modelTxn) error {
		switch model := t.Model(); {
		case model.IsController:
			return refuse(errors.Forbidden, "it is the controller's own")
		case model.Life != life.Dead:
			return refuse(ErrTooEarly, "it is %s", model.Life)
		}
		t.tx.Delete(modelKey(m.uuid))
		t.tx.Delete(migrationsPrefix + m.uuid)
		schedulePurge(t.tx, m.uuid)
		return nil
	})
	if err == nil {
		err = m.st.runJob(ctx, purgeJobID(m.uuid))
	}
	return errors.Annotate(err, "cannot remove the model")
}
