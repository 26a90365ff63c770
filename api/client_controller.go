package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
)

// CreateModel adds a model. It needs a controller connection.
func (c *Conn) CreateModel(ctx context.Context, args params.ModelCreateArgs) (params.ModelInfo, error) {
	return callFor[params.ModelInfo](ctx, c, modelManagerFacade, "CreateModel", args)
}

// Models lists the models that the user may see. It needs a controller connection.
func (c *Conn) Models(ctx context.Context) ([]params.ModelSummary, error) {
	args := params.ModelSummariesRequest{UserTag: c.AuthTag().String(), All: true}
	results, err := callFor[params.ModelSummaryResults](ctx, c, modelManagerFacade, "ListModelSummaries", args)
	if err != nil {
		return nil, err
	}
	var models []params.ModelSummary
	for _, result := range results.Results {
		if result.Error != nil {
			return nil, result.Error
		}
		if result.Result != nil {
			models = append(models, *result.Result)
		}
	}
	return models, nil
}

// DestroyModel starts the removal of a model and all that is in it. It needs a controller connection.
func (c *Conn) DestroyModel(ctx context.Context, args params.DestroyModelParams) error {
	return callForErrors(ctx, c, modelManagerFacade, "DestroyModels", params.DestroyModelsParams{Models: []params.DestroyModelParams{args}})
}

// DestroyController starts the removal of every model but the controller's
// own, whose machines are the caller's to stop. It needs a controller connection.
func (c *Conn) DestroyController(ctx context.Context, args params.DestroyControllerArgs) error {
	return callForErrors(ctx, c, controllerFacade, "DestroyController", args)
}
