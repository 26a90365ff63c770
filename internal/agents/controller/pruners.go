package controller

import (
	"context"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/store"
)

// logPruneInterval is how often the age of logs is checked. Their size is checked as they are written.
const logPruneInterval = 5 * time.Minute

type logBudget struct {
	perModel int64
	maxAge   time.Duration
	models   int
}

func readLogBudget(v state.View) logBudget {
	config, models := v.ControllerConfig(), v.ModelCount()
	return logBudget{min(config.ModelLogsSize(), config.MaxLogsSize()/int64(max(models, 1))), config.MaxLogsAge(), models}
}

// logPruner keeps this controller's logs within their budgets, with quorum or without.
func logPruner(env common.Env) dependency.Manifold {
	return engine.Manifold1(stateKey, func(ctx context.Context, kept backend) error {
		interval := func(logBudget) time.Duration { return logPruneInterval }
		return repeat(ctx, kept.state, env.Clock, readLogBudget, interval, func(budget logBudget, _ bool) error {
			// A member that has yet to copy the store knows of no model, and of no setting.
			if budget.models == 0 {
				return nil
			}
			if err := kept.logs.Prune(budget.perModel, budget.maxAge, env.Clock.Now()); err != nil {
				return errors.Trace(err)
			}
			return kept.removeOrphanedLogs(ctx)
		})
	})
}

// removeOrphanedLogs deletes the logs that outlast their models, as they do if
// this controller was down or an agent had a last word.
func (b backend) removeOrphanedLogs(ctx context.Context) error {
	// Listing them first spares the log of a model that is added meanwhile.
	logged, err := b.logs.Models()
	if err != nil {
		return errors.Trace(err)
	}
	models, err := state.Read(ctx, b.state, func(v state.View) ([]string, error) {
		uuids, err := modelUUIDs(v)
		// A model's log arrives ahead of the model.
		return append(uuids, v.Arrivals()...), err
	})
	for _, uuid := range logged {
		if err == nil && !slices.Contains(models, uuid) {
			err = b.logs.Remove(uuid)
		}
	}
	return errors.Trace(err)
}

// transactionPruner compacts the store, on the primary controller, and defragments this controller's file.
func transactionPruner(env common.Env) dependency.Manifold {
	logger := env.Logger("txnpruner")
	return engine.Manifold1(stateKey, func(ctx context.Context, kept backend) error {
		compactor := kept.store.NewCompactor()
		read := func(v state.View) time.Duration { return v.ControllerConfig().PruneTxnInterval() }
		interval := func(configured time.Duration) time.Duration { return configured }
		return repeat(ctx, kept.state, env.Clock, read, interval, func(_ time.Duration, due bool) error {
			if !due {
				return nil
			}
			return kept.pruneTransactions(ctx, compactor, logger)
		})
	})
}

func (b backend) pruneTransactions(ctx context.Context, compactor *store.Compactor, logger loggo.Logger) error {
	primary, err := state.Read(ctx, b.state, func(v state.View) (string, error) { return v.Primary(), nil })
	if err == nil && primary == b.peers.Self() {
		err = compactor.Compact(ctx)
	}
	// This goes ahead regardless: a store that is too full to write has no primary.
	freed, defragmentErr := b.store.Defragment(ctx)
	if freed > 0 {
		logger.Infof("defragmented the store, which freed %s", humanize.IBytes(uint64(freed)))
	}
	if errors.Is(defragmentErr, errors.NotYetAvailable) {
		logger.Infof("%v; will try again", defragmentErr)
	} else if err == nil {
		err = defragmentErr
	}
	return errors.Trace(err)
}

// repeat calls round at once and whenever the settings change. When they have stood
// for an interval, it calls round as due. It reads them from this controller's copy.
func repeat[T comparable](ctx context.Context, st *state.State, clock clock.Clock,
	read func(state.View) T, interval func(T) time.Duration, round func(settings T, due bool) error,
) error {
	local := state.Unconfirmed(ctx)
	for due := false; ; {
		settings, err := state.Read(local, st, func(v state.View) (T, error) { return read(v), nil })
		if err == nil {
			err = round(settings, due)
		}
		// The store reports a lack of quorum itself, and the work can wait for the next round.
		if err != nil && !errors.Is(err, store.ErrNoQuorum) {
			return errors.Trace(err)
		}
		waiting, expire := context.WithCancel(local)
		timer := clock.AfterFunc(interval(settings), expire)
		err = st.Watch(waiting, func(v state.View) (bool, error) { return read(v) != settings, nil })
		due = !timer.Stop()
		expire()
		if err != nil && (!due || ctx.Err() != nil) {
			return errors.Trace(err)
		}
	}
}
