package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/constraints"
)

// SetConstraints replaces the constraints on the machines of an application's new units.
func (c *Conn) SetConstraints(ctx context.Context, application string, cons constraints.Value) error {
	return callForErrors(ctx, c, applicationFacade, "SetConstraints", params.SetConstraints{ApplicationName: application, Constraints: cons})
}

// ModelConstraints returns the constraints that the model's new machines fall back on.
func (c *Conn) ModelConstraints(ctx context.Context) (constraints.Value, error) {
	result, err := callFor[params.GetConstraintsResults](ctx, c, modelConfigFacade, "GetModelConstraints", nil)
	return result.Constraints, err
}

// SetModelConstraints replaces the constraints that the model's new machines fall back on.
func (c *Conn) SetModelConstraints(ctx context.Context, cons constraints.Value) error {
	return callForErrors(ctx, c, modelConfigFacade, "SetModelConstraints", params.SetConstraints{Constraints: cons})
}
