package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
)

// Deploy makes an application from a charm that UploadCharm added.
func (c *Conn) Deploy(ctx context.Context, args params.ApplicationDeploy) error {
	return callForErrors(ctx, c, applicationFacade, "Deploy", params.ApplicationsDeploy{Applications: []params.ApplicationDeploy{args}})
}

// ApplicationConfig returns an application's options with their values.
func (c *Conn) ApplicationConfig(ctx context.Context, application string) (params.ApplicationGetResults, error) {
	return callFor[params.ApplicationGetResults](ctx, c, applicationFacade, "Get", params.ApplicationGet{ApplicationName: application})
}

// SetApplicationConfig changes all of the given options or none. A null in
// ConfigYAML returns its option to the default.
func (c *Conn) SetApplicationConfig(ctx context.Context, args params.ConfigSet) error {
	return callForErrors(ctx, c, applicationFacade, "SetConfigs", params.ConfigSetArgs{Args: []params.ConfigSet{args}})
}

// AddUnits adds units to an application and returns their names.
func (c *Conn) AddUnits(ctx context.Context, args params.AddApplicationUnits) ([]string, error) {
	result, err := callFor[params.AddApplicationUnitsResults](ctx, c, applicationFacade, "AddUnits", args)
	return result.Units, err
}

// DestroyUnits starts the removal of units, and returns a result for each.
func (c *Conn) DestroyUnits(ctx context.Context, units ...params.DestroyUnitParams) ([]params.DestroyResult, error) {
	result, err := callFor[params.DestroyResults](ctx, c, applicationFacade, "DestroyUnit", params.DestroyUnitsParams{Units: units})
	return expectResults(result.Results, len(units), err)
}

// DestroyApplications starts the removal of applications, and returns a result for each.
func (c *Conn) DestroyApplications(ctx context.Context, applications ...params.DestroyApplicationParams) ([]params.DestroyResult, error) {
	result, err := callFor[params.DestroyResults](ctx, c, applicationFacade, "DestroyApplication", params.DestroyApplicationsParams{Applications: applications})
	return expectResults(result.Results, len(applications), err)
}

// ResolveUnitErrors lets units go on after a failed hook.
func (c *Conn) ResolveUnitErrors(ctx context.Context, args params.UnitsResolved) error {
	return callForErrors(ctx, c, applicationFacade, "ResolveUnitErrors", args)
}

// AddRelation relates two applications, and returns the endpoint that each uses.
func (c *Conn) AddRelation(ctx context.Context, args params.AddRelation) (map[string]params.CharmRelation, error) {
	result, err := callFor[params.AddRelationResults](ctx, c, applicationFacade, "AddRelation", args)
	return result.Endpoints, err
}

// DestroyRelation starts the removal of a relation.
func (c *Conn) DestroyRelation(ctx context.Context, args params.DestroyRelation) error {
	return callForErrors(ctx, c, applicationFacade, "DestroyRelation", args)
}
