package model

import (
	"context"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/internal/agentapi"
)

// choreRetry is how soon a chore that left something undone is run again.
const choreRetry = 30 * time.Second

// assignUnits is the unit-assigner: it gives each new unit a machine.
func assignUnits(ctx context.Context, conn *api.Conn, clock clock.Clock) error {
	controller := agentapi.NewUnitAssigner(conn)
	return whilePending(ctx, clock, controller.Watch(), func() (time.Duration, error) {
		return 0, errors.Annotate(controller.Assign(ctx), "cannot assign units")
	})
}

// runCleanups is the state-cleaner: it passes removals down from models to
// applications to units, and forces them when their time is up.
func runCleanups(ctx context.Context, conn *api.Conn, clock clock.Clock) error {
	controller := agentapi.NewCleaner(conn)
	return whilePending(ctx, clock, controller.Watch(), func() (time.Duration, error) {
		return controller.Cleanup(ctx)
	})
}

// whilePending runs chore when the watched list changes and is not empty. If
// the list then stays as it is, chore runs again after choreRetry, or sooner if it asks.
func whilePending(ctx context.Context, clock clock.Clock, watch agentapi.Watch[[]string], chore func() (again time.Duration, _ error)) error {
	pending, err := watch(ctx, "")
	for err == nil {
		if len(pending.Value) == 0 {
			pending, err = watch(ctx, pending.Token)
			continue
		}
		var again time.Duration
		if again, err = chore(); err != nil {
			break
		}
		if again <= 0 || again > choreRetry {
			again = choreRetry
		}
		waiting, expire := context.WithCancel(ctx)
		timer := clock.AfterFunc(again, expire)
		if pending, err = watch(waiting, pending.Token); err != nil && waiting.Err() != nil {
			pending, err = watch(ctx, "")
		}
		timer.Stop()
		expire()
	}
	return errors.Trace(err)
}
