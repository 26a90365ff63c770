package state

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// DefaultBase is for a machine when neither request, model nor charm names a base.
const DefaultBase = "ubuntu@24.04"

// Application is a charm deployed under a name.
type Application struct {
	Name        string            `json:"name"`
	Life        life.Value        `json:"life"`
	Created     time.Time         `json:"created"`
	CharmURL    string            `json:"charm-url"`
	Base        string            `json:"base"`
	Constraints constraints.Value `json:"constraints,omitzero"`
	// Config has the options that the operator set.
	Config charm.Settings `json:"config,omitempty"`
	Trust  bool           `json:"trust,omitempty"`
	// Resources has those of the charm's that have content.
	Resources map[string]Resource `json:"resources,omitempty"`
	Releases  Releases            `json:"releases,omitzero"`
	Handover  Handover            `json:"handover,omitzero"`
	// Exposed and Bindings are by endpoint, or under network.AllEndpoints.
	Exposed     map[string]network.Exposure `json:"exposed,omitempty"`
	Bindings    map[string]string           `json:"bindings,omitempty"`
	Annotations map[string]string           `json:"annotations,omitempty"`
	// Channel and Update matter while the charm is from Charmhub.
	Channel string `json:"channel,omitempty"`
	Update  Update `json:"update,omitzero"`

	Subordinate bool `json:"subordinate,omitempty"`
	// Forced lets the charm run on platforms that it was not built for.
	Forced bool `json:"forced,omitempty"`
	// MinUnits is the number of units that the application-scaler keeps up.
	MinUnits int `json:"min-units,omitempty"`

	// Storage is what each new unit gets, by store. StorageFate is set by a removal.
	Storage     map[string]StorageDirective `json:"storage,omitempty"`
	StorageFate StorageFate                 `json:"storage-fate,omitempty"`
}

// Application returns the named application.
func (v ModelView) Application(name string) (Application, error) {
	return find[Application](v.r, v.keys.application(name), "application", name)
}

// Applications returns the model's applications in order of name.
func (v ModelView) Applications() []Application {
	return records[Application](v.r, v.keys.applications())
}

// aliveApplication returns an application that may be added to.
func (v ModelView) aliveApplication(name string) (Application, error) {
	application, err := v.Application(name)
	if err != nil {
		return Application{}, err
	}
	if application.Life != life.Alive {
		return Application{}, refuse(ErrNotAlive, "application %q is being removed", name)
	}
	return application, v.checkModelAlive()
}

// DeployArgs describes a new application.
type DeployArgs struct {
	// Name defaults to the charm's.
	Name     string
	CharmURL string
	// Channel is the one to follow, for a charm from Charmhub.
	Channel string
	// Base defaults to one that suits the charm.
	Base        string
	Constraints constraints.Value
	Config      charm.Settings
	Trust       bool
	// Bindings is as for Bind.
	Bindings map[string]string
	// Force waives the charm's platforms and assumptions.
	Force bool
	// NumUnits and Placement are as for AddUnits, except that there may be no units.
	NumUnits  int
	Placement []string
	// Resources maps names to the ids that AddPendingResources gave.
	Resources map[string]string
	// Storage is by store. AttachStorage is as for AddUnitsWithStorage.
	Storage       map[string]StorageDirective
	AttachStorage []string
}

// Deploy adds an application with its peer relations and units, and returns the units' names.
func (m *ModelState) Deploy(ctx context.Context, args DeployArgs) ([]string, error) {
	if url, err := charm.ParseURL(args.CharmURL); err == nil && args.Name == "" {
		args.Name = url.Name
	}
	added, err := change(ctx, m, func(t modelTxn) (addition, error) {
		ch, err := t.Charm(args.CharmURL)
		if err != nil {
			return addition{}, err
		}
		if err := t.checkDeploy(args, ch); err != nil {
			return addition{}, err
		}
		application := Application{
			Name: args.Name, Life: life.Alive, Created: t.now, CharmURL: ch.URL, Channel: args.Channel,
			Constraints: args.Constraints, Trust: args.Trust,
			Subordinate: ch.Meta.Subordinate, Forced: args.Force,
		}
		if application.Base, err = t.deployBase(args, ch); err != nil {
			return addition{}, err
		}
		if err := t.checkPlatforms("deploy", application, ch); err != nil {
			return addition{}, err
		}
		if err := application.configure(ch, args.Config); err != nil {
			return addition{}, err
		}
		if err := t.bind(&application, args.Bindings, args.Placement); err != nil {
			return addition{}, err
		}
		if application.Resources, err = t.takeResources(application, ch, args.Resources); err != nil {
			return addition{}, err
		}
		if application.Storage, err = t.planStorage(ch.Meta.Storage, args.Storage); err != nil {
			return addition{}, err
		}
		t.tx.Put(t.keys.application(args.Name), application)
		for _, endpoint := range ch.Meta.Endpoints() {
			if endpoint.Role == charm.RolePeer {
				t.addRelation(Endpoint{Application: args.Name, Relation: endpoint})
			}
		}
		return t.addUnitsWithStorage(args.Name, args.NumUnits, args.Placement, args.AttachStorage)
	})
	if err != nil {
		return nil, errors.Annotatef(err, "cannot deploy %q", args.Name)
	}
	return m.st.finishAdding(ctx, added)
}

func (v ModelView) checkDeploy(args DeployArgs, ch Charm) error {
	if err := v.checkModelAlive(); err != nil {
		return err
	}
	switch {
	case !names.IsValidApplication(args.Name):
		return refuse(errors.NotValid, "an application's name has only lowercase letters, digits and hyphens, "+
			"starts with a letter, and has a letter in every part between hyphens")
	case len(args.Name) > maxNameLength:
		return refuse(errors.NotValid, "a name may have at most %d characters", maxNameLength)
	case args.NumUnits < 0:
		return refuse(errors.NotValid, "the number of units cannot be negative")
	case ch.Meta.Subordinate && args.Constraints.String() != "":
		return refuse(errors.NotValid, "a subordinate runs on its principals' machines, and so takes no constraints")
	}
	if other, err := v.Application(args.Name); err == nil {
		return errNameTaken("application", other.Life)
	}
	if err := args.Constraints.Validate(); err != nil {
		return err
	}
	if err := v.checkAssumptions(ch, args.Force); err != nil {
		return err
	}
	return v.checkConfinement(ch)
}

// checkConfinement guards the host of a local cloud, whose machines confine nothing.
func (v ModelView) checkConfinement(ch Charm) error {
	cloud := v.Cloud()
	if cloud.Type != "local" || v.Config().AllowUnconfined() {
		return nil
	}
	url, err := charm.ParseURL(ch.URL)
	if err != nil {
		return err
	}
	var risk string
	switch {
	case cloud.Attributes["root"] == "true":
		risk = "its hooks would run on this host as root, unconfined"
	case url.Schema != charm.SchemaLocal:
		risk = "it comes from Charmhub, and its hooks would run on this host unconfined"
	default:
		return nil
	}
	return refuse(errors.Forbidden, "%s\nUse LXD to confine it, or accept the risk with \"grigri model-config %s=true\".",
		risk, config.AllowUnconfinedKey)
}

// chooseBase takes the base asked for, else the preferred one, else the charm's first.
func (v ModelView) chooseBase(asked string, supported []charm.Base) (string, error) {
	if asked != "" {
		base, err := charm.ParseBase(asked)
		return base.String(), err
	}
	if base, ok := v.preferredBase(supported); ok {
		return base, nil
	}
	if len(supported) > 0 {
		return supported[0].String(), nil
	}
	return DefaultBase, nil
}

// ConfigChange is a change to an application's configuration.
type ConfigChange struct {
	// Settings has values that the charm's Config parsed. A nil one resets its option.
	Settings charm.Settings
	// Trust is left alone if nil.
	Trust *bool
}

// UpdateApplicationConfig applies the whole change or none of it.
func (m *ModelState) UpdateApplicationConfig(ctx context.Context, name string, change ConfigChange) error {
	err := m.update(ctx, func(t modelTxn) error {
		application, err := t.Application(name)
		if err != nil {
			return err
		}
		ch, err := t.Charm(application.CharmURL)
		if err != nil {
			return err
		}
		if err := application.configure(ch, change.Settings); err != nil {
			return err
		}
		if change.Trust != nil {
			application.Trust = *change.Trust
		}
		t.tx.Put(t.keys.application(name), application)
		return nil
	})
	return errors.Annotatef(err, "cannot configure %q", name)
}

func (a *Application) configure(ch Charm, changes charm.Settings) error {
	if a.Config == nil {
		a.Config = make(charm.Settings)
	}
	for name, value := range changes {
		if _, err := ch.Config.Option(name); err != nil {
			return err
		}
		if value == nil {
			delete(a.Config, name)
		} else {
			a.Config[name] = value
		}
	}
	return checkSize("an application's configuration", a.Config, maxSettingsSize)
}

// DestroyApplication starts the removal of an application, with its relations,
// and returns the units that go with it. One with neither goes at once.
func (m *ModelState) DestroyApplication(ctx context.Context, name string, how Removal) (units []string, err error) {
	units, err = change(ctx, m, func(t modelTxn) ([]string, error) {
		application, err := t.Application(name)
		if err != nil {
			return nil, err
		}
		var units []string
		for _, number := range namesUnder(t.r, t.keys.units(name)) {
			units = append(units, name+"/"+number)
			units = append(units, t.Subordinates(name+"/"+number)...)
		}
		if !how.DryRun {
			t.tx.Reclaims()
			if how.Storage != "" {
				application.StorageFate = how.Storage
				t.tx.Put(t.keys.application(name), application)
			}
			t.scheduleForce(how, forceApplication, name)
			t.destroyApplication(application)
		}
		return units, nil
	})
	return units, errors.Annotatef(err, "cannot remove application %q", name)
}

func (t modelTxn) destroyApplication(application Application) {
	if application.Life != life.Alive {
		return
	}
	name := application.Name
	application.Life = life.Dying
	t.tx.Put(t.keys.application(name), application)
	t.tx.DeletePrefix(jobsPrefix + t.keys.additions(name))
	t.schedule(dyingApplication, name, 0)
	for _, relation := range t.applicationRelations(name) {
		t.destroyRelation(relation)
	}
	t.removeApplicationIfDone(name)
}

// removeApplicationIfDone deletes a Dying application that has no units or relations left.
func (t modelTxn) removeApplicationIfDone(name string) {
	if lookup[Application](t.r, t.keys.application(name)).Life != life.Dying ||
		store.Any(t.r, t.keys.units(name)) || store.Any(t.r, t.keys.related(name)) {
		return
	}
	t.tx.Delete(t.keys.application(name))
	t.tx.Delete(t.keys.applicationStatus(name))
	t.releaseApplicationSecrets(name)
	t.tx.Delete(t.keys.leaderSettings(name))
	t.tx.Delete(t.keys.meterStatus(name))
	// They must not fall on a new application of the same name.
	t.unschedule(dyingApplication, name)
	t.unschedule(unrelatedSubordinates, name)
	t.unschedule(forceApplication, name)
	t.unschedule(handoverDeadline, name)
}
