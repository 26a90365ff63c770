package model

import (
	"context"
	"time"

	"github.com/juju/clock"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/internal/agentapi"
)

// advanceRefreshes is the rolling-refresher: it gives each unit its turn in a rolling refresh.
func advanceRefreshes(ctx context.Context, conn *api.Conn, clock clock.Clock) error {
	controller := agentapi.NewRefresher(conn)
	return whilePending(ctx, clock, controller.Watch(), func() (time.Duration, error) {
		return 0, controller.Advance(ctx)
	})
}
