// Package unit is the engine of a unit agent: the workers that run one unit's charm.
//
// The same set runs nested in a machine agent and as "jujud unit". Its workers
// reach the model only through the API, and the engine ends with
// worker.ErrTerminateAgent once the unit is Dead.
package unit

import (
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/uniter"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/fortress"
)

const (
	leadershipTrackerName = "leadership-tracker"
	hookRetryStrategyName = "hook-retry-strategy"
	uniterName            = "uniter"
)

// NewEngine starts a unit's engine.
func NewEngine(env common.Env) (*dependency.Engine, error) { return NewEngineWith(env, realUniter) }

func realUniter(config uniter.Config) worker.Worker { return uniter.New(config) }

// NewEngineWith is NewEngine with another worker in the uniter's place, such as a simulated one.
func NewEngineWith(env common.Env, newUniter func(uniter.Config) worker.Worker) (*dependency.Engine, error) {
	return common.StartEngine(common.EngineConfig(env), func(self dependency.Reporter) dependency.Manifolds {
		return manifolds(env, self, newUniter)
	})
}

// Manifolds returns the unit's set. self is the engine that will run it.
func Manifolds(env common.Env, self dependency.Reporter) dependency.Manifolds {
	return manifolds(env, self, realUniter)
}

func manifolds(env common.Env, self dependency.Reporter, newUniter func(uniter.Config) worker.Worker) dependency.Manifolds {
	proxies, interlock := new(proxyVariables), common.NewInterlock()
	ifNotMigrating := common.IfNotMigrating
	ifMetered := engine.Housing{Flags: []string{meteredFlagName}}.Decorate
	return dependency.Manifolds{
		common.AgentName:            engine.Constant(env.Agent),
		common.APIConfigWatcherName: common.APIConfigWatcher(),
		common.APICallerName:        common.SharingWatches(common.ScaryAPICaller(env)),
		common.LogSenderName:        common.LogSender(env),
		common.UpgraderName:         common.Upgrader(),
		common.EngineReporterName:   common.EngineReporter(self),
		common.FailureReporterName:  common.FailureReporter(env, self),

		common.MigrationFortressName: fortress.Manifold(),
		common.MigrationFlagName:     common.MigrationFlag(interlock),
		common.MigrationMinionName:   common.MigrationMinion(env),

		common.LoggingConfigUpdaterName: ifNotMigrating(common.LoggingConfigUpdater(env)),
		common.APIAddressUpdaterName:    ifNotMigrating(common.APIAddressUpdater(env)),
		common.ProxyConfigUpdaterName:   ifNotMigrating(proxyConfigUpdater(proxies)),
		leadershipTrackerName:           ifNotMigrating(leadershipTracker(env)),
		hookRetryStrategyName:           ifNotMigrating(hookRetryStrategy()),
		uniterName:                      ifNotMigrating(uniterManifold(env, proxies, interlock, newUniter)),

		charmDirName:      unlessMigrating(charmDir()),
		meteredFlagName:   meteredFlag(),
		metricSpoolName:   ifMetered(unlessMigrating(metricSpool())),
		metricCollectName: ifMetered(unlessMigrating(metricCollect(env))),
		metricSenderName:  ifMetered(ifNotMigrating(metricSender())),
		meterStatusName:   ifMetered(unlessMigrating(meterStatus(env, interlock))),
	}
}
