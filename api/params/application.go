package params

import (
	"encoding/json"
	"time"

	"github.com/grigri-dev/grigri/core/constraints"
)

// ApplicationsDeploy is the argument of Application.Deploy.
type ApplicationsDeploy struct {
	Applications []ApplicationDeploy `json:"applications"`
}

// ApplicationDeploy makes an application from a charm that the model has.
type ApplicationDeploy struct {
	ApplicationName string       `json:"application"`
	CharmURL        string       `json:"charm-url"`
	CharmOrigin     *CharmOrigin `json:"charm-origin,omitempty"`
	NumUnits        int          `json:"num-units"`
	// Config is text as typed, converted by each option's type. It overrides ConfigYAML.
	Config map[string]string `json:"config,omitempty"`
	// ConfigYAML maps the application's name to its settings.
	ConfigYAML  string            `json:"config-yaml"`
	Constraints constraints.Value `json:"constraints"`
	// Placement applies to the first units; the rest get new machines.
	Placement []Placement `json:"placement,omitempty"`
	// Force accepts a base that the charm does not list.
	Force bool `json:"Force"`

	Policy           string                        `json:"policy,omitempty"`
	Storage          map[string]StorageConstraints `json:"storage,omitempty"`
	AttachStorage    []string                      `json:"attach-storage,omitempty"`
	Devices          map[string]json.RawMessage    `json:"devices,omitempty"`
	EndpointBindings map[string]string             `json:"endpoint-bindings,omitempty"`
	Resources        map[string]string             `json:"resources,omitempty"`
}

// CharmOrigin says where a charm is from and what it is to run on.
type CharmOrigin struct {
	// Source is "local" or "charm-hub".
	Source       string `json:"source"`
	Architecture string `json:"architecture,omitempty"`
	// Type is "charm" or "bundle", and Hash the archive's SHA-256. They are set for what Charmhub has.
	Type string `json:"type,omitempty"`
	Hash string `json:"hash,omitempty"`
	// Revision, if nil or negative, is the channel's newest.
	Revision *int `json:"revision,omitempty"`
	// Track, Risk and Branch are the channel on Charmhub.
	Track  string `json:"track,omitempty"`
	Risk   string `json:"risk,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Base, if empty, is chosen from the model's default and the charm's list.
	Base Base `json:"base,omitzero"`
}

// ApplicationGet is the argument of Application.Get.
type ApplicationGet struct {
	ApplicationName string `json:"application"`
	BranchName      string `json:"branch"`
}

// ApplicationGetResults is the result of Application.Get.
type ApplicationGetResults struct {
	Application string `json:"application"`
	// Charm is the charm's name.
	Charm       string                   `json:"charm"`
	CharmConfig map[string]ConfigSetting `json:"config"`
	// ApplicationConfig has "trust".
	ApplicationConfig map[string]ConfigSetting `json:"application-config,omitempty"`
	Constraints       constraints.Value        `json:"constraints"`
	Base              Base                     `json:"base"`
	Channel           string                   `json:"channel"`
	// EndpointBindings has each endpoint's space, and under "" the default.
	EndpointBindings map[string]string `json:"endpoint-bindings,omitempty"`
}

// ConfigSetting is an option with its value. Values stay JSON, so that a large integer stays exact.
type ConfigSetting struct {
	Type        string `json:"type"`
	Description string `json:"description"`
	// Source is "default", "user" or "unset".
	Source  string          `json:"source"`
	Value   json.RawMessage `json:"value,omitempty"`
	Default json.RawMessage `json:"default,omitempty"`
}

// ConfigSetArgs is the argument of Application.SetConfigs.
type ConfigSetArgs struct {
	Args []ConfigSet `json:"Args"`
}

// ConfigSet changes one application's config, with fields as in ApplicationDeploy.
type ConfigSet struct {
	ApplicationName string            `json:"application"`
	Config          map[string]string `json:"config"`
	ConfigYAML      string            `json:"config-yaml"`
	Generation      string            `json:"generation"`
}

// ApplicationConfigUnsetArgs is the argument of Application.UnsetApplicationsConfig.
type ApplicationConfigUnsetArgs struct {
	Args []ApplicationUnset `json:"Args"`
}

// ApplicationUnset returns options to their defaults.
type ApplicationUnset struct {
	ApplicationName string   `json:"application"`
	Options         []string `json:"options"`
	BranchName      string   `json:"branch"`
}

// AddApplicationUnits is the argument of Application.AddUnits.
type AddApplicationUnits struct {
	ApplicationName string      `json:"application"`
	NumUnits        int         `json:"num-units"`
	Placement       []Placement `json:"placement"`
	Policy          string      `json:"policy,omitempty"`
	AttachStorage   []string    `json:"attach-storage,omitempty"`
}

// AddApplicationUnitsResults names the new units.
type AddApplicationUnitsResults struct {
	Units []string `json:"units"`
}

// DestroyUnitsParams is the argument of Application.DestroyUnit.
type DestroyUnitsParams struct {
	Units []DestroyUnitParams `json:"units"`
}

// DestroyUnitParams is one item of DestroyUnitsParams.
type DestroyUnitParams struct {
	UnitTag        string `json:"unit-tag"`
	DestroyStorage bool   `json:"destroy-storage,omitempty"`
	Force          bool   `json:"force,omitempty"`
	// MaxWait is how long Force lets the unit try to leave by itself.
	MaxWait *time.Duration `json:"max-wait,omitempty"`
	DryRun  bool           `json:"dry-run,omitempty"`
}

// DestroyApplicationsParams is the argument of Application.DestroyApplication.
type DestroyApplicationsParams struct {
	Applications []DestroyApplicationParams `json:"applications"`
}

// DestroyApplicationParams is one item of DestroyApplicationsParams.
type DestroyApplicationParams struct {
	ApplicationTag string         `json:"application-tag"`
	DestroyStorage bool           `json:"destroy-storage,omitempty"`
	Force          bool           `json:"force"`
	MaxWait        *time.Duration `json:"max-wait,omitempty"`
	DryRun         bool           `json:"dry-run,omitempty"`
}

// DestroyResults is the result of Application.DestroyUnit,
// Application.DestroyApplication and MachineManager.DestroyMachineWithParams.
type DestroyResults struct {
	Results []DestroyResult `json:"results"`
}

// DestroyResult is one item of DestroyResults.
type DestroyResult struct {
	Info  *DestroyInfo `json:"info,omitempty"`
	Error *Error       `json:"error,omitempty"`
}

// DestroyInfo says what goes, or in a dry run would go, with an entity.
type DestroyInfo struct {
	// MachineID is set when the entity is a machine.
	MachineID      string   `json:"machine-id,omitempty"`
	DestroyedUnits []Entity `json:"destroyed-units,omitempty"`
	// DestroyedContainers are those on a machine.
	DestroyedContainers []DestroyResult `json:"destroyed-containers,omitempty"`

	DetachedStorage  []Entity `json:"detached-storage,omitempty"`
	DestroyedStorage []Entity `json:"destroyed-storage,omitempty"`

	// Replaced is Grigri's own. It says that a new unit will follow this one, to keep a minimum.
	Replaced bool `json:"replaced,omitempty"`
	// ReplacedUnits is the same for a machine: those of its units, and of its containers', that a new one will follow.
	ReplacedUnits []Entity `json:"replaced-units,omitempty"`
}

// UnitsResolved is the argument of Application.ResolveUnitErrors.
type UnitsResolved struct {
	Tags Entities `json:"tags,omitzero"`
	// Retry runs the failed hook again; otherwise it counts as done.
	Retry bool `json:"retry,omitempty"`
	// All resolves every unit that is in error.
	All bool `json:"all,omitempty"`
}

// AddRelation is the argument of Application.AddRelation.
type AddRelation struct {
	// Endpoints has two items, each "application" or "application:endpoint".
	Endpoints []string `json:"endpoints"`
	ViaCIDRs  []string `json:"via-cidrs,omitempty"`
}

// AddRelationResults has each application's end of the new relation.
type AddRelationResults struct {
	Endpoints map[string]CharmRelation `json:"endpoints"`
}

// DestroyRelation is the argument of Application.DestroyRelation.
type DestroyRelation struct {
	// Endpoints is as in AddRelation. If it is empty, RelationID names the relation.
	Endpoints  []string       `json:"endpoints,omitempty"`
	RelationID *int           `json:"relation-id,omitempty"`
	Force      bool           `json:"force,omitempty"`
	MaxWait    *time.Duration `json:"max-wait,omitempty"`
}
