package bundle

import "github.com/grigri-dev/grigri/api/params"

// Check is the argument of Bundles.Check, which says whether the controller
// would accept a request, and changes nothing. It holds one request.
type Check struct {
	// Charm is taken to be in the model, for Deploy and Refresh.
	Charm       Charm                            `json:"charm,omitzero"`
	Deploy      *params.ApplicationDeploy        `json:"deploy,omitempty"`
	Refresh     *params.ApplicationSetCharm      `json:"refresh,omitempty"`
	Machine     *params.AddMachineParams         `json:"machine,omitempty"`
	Units       *params.AddApplicationUnits      `json:"units,omitempty"`
	Constraints *params.SetConstraints           `json:"constraints,omitempty"`
	Bindings    *params.ApplicationMergeBindings `json:"bindings,omitempty"`
	// Rolling is for Refresh.
	Rolling bool `json:"rolling,omitempty"`
}
