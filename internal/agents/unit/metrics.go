package unit

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/uniter/metering"
	"github.com/grigri-dev/grigri/worker"
)

const (
	charmDirName      = "charm-dir"
	meteredFlagName   = "metered-flag"
	metricSpoolName   = "metric-spool"
	metricCollectName = "metric-collect"
	metricSenderName  = "metric-sender"
	meterStatusName   = "meter-status"

	charmDirKey    engine.Key[*charmDirWorker] = charmDirName
	metricSpoolKey engine.Key[*spoolWorker]    = metricSpoolName
)

// unlessMigrating is ifNotMigrating for a worker that carries on without the controller.
// The flag is then missing, and the fortress is as the last word from the controller left it.
func unlessMigrating(base dependency.Manifold) dependency.Manifold {
	housed := engine.Housing{Occupy: common.MigrationFortressName}.Decorate(base)
	start := housed.Start
	housed.Inputs = append(housed.Inputs, common.MigrationFlagName)
	housed.Start = func(inputs dependency.Context) (worker.Worker, error) {
		if flag, err := engine.Key[engine.Flag](common.MigrationFlagName).Get(inputs); err == nil && !flag.Check() {
			return nil, dependency.Missing(common.MigrationFlagName, "not set")
		}
		return start(inputs)
	}
	return housed
}

func idle() worker.Worker {
	return worker.Go(func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	})
}

type charmDirWorker struct {
	worker.Worker
	dir *metering.CharmDir
}

// charmDir publishes the fortress that keeps the metering hooks out of a charm that is being replaced.
func charmDir() dependency.Manifold {
	dir := new(metering.CharmDir)
	return dependency.Manifold{
		Output: engine.Output[*charmDirWorker](),
		Start:  func(dependency.Context) (worker.Worker, error) { return &charmDirWorker{idle(), dir}, nil },
	}
}

// meteredFlag is set while a started charm with metrics is in place. No other charm has metering workers.
func meteredFlag() dependency.Manifold {
	return dependency.Manifold{
		Inputs: []string{charmDirName},
		Output: engine.FlagOutput,
		Start: func(inputs dependency.Context) (worker.Worker, error) {
			charm, err := charmDirKey.Get(inputs)
			if err != nil {
				return nil, err
			}
			open, changed := charm.dir.IsOpen()
			return engine.NewFlagWorker(open, worker.Go(func(ctx context.Context) error {
				select {
				case <-ctx.Done():
					return ctx.Err()
				case <-changed:
					return dependency.ErrBounce
				}
			})), nil
		},
	}
}

type spoolWorker struct {
	worker.Worker
	spool *metering.Spool
}

// metricSpool publishes the unit's queue of batches.
func metricSpool() dependency.Manifold {
	return dependency.Manifold{
		Inputs: []string{common.AgentName},
		Output: engine.Output[*spoolWorker](),
		Start: func(inputs dependency.Context) (worker.Worker, error) {
			agent, err := common.Agent.Get(inputs)
			if err != nil {
				return nil, err
			}
			spool, err := metering.OpenSpool(filepath.Join(agent.CurrentConfig().Dir(), "metric-spool"))
			if err != nil {
				return nil, err
			}
			return &spoolWorker{idle(), spool}, nil
		},
	}
}

// metricCollect runs collect-metrics, and spools what it adds.
func metricCollect(env common.Env) dependency.Manifold {
	collector := &metering.Collector{Clock: env.Clock, Logger: env.Logger(metricCollectName)}
	return dependency.Manifold{
		Inputs: []string{common.AgentName, metricSpoolName, charmDirName},
		Start: func(inputs dependency.Context) (worker.Worker, error) {
			queue, queueErr := metricSpoolKey.Get(inputs)
			charm, charmErr := charmDirKey.Get(inputs)
			if err := cmp.Or(queueErr, charmErr); err != nil {
				return nil, err
			}
			return worker.Go(func(ctx context.Context) error { return collector.Run(ctx, charm.dir, queue.spool) }), nil
		},
	}
}

// metricSender empties the spool into the controller.
func metricSender() dependency.Manifold {
	return dependency.Manifold{
		Inputs: []string{common.AgentName, common.APICallerName, metricSpoolName},
		Start: func(inputs dependency.Context) (worker.Worker, error) {
			conn, connErr := common.APICaller.Get(inputs)
			queue, queueErr := metricSpoolKey.Get(inputs)
			if err := cmp.Or(connErr, queueErr); err != nil {
				return nil, err
			}
			return worker.Go(func(ctx context.Context) error { return queue.spool.Send(ctx, agentapi.NewUniter(conn).AddMetrics) }), nil
		},
	}
}

// meterStatus runs meter-status-changed, with or without the controller.
func meterStatus(env common.Env, interlock *common.Interlock) dependency.Manifold {
	meter := &metering.Meter{Agent: env.Agent, Clock: env.Clock, Logger: env.Logger(meterStatusName), Undisturbed: interlock.Do}
	return dependency.Manifold{
		Inputs: []string{common.AgentName, common.APICallerName, charmDirName},
		Start: func(inputs dependency.Context) (worker.Worker, error) {
			charm, err := charmDirKey.Get(inputs)
			if err != nil {
				return nil, err
			}
			conn, err := common.APICaller.Get(inputs)
			if errors.Is(err, dependency.ErrMissing) {
				return worker.Go(func(ctx context.Context) error { return meter.Isolate(ctx, charm.dir) }), nil
			} else if err != nil {
				return nil, err
			}
			return worker.Go(func(ctx context.Context) error {
				return meter.Follow(ctx, charm.dir, agentapi.NewUniter(conn).WatchMeterStatus())
			}), nil
		},
	}
}
