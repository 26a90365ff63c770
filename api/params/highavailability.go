package params

import "github.com/grigri-dev/grigri/core/constraints"

// ControllersSpecs is the argument of HighAvailability.EnableHA.
type ControllersSpecs struct {
	Specs []ControllersSpec `json:"specs"`
}

// ControllersSpec says how many controllers there are to be, and where.
type ControllersSpec struct {
	// NumControllers is 3 or 5, or zero for the fewest that keeps those there are.
	NumControllers int               `json:"num-controllers"`
	Constraints    constraints.Value `json:"constraints,omitzero"`
	// Placement has ids of machines in the controller's model, or zones.
	Placement []string `json:"placement,omitempty"`
}

// ControllersChangeResults is the result of HighAvailability.EnableHA.
type ControllersChangeResults struct {
	Results []ControllersChangeResult `json:"results"`
}

// ControllersChangeResult is one item of ControllersChangeResults.
type ControllersChangeResult struct {
	Result ControllersChanges `json:"result"`
	Error  *Error             `json:"error,omitempty"`
}

// ControllersChanges has the tags of the controller machines.
type ControllersChanges struct {
	Maintained []string `json:"maintained,omitempty"`
	Added      []string `json:"added,omitempty"`
	Converted  []string `json:"converted,omitempty"`
}

// RecoveryPlan is the reply of the route /recovery, which only Grigri has.
type RecoveryPlan struct {
	// Survivor is the id of the controller machine that is to carry on alone, at Addresses.
	Survivor  string   `json:"survivor"`
	Addresses []string `json:"addresses"`
	// Dropped has the ids of those that stop being controllers.
	Dropped []string `json:"dropped"`
}
