package model

import (
	"context"
	"time"

	"github.com/juju/clock"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/internal/agentapi"
)

// historyPruneInterval is how long the history may be over its budget.
const historyPruneInterval = 5 * time.Minute

// pruneHistory is the status-history-pruner. It works by the clock and when the
// budget changes, since watching the history would wake it for every status.
func pruneHistory(ctx context.Context, conn *api.Conn, clock clock.Clock) error {
	controller := agentapi.NewHistoryPruner(conn)
	return restartEvery(ctx, clock, historyPruneInterval, func(round context.Context) error {
		return controller.Watch().Each(round, func(agentapi.HistoryBudget) error { return controller.Prune(round) })
	})
}
