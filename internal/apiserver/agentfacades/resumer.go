package agentfacades

import (
	"context"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

func registerResumer(r *facade.Registry) {
	f := r.Facade("Resumer", facade.OnModel, agentapi.Version)
	facade.Watch(f, "WatchJobs", facade.ControllerAgent, func(_ *facade.Context, v state.View) ([]string, error) {
		return v.Jobs(), nil
	})
	facade.Trigger(f, "Resume", facade.ControllerAgent, func(ctx context.Context, c *facade.Context) error {
		return c.State.ResumeJobs(ctx)
	})
}
