package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
)

// ExportBundle returns the model as the text of a bundle.
func (c *Conn) ExportBundle(ctx context.Context, args params.ExportBundleParams) (string, error) {
	result, err := callFor[params.ExportBundleResult](ctx, c, clientFacade{"Bundle", 6}, "ExportBundle", args)
	return result.Result, err
}

// SetAnnotations changes the given annotations of an application or a machine.
func (c *Conn) SetAnnotations(ctx context.Context, args params.EntityAnnotations) error {
	return callForErrors(ctx, c, clientFacade{"Annotations", 2}, "Set", params.AnnotationsSet{Annotations: []params.EntityAnnotations{args}})
}
