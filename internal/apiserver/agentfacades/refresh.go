package agentfacades

import (
	"context"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

func registerRefresher(f *facade.Facade) {
	watchForController(f, "Watch", func(v state.ModelView) ([]string, error) { return v.RolloutSteps(), nil })
	facade.Trigger(f, "Advance", facade.ControllerAgent, func(ctx context.Context, c *facade.Context) error {
		return asResponsible(c).AdvanceRollouts(ctx)
	})
}

func noteResource(ctx context.Context, c *facade.Context, args agentapi.ResourceArgs) error {
	return c.Model.NoteResource(ctx, c.Caller.Tag.Id(), args.Name, args.SHA256)
}
