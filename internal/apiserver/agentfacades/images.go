package agentfacades

import (
	"context"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/simplestreams"
	"github.com/grigri-dev/grigri/internal/state"
)

func registerImageUpdater(f *facade.Facade) {
	watchForController(f, "Watch", func(v state.ModelView) (simplestreams.Server, error) {
		return simplestreams.Configured(v.Config()), nil
	})
	facade.Action(f, "Record", facade.ControllerAgent, func(ctx context.Context, c *facade.Context, listing agentapi.ImageListing) error {
		return asResponsible(c).RecordImages(ctx, listing)
	})
}
