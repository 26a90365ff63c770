package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
)

// Images lists what the model's image server had when the controller last asked it.
func (c *Conn) Images(ctx context.Context) (params.PublishedImages, error) {
	return callFor[params.PublishedImages](ctx, c, clientFacade{"Images", 1}, "List", nil)
}
