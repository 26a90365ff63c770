package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
)

var spacesFacade = clientFacade{"Spaces", 6}

// Expose lets the outside reach the ports that an application's units open.
func (c *Conn) Expose(ctx context.Context, args params.ApplicationExpose) error {
	return callForErrors(ctx, c, applicationFacade, "Expose", args)
}

// Unexpose undoes Expose.
func (c *Conn) Unexpose(ctx context.Context, args params.ApplicationUnexpose) error {
	return callForErrors(ctx, c, applicationFacade, "Unexpose", args)
}

// MergeBindings changes the spaces of some of an application's endpoints.
func (c *Conn) MergeBindings(ctx context.Context, args params.ApplicationMergeBindings) error {
	return callForErrors(ctx, c, applicationFacade, "MergeBindings", params.ApplicationMergeBindingsArgs{Args: []params.ApplicationMergeBindings{args}})
}

// Spaces returns the model's spaces with their subnets.
func (c *Conn) Spaces(ctx context.Context) ([]params.Space, error) {
	result, err := callFor[params.ListSpacesResults](ctx, c, spacesFacade, "ListSpaces", nil)
	return result.Results, err
}

// AddSpace adds a space to the model.
func (c *Conn) AddSpace(ctx context.Context, args params.CreateSpaceParams) error {
	return callForErrors(ctx, c, spacesFacade, "CreateSpaces", params.CreateSpacesParams{Spaces: []params.CreateSpaceParams{args}})
}

// RemoveSpace removes a space that no application uses.
func (c *Conn) RemoveSpace(ctx context.Context, args params.RemoveSpaceParam) error {
	return callForErrors(ctx, c, spacesFacade, "RemoveSpace", params.RemoveSpaceParams{SpaceParams: []params.RemoveSpaceParam{args}})
}
