package clientfacades

import (
	"cmp"
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/clouddef"
	"github.com/grigri-dev/grigri/internal/simplestreams"
	"github.com/grigri-dev/grigri/internal/state"
)

func registerImages(r *facade.Registry) {
	facade.Query(r.Facade("Images", facade.OnModel, 1), "List", facade.ModelReader, func(ctx context.Context, c *facade.Context) (params.PublishedImages, error) {
		return state.ReadModel(ctx, c.Model, publishedImages)
	})
}

func publishedImages(v state.ModelView) (params.PublishedImages, error) {
	if kind := v.Cloud().Type; kind != clouddef.LXD {
		return params.PublishedImages{}, refuse(errors.NotSupported, "cannot list images: the machines of the %s cloud boot none\n"+
			"Use a controller made with \"grigri bootstrap lxd\".", kind)
	}
	shown := params.PublishedImages{Source: simplestreams.Configured(v.Config()).URL, Images: []params.PublishedImage{}}
	// The record may still be of the server before.
	if known := v.Images(); known.Source == shown.Source {
		shown.Refreshed, shown.Problem = known.Refreshed, known.Problem
		for _, image := range known.Newest {
			shown.Images = append(shown.Images, params.PublishedImage(image))
		}
	}
	slices.SortFunc(shown.Images, func(a, b params.PublishedImage) int {
		return cmp.Or(cmp.Compare(b.Base, a.Base), cmp.Compare(a.Type, b.Type))
	})
	return shown, nil
}
