package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/names"
)

var actionFacade = clientFacade{"Action", 7}

// CharmActions returns the actions of an application's charm.
func (c *Conn) CharmActions(ctx context.Context, application names.ApplicationTag) (map[string]params.CharmActionSpec, error) {
	reply, err := callFor[params.ApplicationsCharmActionsResults](ctx, c, actionFacade, "ApplicationsCharmsActions", tagged(application))
	results, err := expectResults(reply.Results, 1, err)
	if err != nil {
		return nil, err
	}
	if results[0].Error != nil {
		return nil, results[0].Error
	}
	return results[0].Actions, nil
}

// EnqueueOperation starts an operation with a task for each action.
func (c *Conn) EnqueueOperation(ctx context.Context, actions ...params.Action) (params.EnqueuedActions, error) {
	return callFor[params.EnqueuedActions](ctx, c, actionFacade, "EnqueueOperation", params.Actions{Actions: actions})
}

// Run starts an operation that runs a script on the units and machines that args names.
func (c *Conn) Run(ctx context.Context, args params.RunParams) (params.EnqueuedActions, error) {
	return callFor[params.EnqueuedActions](ctx, c, actionFacade, "Run", args)
}

// RunOnAllMachines is Run for every machine of the model.
func (c *Conn) RunOnAllMachines(ctx context.Context, args params.RunParams) (params.EnqueuedActions, error) {
	return callFor[params.EnqueuedActions](ctx, c, actionFacade, "RunOnAllMachines", args)
}

// Tasks returns a result for each task.
func (c *Conn) Tasks(ctx context.Context, tasks ...names.ActionTag) ([]params.ActionResult, error) {
	reply, err := callFor[params.ActionResults](ctx, c, actionFacade, "Actions", tagged(tasks...))
	return expectResults(reply.Results, len(tasks), err)
}

// CancelTasks cancels pending tasks and aborts running ones, and returns a result for each.
func (c *Conn) CancelTasks(ctx context.Context, tasks ...names.ActionTag) ([]params.ActionResult, error) {
	reply, err := callFor[params.ActionResults](ctx, c, actionFacade, "Cancel", tagged(tasks...))
	return expectResults(reply.Results, len(tasks), err)
}

// Operation returns an operation with its tasks' results.
func (c *Conn) Operation(ctx context.Context, operation names.OperationTag) (params.OperationResult, error) {
	reply, err := callFor[params.OperationResults](ctx, c, actionFacade, "Operations", tagged(operation))
	results, err := expectResults(reply.Results, 1, err)
	if err != nil {
		return params.OperationResult{}, err
	}
	if results[0].Error != nil {
		return params.OperationResult{}, results[0].Error
	}
	return results[0], nil
}

// ListOperations returns the newest operations that fit a query, oldest first,
// without their tasks' logs and output.
func (c *Conn) ListOperations(ctx context.Context, query params.OperationQueryArgs) (params.OperationResults, error) {
	return callFor[params.OperationResults](ctx, c, actionFacade, "ListOperations", query)
}

func tagged[T names.Tag](tags ...T) params.Entities {
	entities := make([]params.Entity, len(tags))
	for i, tag := range tags {
		entities[i].Tag = tag.String()
	}
	return params.Entities{Entities: entities}
}
