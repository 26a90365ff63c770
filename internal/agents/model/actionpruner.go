package model

import (
	"context"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/internal/agentapi"
)

// pruneInterval is how long an operation may outstay its age.
const pruneInterval = time.Hour

// pruneActions is the action-pruner: it deletes operations when the model has
// too many bytes of them, and as they grow old.
func pruneActions(ctx context.Context, conn *api.Conn, clock clock.Clock) error {
	controller := agentapi.NewActionPruner(conn)
	return restartEvery(ctx, clock, pruneInterval, func(round context.Context) error {
		return controller.Watch().Each(round, func(agentapi.TaskBudget) error { return controller.Prune(round) })
	})
}

// restartEvery runs a watch afresh at each interval, so that it has its first event again.
func restartEvery(ctx context.Context, clock clock.Clock, interval time.Duration, watch func(context.Context) error) error {
	for {
		round, expire := context.WithCancel(ctx)
		timer := clock.AfterFunc(interval, expire)
		err := watch(round)
		due := !timer.Stop()
		expire()
		if !due || ctx.Err() != nil {
			return errors.Trace(err)
		}
	}
}
