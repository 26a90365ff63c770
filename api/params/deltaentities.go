package params

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/life"
)

// DeltaStatus is a status as deltas carry it.
type DeltaStatus struct {
	Current string     `json:"current"`
	Message string     `json:"message"`
	Since   *time.Time `json:"since,omitempty"`
	// Version is, for an agent, the one that it last reported running.
	Version string         `json:"version"`
	Data    map[string]any `json:"data,omitempty"`
}

// ModelDelta is a model in a Delta.
type ModelDelta struct {
	ModelUUID      string            `json:"model-uuid"`
	Name           string            `json:"name"`
	Life           life.Value        `json:"life"`
	Owner          string            `json:"owner"`
	ControllerUUID string            `json:"controller-uuid"`
	IsController   bool              `json:"is-controller"`
	Config         map[string]any    `json:"config"`
	Status         DeltaStatus       `json:"status"`
	Constraints    constraints.Value `json:"constraints"`
	SLA            DeltaSLA          `json:"sla"`
	Type           string            `json:"type"`
	Cloud          string            `json:"cloud"`
	CloudRegion    string            `json:"cloud-region"`
	Version        string            `json:"version"`
}

// DeltaSLA is a model's level of support. In Grigri it is always "unsupported".
type DeltaSLA struct {
	Level string `json:"level"`
	Owner string `json:"owner"`
}

// CharmDelta is a charm in a Delta.
type CharmDelta struct {
	ModelUUID    string        `json:"model-uuid"`
	CharmURL     string        `json:"charm-url"`
	CharmVersion string        `json:"charm-version"`
	Life         life.Value    `json:"life"`
	Profile      *DeltaProfile `json:"profile"`
	// Config has the options' defaults.
	Config map[string]json.RawMessage `json:"config,omitempty"`
}

// DeltaProfile is a charm's LXD profile.
type DeltaProfile struct {
	Config  map[string]string            `json:"config,omitempty"`
	Devices map[string]map[string]string `json:"devices,omitempty"`
}

// MachineDelta is a machine or a container in a Delta.
type MachineDelta struct {
	ModelUUID string `json:"model-uuid"`
	ID        string `json:"id"`
	// InstanceID is empty until the machine is provisioned.
	InstanceID               string                   `json:"instance-id"`
	AgentStatus              DeltaStatus              `json:"agent-status"`
	InstanceStatus           DeltaStatus              `json:"instance-status"`
	Life                     life.Value               `json:"life"`
	Base                     string                   `json:"base"`
	ContainerType            string                   `json:"container-type"`
	SupportedContainers      []string                 `json:"supported-containers"`
	SupportedContainersKnown bool                     `json:"supported-containers-known"`
	Hardware                 *HardwareCharacteristics `json:"hardware-characteristics,omitempty"`
	Jobs                     []string                 `json:"jobs"`
	Addresses                []Address                `json:"addresses"`
	HasVote                  bool                     `json:"has-vote"`
	WantsVote                bool                     `json:"wants-vote"`
	Hostname                 string                   `json:"hostname,omitempty"`
}

// ApplicationDelta is an application in a Delta.
type ApplicationDelta struct {
	ModelUUID   string            `json:"model-uuid"`
	Name        string            `json:"name"`
	Exposed     bool              `json:"exposed"`
	CharmURL    string            `json:"charm-url"`
	OwnerTag    string            `json:"owner-tag"`
	Life        life.Value        `json:"life"`
	MinUnits    int               `json:"min-units"`
	Constraints constraints.Value `json:"constraints"`
	// Config has the options that the operator set.
	Config      map[string]json.RawMessage `json:"config,omitempty"`
	Subordinate bool                       `json:"subordinate"`
	// Status is "unset" until a leader sets one. FullStatus then shows the gravest of the units'.
	Status          DeltaStatus `json:"status"`
	WorkloadVersion string      `json:"workload-version"`
}

// UnitDelta is a unit in a Delta.
type UnitDelta struct {
	ModelUUID   string `json:"model-uuid"`
	Name        string `json:"name"`
	Application string `json:"application"`
	Base        string `json:"base"`
	// CharmURL is the charm that the unit runs, and empty until it has one.
	CharmURL       string     `json:"charm-url"`
	Life           life.Value `json:"life"`
	PublicAddress  string     `json:"public-address"`
	PrivateAddress string     `json:"private-address"`
	MachineID      string     `json:"machine-id"`
	// Ports spells out those of PortRanges that have at most 100 ports.
	Ports          []DeltaPort      `json:"ports"`
	PortRanges     []DeltaPortRange `json:"port-ranges"`
	Principal      string           `json:"principal"`
	Subordinate    bool             `json:"subordinate"`
	WorkloadStatus DeltaStatus      `json:"workload-status"`
	AgentStatus    DeltaStatus      `json:"agent-status"`
}

// DeltaPort is a port that a unit has opened.
type DeltaPort struct {
	Protocol string `json:"protocol"`
	Number   int    `json:"number"`
}

// DeltaPortRange is ports that a unit has opened. For ICMP, both ends are -1.
type DeltaPortRange struct {
	FromPort int    `json:"from-port"`
	ToPort   int    `json:"to-port"`
	Protocol string `json:"protocol"`
}

// RelationDelta is a relation in a Delta.
type RelationDelta struct {
	ModelUUID string          `json:"model-uuid"`
	Key       string          `json:"key"`
	ID        int             `json:"id"`
	Endpoints []DeltaEndpoint `json:"endpoints"`
}

// DeltaEndpoint is one end of a relation.
type DeltaEndpoint struct {
	ApplicationName string        `json:"application-name"`
	Relation        CharmRelation `json:"relation"`
}

// ActionDelta is a task in a Delta. Action.Actions has its parameters and results.
type ActionDelta struct {
	ModelUUID string `json:"model-uuid"`
	ID        string `json:"id"`
	// Receiver is a unit's name or a machine's id.
	Receiver  string    `json:"receiver"`
	Name      string    `json:"name"`
	Status    string    `json:"status"`
	Message   string    `json:"message"`
	Enqueued  time.Time `json:"enqueued"`
	Started   time.Time `json:"started"`
	Completed time.Time `json:"completed"`
}

// AnnotationDelta is all the annotations of one entity, in a Delta.
type AnnotationDelta struct {
	ModelUUID   string            `json:"model-uuid"`
	Tag         string            `json:"tag"`
	Annotations map[string]string `json:"annotations"`
}

// EntityID implements EntityInfo.
func (d *ModelDelta) EntityID() EntityID { return EntityID{KindModel, d.ModelUUID, d.ModelUUID} }

// EntityID implements EntityInfo.
func (d *CharmDelta) EntityID() EntityID { return EntityID{KindCharm, d.ModelUUID, d.CharmURL} }

// EntityID implements EntityInfo.
func (d *MachineDelta) EntityID() EntityID { return EntityID{KindMachine, d.ModelUUID, d.ID} }

// EntityID implements EntityInfo.
func (d *ApplicationDelta) EntityID() EntityID { return EntityID{KindApplication, d.ModelUUID, d.Name} }

// EntityID implements EntityInfo.
func (d *UnitDelta) EntityID() EntityID { return EntityID{KindUnit, d.ModelUUID, d.Name} }

// EntityID implements EntityInfo.
func (d *RelationDelta) EntityID() EntityID {
	return EntityID{KindRelation, d.ModelUUID, strconv.Itoa(d.ID)}
}

// EntityID implements EntityInfo.
func (d *ActionDelta) EntityID() EntityID { return EntityID{KindAction, d.ModelUUID, d.ID} }

// EntityID implements EntityInfo.
func (d *AnnotationDelta) EntityID() EntityID { return EntityID{KindAnnotation, d.ModelUUID, d.Tag} }
