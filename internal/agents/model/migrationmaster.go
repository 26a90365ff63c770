package model

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/worker/fortress"
)

const migrationMasterName = "migration-master"

// migrationRetry is the pause before a phase that could not be finished is tried again.
const migrationRetry = 2 * time.Second

// migrationMaster keeps the model's other workers out while it moves, and has
// the controller do the work of each phase. The phase is stored, so a master
// that starts on any controller goes on where the last one stopped.
func migrationMaster(env common.Env) dependency.Manifold {
	logger := env.Logger("migrationmaster")
	return engine.Manifold2(common.APICaller, common.MigrationGuard, func(ctx context.Context, conn *api.Conn, guard fortress.Guard) error {
		controller := agentapi.NewMigrator(conn)
		return common.Latest(ctx, controller.Watch().Each, func(ctx context.Context, now agentapi.MigrationStatus) error {
			if !now.Phase.Running() {
				return guard.Unlock()
			}
			logger.Infof("migration phase %s", now.Phase)
			if err := guard.Lockdown(ctx.Done()); err != nil {
				return errors.Trace(err)
			}
			for {
				err := controller.Advance(ctx, now)
				if err == nil || ctx.Err() != nil || isRemoved(err) || errors.Is(err, api.ErrBroken) {
					return err
				}
				logger.Warningf("cannot finish migration phase %s, and will try again: %v", now.Phase, err)
				if err := common.Sleep(ctx, env.Clock, migrationRetry); err != nil {
					return err
				}
			}
		})
	})
}
