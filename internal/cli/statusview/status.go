// Package statusview turns the API's account of a model into what "grigri
// status" prints: Juju's JSON shape, and Juju's table.
//
// Clients parse the JSON strictly. A key without omitempty is one that they
// require, and no map is ever null.
package statusview

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/charm"
)

// Status is a model at one moment.
type Status struct {
	Model        model                  `json:"model"`
	Machines     map[string]machine     `json:"machines"`
	Applications map[string]application `json:"applications"`
	Storage      Storage                `json:"storage,omitzero"`
	Controller   controller             `json:"controller,omitzero"`

	relations []params.RelationStatus
}

type controller struct {
	Timestamp string `json:"timestamp"`
}

type model struct {
	Name       string `json:"name"`
	Type       string `json:"type"`
	Controller string `json:"controller"`
	Cloud      string `json:"cloud"`
	Region     string `json:"region,omitempty"`
	Version    string `json:"version"`
	Available  string `json:"upgrade-available,omitempty"`
	Status     detail `json:"model-status,omitzero"`
	SLA        string `json:"sla,omitempty"`
}

type detail struct {
	Current string     `json:"current,omitempty"`
	Message string     `json:"message,omitempty"`
	Since   string     `json:"since,omitempty"`
	Version string     `json:"version,omitempty"`
	Life    life.Value `json:"life,omitempty"`
}

type machine struct {
	Agent        detail             `json:"juju-status,omitzero"`
	Hostname     string             `json:"hostname,omitempty"`
	DNSName      string             `json:"dns-name,omitempty"`
	IPAddresses  []string           `json:"ip-addresses,omitempty"`
	InstanceID   string             `json:"instance-id,omitempty"`
	Instance     detail             `json:"machine-status,omitzero"`
	Base         params.Base        `json:"base,omitzero"`
	Containers   map[string]machine `json:"containers,omitempty"`
	Constraints  string             `json:"constraints,omitempty"`
	Hardware     string             `json:"hardware,omitempty"`
	MemberStatus string             `json:"controller-member-status,omitempty"`
	Primary      bool               `json:"ha-primary,omitempty"`

	NetworkInterfaces map[string]params.NetworkInterface `json:"network-interfaces,omitempty"`
}

type application struct {
	Charm         string               `json:"charm"`
	Base          params.Base          `json:"base,omitzero"`
	CharmOrigin   string               `json:"charm-origin"`
	CharmName     string               `json:"charm-name"`
	CharmRev      int                  `json:"charm-rev"`
	CharmChannel  string               `json:"charm-channel,omitempty"`
	CanUpgradeTo  string               `json:"can-upgrade-to,omitempty"`
	CharmVersion  string               `json:"charm-version,omitempty"`
	Exposed       bool                 `json:"exposed"`
	Life          life.Value           `json:"life,omitempty"`
	Status        detail               `json:"application-status,omitzero"`
	Relations     map[string][]related `json:"relations,omitempty"`
	SubordinateTo []string             `json:"subordinate-to,omitempty"`
	Units         map[string]unit      `json:"units,omitempty"`
	Version       string               `json:"version,omitempty"`

	ExposedEndpoints map[string]params.ExposedEndpoint `json:"exposed-endpoints,omitempty"`
	EndpointBindings map[string]string                 `json:"endpoint-bindings,omitempty"`

	RollingRefresh *params.RollingRefresh `json:"rolling-refresh,omitempty"`
	MinUnits       int                    `json:"min-units,omitempty"`
}

type related struct {
	Application string `json:"related-application"`
	Interface   string `json:"interface,omitempty"`
	Scope       string `json:"scope,omitempty"`
}

type unit struct {
	Workload      detail          `json:"workload-status,omitzero"`
	Agent         detail          `json:"juju-status,omitzero"`
	Leader        bool            `json:"leader,omitempty"`
	UpgradingFrom string          `json:"upgrading-from,omitempty"`
	Machine       string          `json:"machine,omitempty"`
	OpenPorts     []string        `json:"open-ports,omitempty"`
	PublicAddress string          `json:"public-address,omitempty"`
	Subordinates  map[string]unit `json:"subordinates,omitempty"`
}

// Times says how to write times.
type Times struct {
	zone   *time.Location
	layout string
}

// LocalTimes writes times as in "02 Jan 2026 15:04:05+01:00".
func LocalTimes(zone *time.Location) Times { return Times{zone, "02 Jan 2006 15:04:05Z07:00"} }

// UTCTimes writes times as in "2026-01-02 15:04:05Z".
func UTCTimes() Times { return Times{time.UTC, "2006-01-02 15:04:05Z07:00"} }

// New describes a model on the named controller.
func New(full params.FullStatus, controllerName string, times Times) Status {
	status := Status{
		Model: model{
			Name:       full.Model.Name,
			Type:       full.Model.Type,
			Controller: controllerName,
			Cloud:      strings.TrimPrefix(full.Model.CloudTag, "cloud-"),
			Region:     full.Model.CloudRegion,
			Version:    full.Model.Version,
			Available:  full.Model.AvailableVersion,
			Status:     times.detail(full.Model.ModelStatus),
			SLA:        full.Model.SLA,
		},
		Machines:     convert(full.Machines, times.machine),
		Applications: convert(full.Applications, times.application),
		Storage:      NewStorage(full, times),
		relations:    full.Relations,
	}
	if full.ControllerTimestamp != nil {
		status.Controller.Timestamp = full.ControllerTimestamp.In(times.zone).Format("15:04:05Z07:00")
	}
	status.describeRelations()
	return status
}

func convert[From, To any](from map[string]From, one func(From) To) map[string]To {
	to := make(map[string]To, len(from))
	for key, value := range from {
		to[key] = one(value)
	}
	return to
}

func (t Times) detail(s params.DetailedStatus) detail {
	d := detail{Current: s.Status, Message: s.Info, Version: s.Version, Life: unlessAlive(s.Life)}
	if s.Since != nil && !s.Since.IsZero() {
		d.Since = s.Since.In(t.zone).Format(t.layout)
	}
	return d
}

func unlessAlive(value life.Value) life.Value {
	if value == life.Alive {
		return ""
	}
	return value
}

func withoutRisk(base params.Base) params.Base {
	base.Channel = strings.TrimSuffix(base.Channel, "/stable")
	return base
}

func (t Times) machine(m params.MachineStatus) machine {
	view := machine{
		Agent:       t.detail(m.AgentStatus),
		Hostname:    m.Hostname,
		DNSName:     m.DNSName,
		IPAddresses: m.IPAddresses,
		InstanceID:  cmp.Or(m.InstanceID, "pending"),
		Instance:    t.detail(m.InstanceStatus),
		Base:        withoutRisk(m.Base),
		Containers:  convert(m.Containers, t.machine),
		Constraints: m.Constraints,
		Hardware:    m.Hardware,
		Primary:     m.Primary,

		NetworkInterfaces: m.NetworkInterfaces,
	}
	switch {
	case !slices.Contains(m.Jobs, params.JobManageModel):
	case m.HasVote && m.WantsVote:
		view.MemberStatus = "has-vote"
	case m.HasVote:
		view.MemberStatus = "removing-vote"
	case m.WantsVote:
		view.MemberStatus = "adding-vote"
	default:
		view.MemberStatus = "no-vote"
	}
	return view
}

func (t Times) application(a params.ApplicationStatus) application {
	view := application{
		Charm:        a.Charm,
		Base:         withoutRisk(a.Base),
		CharmOrigin:  "unknown",
		CharmName:    a.Charm,
		CharmRev:     a.CharmRev,
		CharmChannel: a.CharmChannel,
		CanUpgradeTo: a.CanUpgradeTo,
		CharmVersion: a.CharmVersion,
		Exposed:      a.Exposed,
		Life:         unlessAlive(a.Life),
		Status:       t.detail(a.Status),
		Relations: convert(a.Relations, func(names []string) []related {
			others := make([]related, len(names))
			for i, name := range names {
				others[i].Application = name
			}
			return others
		}),
		SubordinateTo: a.SubordinateTo,
		Units:         convert(a.Units, t.unit),
		Version:       a.WorkloadVersion,

		ExposedEndpoints: a.ExposedEndpoints,
		EndpointBindings: a.EndpointBindings,
	}
	view.RollingRefresh, view.MinUnits = a.RollingRefresh, a.MinUnits
	if url, err := charm.ParseURL(a.Charm); err == nil {
		view.CharmOrigin, view.CharmName, view.CharmRev = "local", url.Name, url.Revision
		if url.Schema == charm.SchemaCharmhub {
			view.CharmOrigin, view.Charm = "charmhub", url.Name
		}
	}
	return view
}

func (t Times) unit(u params.UnitStatus) unit {
	return unit{
		Workload:      t.detail(u.WorkloadStatus),
		Agent:         t.detail(u.AgentStatus),
		Leader:        u.Leader,
		UpgradingFrom: u.Charm,
		Machine:       u.Machine,
		OpenPorts:     u.OpenedPorts,
		PublicAddress: u.PublicAddress,
		Subordinates:  convert(u.Subordinates, t.unit),
	}
}

// describeRelations adds to each application's relations what only the model's list of them says.
func (s Status) describeRelations() {
	for _, relation := range s.relations {
		for i, end := range relation.Endpoints {
			far := relation.Endpoints[len(relation.Endpoints)-1-i]
			others := s.Applications[end.ApplicationName].Relations[end.Name]
			for j := range others {
				if others[j].Application == far.ApplicationName {
					others[j].Interface, others[j].Scope = relation.Interface, relation.Scope
				}
			}
		}
	}
}
