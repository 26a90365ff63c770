package params

import (
	"time"

	"github.com/grigri-dev/grigri/core/life"
)

// StatusParams is the argument of Client.FullStatus.
type StatusParams struct {
	// Patterns select applications, units and machines by name, with * as a
	// wildcard, or by status. None selects everything.
	Patterns []string `json:"patterns"`
}

// FullStatus is a whole model at one moment.
type FullStatus struct {
	Model               ModelStatusInfo              `json:"model"`
	Machines            map[string]MachineStatus     `json:"machines"`
	Applications        map[string]ApplicationStatus `json:"applications"`
	Relations           []RelationStatus             `json:"relations"`
	ControllerTimestamp *time.Time                   `json:"controller-timestamp"`

	Storage     []StorageDetails `json:"storage,omitempty"`
	Filesystems []BackingDetails `json:"filesystems,omitempty"`
	Volumes     []BackingDetails `json:"volumes,omitempty"`
}

// DetailedStatus is a status with its explanation.
type DetailedStatus struct {
	Status string         `json:"status"`
	Info   string         `json:"info"`
	Data   map[string]any `json:"data"`
	Since  *time.Time     `json:"since"`
	// Version is, for an agent, the one that it last reported running.
	Version string `json:"version"`
	// Life is empty while the entity is alive.
	Life life.Value `json:"life"`
}

// ModelStatusInfo is the model's part of FullStatus.
type ModelStatusInfo struct {
	Name        string         `json:"name"`
	Type        string         `json:"type"`
	CloudTag    string         `json:"cloud-tag"`
	CloudRegion string         `json:"region,omitempty"`
	Version     string         `json:"version"`
	ModelStatus DetailedStatus `json:"model-status"`
	SLA         string         `json:"sla"`
	// AvailableVersion is a newer one that the model could be upgraded to.
	AvailableVersion string `json:"available-version,omitempty"`
}

// Machine jobs.
const (
	JobHostUnits   = "JobHostUnits"
	JobManageModel = "JobManageModel"
)

// MachineStatus is a machine's part of FullStatus.
type MachineStatus struct {
	ID             string                   `json:"id"`
	AgentStatus    DetailedStatus           `json:"agent-status"`
	InstanceStatus DetailedStatus           `json:"instance-status"`
	DNSName        string                   `json:"dns-name"`
	Hostname       string                   `json:"hostname,omitempty"`
	IPAddresses    []string                 `json:"ip-addresses,omitempty"`
	InstanceID     string                   `json:"instance-id"`
	Base           Base                     `json:"base"`
	Containers     map[string]MachineStatus `json:"containers"`
	Constraints    string                   `json:"constraints"`
	Hardware       string                   `json:"hardware"`
	Jobs           []string                 `json:"jobs"`
	HasVote        bool                     `json:"has-vote"`
	WantsVote      bool                     `json:"wants-vote"`
	// Primary marks the controller machine that runs the controller-wide workers.
	Primary bool `json:"primary-controller-machine,omitempty"`

	// NetworkInterfaces has, by name, the devices on which the machine's agent found an address.
	NetworkInterfaces map[string]NetworkInterface `json:"network-interfaces,omitempty"`
}

// NetworkInterface is one of a machine's network devices.
type NetworkInterface struct {
	IPAddresses []string `json:"ip-addresses"`
	MACAddress  string   `json:"mac-address"`
	IsUp        bool     `json:"is-up"`
}

// ApplicationStatus is an application's part of FullStatus.
type ApplicationStatus struct {
	// Charm is the charm's URL.
	Charm        string `json:"charm"`
	CharmRev     int    `json:"charm-rev,omitempty"`
	CharmVersion string `json:"charm-version"`
	CharmChannel string `json:"charm-channel,omitempty"`
	// CanUpgradeTo is the URL of another revision that the channel has.
	CanUpgradeTo string `json:"can-upgrade-to,omitempty"`
	Base         Base   `json:"base"`
	Exposed      bool   `json:"exposed"`
	// Life is empty while the application is alive.
	Life life.Value `json:"life"`
	// Relations maps each related endpoint to the applications at its other end.
	Relations       map[string][]string   `json:"relations"`
	SubordinateTo   []string              `json:"subordinate-to"`
	Units           map[string]UnitStatus `json:"units"`
	Status          DetailedStatus        `json:"status"`
	WorkloadVersion string                `json:"workload-version"`
	// RollingRefresh is Grigri's own, and absent unless one is unfinished.
	RollingRefresh *RollingRefresh `json:"rolling-refresh,omitempty"`
	// MinUnits is Grigri's own.
	MinUnits int `json:"min-units,omitempty"`
	// ExposedEndpoints and EndpointBindings are by endpoint, with "" for the rest.
	ExposedEndpoints map[string]ExposedEndpoint `json:"exposed-endpoints,omitempty"`
	EndpointBindings map[string]string          `json:"endpoint-bindings"`
}

// UnitStatus is a unit's part of FullStatus.
type UnitStatus struct {
	AgentStatus     DetailedStatus `json:"agent-status"`
	WorkloadStatus  DetailedStatus `json:"workload-status"`
	WorkloadVersion string         `json:"workload-version"`
	Machine         string         `json:"machine"`
	OpenedPorts     []string       `json:"opened-ports"`
	PublicAddress   string         `json:"public-address"`
	// Charm is the URL of the charm that the unit runs, if that is not the application's.
	Charm        string                `json:"charm"`
	Subordinates map[string]UnitStatus `json:"subordinates"`
	Leader       bool                  `json:"leader,omitempty"`
}

// RelationStatus is a relation's part of FullStatus.
type RelationStatus struct {
	ID        int              `json:"id"`
	Key       string           `json:"key"`
	Interface string           `json:"interface"`
	Scope     string           `json:"scope"`
	Endpoints []EndpointStatus `json:"endpoints"`
	Status    DetailedStatus   `json:"status"`
}

// EndpointStatus is one end of a relation.
type EndpointStatus struct {
	ApplicationName string `json:"application"`
	Name            string `json:"name"`
	// Role is "provider", "requirer" or "peer".
	Role        string `json:"role"`
	Subordinate bool   `json:"subordinate"`
}
