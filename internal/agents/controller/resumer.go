package controller

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
)

// resumeInterval is how often the resumer runs with no job to prompt it, so
// that expired records are deleted.
const resumeInterval = time.Hour

// resumer finishes the stored jobs that take more than one transaction,
// whichever controller began them.
func resumer(env common.Env) dependency.Manifold {
	return engine.Manifold2(common.Agent, common.APICaller, func(ctx context.Context, _ agent.Agent, conn *api.Conn) error {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		defer env.Clock.AfterFunc(resumeInterval, func() { cancel(dependency.ErrBounce) }).Stop()

		controller := agentapi.NewResumer(conn)
		first := true
		err := controller.WatchJobs().Each(ctx, func(jobs []string) error {
			if len(jobs) == 0 && !first {
				return nil
			}
			first = false
			return controller.Resume(ctx)
		})
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return errors.Trace(err)
	})
}
