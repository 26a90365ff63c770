package params

import (
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/life"
)

// UnitInfoResults is the result of Application.UnitsInfo.
type UnitInfoResults struct {
	Results []UnitInfoResult `json:"results"`
}

// UnitInfoResult has one of its two fields.
type UnitInfoResult struct {
	Result *UnitResult `json:"result,omitempty"`
	Error  *Error      `json:"error,omitempty"`
}

// UnitResult describes a unit and what its relations hold.
type UnitResult struct {
	Tag             string   `json:"tag"`
	WorkloadVersion string   `json:"workload-version"`
	Machine         string   `json:"machine,omitempty"`
	OpenedPorts     []string `json:"opened-ports"`
	PublicAddress   string   `json:"public-address,omitempty"`
	// Charm is the URL of the one that the unit runs.
	Charm        string                 `json:"charm"`
	Leader       bool                   `json:"leader"`
	Life         life.Value             `json:"life"`
	RelationData []EndpointRelationData `json:"relation-data"`
}

// EndpointRelationData is a relation from the side of one unit.
type EndpointRelationData struct {
	RelationID      int    `json:"relation-id"`
	Endpoint        string `json:"endpoint"`
	RelatedEndpoint string `json:"related-endpoint"`
	CrossModel      bool   `json:"cross-model"`
	// ApplicationData is the related application's databag.
	ApplicationData map[string]string `json:"ApplicationData"`
	// UnitRelationData has the unit itself and its counterparts, by name.
	UnitRelationData map[string]RelationData `json:"unit-relation-data"`
}

// RelationData is a unit's databag, and whether the unit has entered the relation.
type RelationData struct {
	InScope  bool              `json:"InScope"`
	UnitData map[string]string `json:"UnitData"`
}

// ApplicationInfoResults is the result of Application.ApplicationsInfo.
type ApplicationInfoResults struct {
	Results []ApplicationInfoResult `json:"results"`
}

// ApplicationInfoResult has one of its two fields.
type ApplicationInfoResult struct {
	Result *ApplicationResult `json:"result,omitempty"`
	Error  *Error             `json:"error,omitempty"`
}

// ApplicationResult describes an application.
type ApplicationResult struct {
	Tag string `json:"tag"`
	// Charm is the charm's name.
	Charm            string                     `json:"charm"`
	Base             Base                       `json:"base"`
	Channel          string                     `json:"channel,omitempty"`
	Constraints      constraints.Value          `json:"constraints"`
	Principal        bool                       `json:"principal"`
	Exposed          bool                       `json:"exposed"`
	Remote           bool                       `json:"remote"`
	Life             life.Value                 `json:"life"`
	EndpointBindings map[string]string          `json:"endpoint-bindings,omitempty"`
	ExposedEndpoints map[string]ExposedEndpoint `json:"exposed-endpoints,omitempty"`
	// MinUnits is Grigri's own.
	MinUnits int `json:"min-units,omitempty"`
}
