package params

import "github.com/grigri-dev/grigri/core/constraints"

// SetConstraints is the argument of Application.SetConstraints, and without a
// name that of ModelConfig.SetModelConstraints.
type SetConstraints struct {
	ApplicationName string            `json:"application"`
	Constraints     constraints.Value `json:"constraints"`
}

// ApplicationGetConstraintsResults is the result of Application.GetConstraints.
type ApplicationGetConstraintsResults struct {
	Results []ApplicationConstraint `json:"results"`
}

// ApplicationConstraint is an application's own constraints, without the model's.
type ApplicationConstraint struct {
	Constraints constraints.Value `json:"constraints"`
	Error       *Error            `json:"error,omitempty"`
}
