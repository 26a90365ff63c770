package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/names"
)

// UnitsInfo describes units and the data in their relations. There is a result for each.
func (c *Conn) UnitsInfo(ctx context.Context, units ...names.UnitTag) ([]params.UnitInfoResult, error) {
	reply, err := callFor[params.UnitInfoResults](ctx, c, applicationFacade, "UnitsInfo", tagged(units...))
	return expectResults(reply.Results, len(units), err)
}

// ApplicationsInfo describes applications. There is a result for each.
func (c *Conn) ApplicationsInfo(ctx context.Context, applications ...names.ApplicationTag) ([]params.ApplicationInfoResult, error) {
	reply, err := callFor[params.ApplicationInfoResults](ctx, c, applicationFacade, "ApplicationsInfo", tagged(applications...))
	return expectResults(reply.Results, len(applications), err)
}

// StatusHistory returns the past statuses of a unit, a machine or an application, oldest first.
func (c *Conn) StatusHistory(ctx context.Context, request params.StatusHistoryRequest) ([]params.PastStatus, error) {
	args := params.StatusHistoryRequests{Requests: []params.StatusHistoryRequest{request}}
	reply, err := callFor[params.StatusHistoryResults](ctx, c, statusFacade, "StatusHistory", args)
	results, err := expectResults(reply.Results, 1, err)
	if err != nil {
		return nil, err
	}
	if results[0].Error != nil {
		return nil, results[0].Error
	}
	return results[0].History.Statuses, nil
}
