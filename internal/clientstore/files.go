package clientstore

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"

	"github.com/grigri-dev/grigri/internal/cloud"
)

// Files is the content of a Store. Changes last only if made inside Update.
type Files struct {
	controllers controllersFile
	accounts    accountsFile
	models      modelsFile
	own         ownFile

	// added and removed name the controllers whose companion files must follow.
	added, removed []string
	sshKey         SSHKey
	// destroyed is set if those removed no longer exist.
	destroyed bool
}

// Controller is what it takes to reach a controller and log in.
type Controller struct {
	Name         string
	UUID         string
	APIAddresses []string
	CACert       string
	AgentVersion string
	Account      Account
	// Cloud has an Endpoint only if this client bootstrapped the controller.
	Cloud cloud.Cloud
	// IsGrigri is false for a controller that a real Juju recorded.
	IsGrigri bool
}

// Account is the user who is logged in to a controller.
type Account struct {
	User     string
	Password string
	// Access is the user's last known access to the controller.
	Access string
}

var validControllerName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,62}$`)

// CheckControllerName reports whether a new controller may have the name.
func CheckControllerName(name string) error {
	if !validControllerName.MatchString(name) {
		return errors.NewNotValid(nil, fmt.Sprintf(
			"cannot name a controller %q: use up to 63 lowercase letters, digits, dots, hyphens and underscores, starting with a letter or digit", name))
	}
	return nil
}

// ControllerNames returns the known controllers in order.
func (f *Files) ControllerNames() []string {
	return slices.Sorted(maps.Keys(f.controllers.Controllers))
}

// HasController reports whether the name is taken.
func (f *Files) HasController(name string) bool {
	_, ok := f.controllers.Controllers[name]
	return ok
}

// Controller returns the named controller, or a NotFound error that lists the known ones.
func (f *Files) Controller(name string) (Controller, error) {
	entry, ok := f.controllers.Controllers[name]
	if !ok {
		hint := `Make one with "grigri bootstrap local NAME".`
		if known := f.ControllerNames(); len(known) > 0 {
			hint = "Known controllers: " + strings.Join(known, ", ") + "."
		}
		return Controller{}, errors.NewNotFound(nil, fmt.Sprintf("controller %s not found\n%s", name, hint))
	}
	account := f.accounts.Controllers[name]
	controller := Controller{
		Name:         name,
		UUID:         entry.UUID,
		APIAddresses: entry.APIEndpoints,
		CACert:       entry.CACert,
		AgentVersion: entry.AgentVersion,
		Account:      Account{User: account.User, Password: account.Password, Access: account.LastKnownAccess},
		Cloud:        cloud.Cloud{Name: entry.Cloud, Type: entry.Type, Region: entry.Region},
	}
	if own, ok := f.own.Controllers[entry.UUID]; ok {
		controller.Cloud, controller.IsGrigri = cloud.Cloud(own.Cloud), true
	}
	return controller, nil
}

// CheckNameFree returns an AlreadyExists error if a controller has the name.
func (f *Files) CheckNameFree(name string) error {
	if f.HasController(name) {
		return errors.NewAlreadyExists(nil, fmt.Sprintf(
			"controller %q already exists\nUse it with \"grigri switch %s\", or choose another name.", name, name))
	}
	return nil
}

// AddController records a controller, with no models.
func (f *Files) AddController(c Controller) error {
	if err := CheckControllerName(c.Name); err != nil {
		return err
	}
	if err := f.CheckNameFree(c.Name); err != nil {
		return err
	}
	one := yaml.Node{Kind: yaml.ScalarNode, Value: "1"}
	put(&f.controllers.Controllers, c.Name, controllerEntry{
		UUID:         c.UUID,
		APIEndpoints: c.APIAddresses,
		CACert:       c.CACert,
		Cloud:        c.Cloud.Name,
		Region:       c.Cloud.Region,
		Type:         c.Cloud.Type,
		AgentVersion: c.AgentVersion,
		Other:        otherKeys{"controller-machine-count": one, "active-controller-machine-count": one},
	})
	put(&f.accounts.Controllers, c.Name, accountEntry{User: c.Account.User, Password: c.Account.Password, LastKnownAccess: c.Account.Access})
	delete(f.models.Controllers, c.Name)
	// A second name for a controller must not cost the client its way to the cloud.
	if _, known := f.own.Controllers[c.UUID]; c.IsGrigri && (!known || c.Cloud.Endpoint != "") {
		f.own.Version = ownFormat
		put(&f.own.Controllers, c.UUID, ownController{Cloud: cloudEntry(c.Cloud)})
	}
	f.added = append(f.added, c.Name)
	return nil
}

// RemoveController forgets a controller that is gone, under every name that it has.
func (f *Files) RemoveController(uuid string) {
	for name, entry := range f.controllers.Controllers {
		if entry.UUID == uuid {
			f.Unregister(name)
		}
	}
	delete(f.own.Controllers, uuid)
	f.destroyed = true
}

// Unregister forgets one name of a controller. The client's SSH key stays,
// since the controller's machines may still be running.
func (f *Files) Unregister(name string) {
	entry, ok := f.controllers.Controllers[name]
	if !ok {
		return
	}
	delete(f.controllers.Controllers, name)
	delete(f.accounts.Controllers, name)
	delete(f.models.Controllers, name)
	if f.controllers.Current == name {
		f.controllers.Current = ""
	}
	f.removed = append(f.removed, name)
	for _, other := range f.controllers.Controllers {
		if other.UUID == entry.UUID {
			return
		}
	}
	delete(f.own.Controllers, entry.UUID)
}

// CurrentController returns the selected controller's name, or "".
func (f *Files) CurrentController() string { return f.controllers.Current }

// SetCurrentController selects a controller because the user asked for just that.
func (f *Files) SetCurrentController(name string) { f.controllers.Current = name }

// OfferCurrentController selects a controller as a side effect of another
// command, and reports whether it did. It never takes the selection from a
// real Juju's controller, whose users would then be talking to the wrong one.
func (f *Files) OfferCurrentController(name string) bool {
	if current, err := f.Controller(f.controllers.Current); err == nil && !current.IsGrigri && current.Name != name {
		return false
	}
	f.controllers.Current = name
	return true
}

// Models maps each of a controller's known models, as owner/name, to its UUID.
func (f *Files) Models(controller string) map[string]string {
	uuids := map[string]string{}
	for name, entry := range f.models.Controllers[controller].Models {
		uuids[name] = entry.UUID
	}
	return uuids
}

// SetModel records a model, named as owner/name.
func (f *Files) SetModel(controller, name, uuid string) {
	f.changeModels(controller, func(m *controllerModels) {
		if m.Models[name].UUID != uuid {
			put(&m.Models, name, modelEntry{UUID: uuid, Type: "iaas"})
		}
	})
}

// RemoveModel forgets a model, and deselects it.
func (f *Files) RemoveModel(controller, uuid string) {
	f.changeModels(controller, func(m *controllerModels) {
		for name, entry := range m.Models {
			if entry.UUID == uuid {
				delete(m.Models, name)
				if m.Current == name {
					m.Current = ""
				}
			}
		}
	})
}

// CurrentModel returns a controller's selected model as owner/name, or "".
func (f *Files) CurrentModel(controller string) string {
	return f.models.Controllers[controller].Current
}

// SetCurrentModel selects one of a controller's models.
func (f *Files) SetCurrentModel(controller, name string) {
	f.changeModels(controller, func(m *controllerModels) { m.Current = name })
}

// changeModels does nothing if another command has just removed the controller.
func (f *Files) changeModels(controller string, change func(*controllerModels)) {
	if f.HasController(controller) {
		models := f.models.Controllers[controller]
		change(&models)
		put(&f.models.Controllers, controller, models)
	}
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}
