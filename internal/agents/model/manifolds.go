// Package model is the engine that a controller runs for each model.
//
// Every controller runs one, but only the one that holds the model's lease gets
// past is-responsible-flag, and the controller refuses the others' writes. The
// workers reach state only through the API and keep nothing of their own: each
// reads what is left to do and does it, so any of them may stop at any point.
package model

import (
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/agents/provisioner"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/provider/providers"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/apicaller"
	"github.com/grigri-dev/grigri/worker/fortress"
	"github.com/grigri-dev/grigri/worker/gate"
	"github.com/grigri-dev/grigri/worker/lifeflag"
	"github.com/grigri-dev/grigri/worker/singular"
)

const (
	clockName             = "clock"
	notDeadFlagName       = "not-dead-flag"
	notAliveFlagName      = "not-alive-flag"
	isResponsibleFlagName = "is-responsible-flag"
	environTrackerName    = "environ-tracker"
	provisionerName       = "compute-provisioner"
	instancePollerName    = "instance-poller"
	unitAssignerName      = "unit-assigner"
	scalerName            = "application-scaler"
	stateCleanerName      = "state-cleaner"
	rollingRefresherName  = "rolling-refresher"
	machineUndertakerName = "machine-undertaker"
	actionPrunerName      = "action-pruner"
	historyPrunerName     = "status-history-pruner"
	revisionUpdaterName   = "charm-revision-updater"
	imageUpdaterName      = "image-metadata-updater"
	undertakerName        = "undertaker"
)

const (
	clockKey   engine.Key[clock.Clock]      = clockName
	environKey engine.Key[provider.Environ] = environTrackerName
)

// responsibility is how long a dead controller's models wait for another.
const responsibility = 10 * time.Second

// openEnviron opens a model's share of its cloud.
type openEnviron func(provider.Spec) (provider.Environ, error)

// NewEngine starts the workers of the model that env's agent names. The engine
// ends without an error when the model has been removed.
func NewEngine(env common.Env) (*dependency.Engine, error) {
	return common.StartEngine(engineConfig(env), func(self dependency.Reporter) dependency.Manifolds {
		return Manifolds(env, self)
	})
}

// Manifolds returns a model's set. self is the engine that will run it.
func Manifolds(env common.Env, self dependency.Reporter) dependency.Manifolds {
	return manifolds(env, providers.Open, self)
}

func engineConfig(env common.Env) dependency.EngineConfig {
	config := common.EngineConfig(env)
	isFatal := config.IsFatal
	config.IsFatal = func(err error) bool { return isRemoved(err) || isFatal(err) }
	config.Filter = func(err error) error {
		if isRemoved(err) && !errors.Is(err, worker.ErrStuck) {
			return nil
		}
		return err
	}
	return config
}

// isRemoved reports whether a worker has learnt that the model is gone.
func isRemoved(err error) bool {
	return params.ErrCode(err) == params.CodeModelNotFound || errors.Is(err, lifeflag.ErrNotFound)
}

func manifolds(env common.Env, open openEnviron, self dependency.Reporter) dependency.Manifolds {
	ifResponsible := engine.Housing{Flags: []string{isResponsibleFlagName}}.Decorate
	ifNotDead := engine.Housing{Flags: []string{isResponsibleFlagName, notDeadFlagName}}.Decorate
	ifNotAlive := engine.Housing{Flags: []string{isResponsibleFlagName, notAliveFlagName}}.Decorate
	ifNotMigrating := func(m dependency.Manifold) dependency.Manifold { return ifNotDead(common.IfNotMigrating(m)) }
	// The instances change hands in a migration, so the cloud is opened afresh after one.
	ifSettled := engine.Housing{Flags: []string{isResponsibleFlagName, common.MigrationFlagName}}.Decorate
	ifSpacesImported := engine.Housing{Flags: []string{spacesImportedFlagName}}.Decorate

	return dependency.Manifolds{
		common.AgentName:            engine.Constant(env.Agent),
		clockName:                   engine.Constant(env.Clock),
		common.APIConfigWatcherName: common.APIConfigWatcher(),
		common.APICallerName:        apiCaller(env),
		common.EngineReporterName:   common.ModelEngineReporter(self),

		notDeadFlagName:       lifeFlag(life.IsNotDead),
		notAliveFlagName:      lifeFlag(life.IsNotAlive),
		isResponsibleFlagName: responsibleFlag(env.Clock),

		common.MigrationFortressName: ifNotDead(fortress.Manifold()),
		common.MigrationFlagName:     common.MigrationFlag(common.NewInterlock()),
		migrationMasterName:          ifNotDead(migrationMaster(env)),

		spacesImportedGateName: gate.Manifold(),
		spacesImportedFlagName: gate.FlagManifold(gate.FlagManifoldConfig{GateName: spacesImportedGateName}),
		spaceImporterName:      ifNotMigrating(engine.Manifold3(common.APICaller, environKey, spacesImportedGate, importSpaces)),
		firewallerName:         ifNotMigrating(firewaller(env.Logger("firewaller"))),

		common.FailureReporterName: ifResponsible(common.ModelFailureReporter(env, self)),

		environTrackerName:    ifSettled(environTracker(open)),
		provisionerName:       ifNotMigrating(ifSpacesImported(cloudWorker(env.Logger("provisioner"), provisioner.New))),
		instancePollerName:    ifNotMigrating(cloudWorker(env.Logger("instancepoller"), provisioner.NewPoller)),
		unitAssignerName:      ifNotMigrating(engine.Manifold2(common.APICaller, clockKey, assignUnits)),
		scalerName:            ifNotMigrating(applicationScaler(env.Logger("applicationscaler"))),
		stateCleanerName:      ifNotMigrating(engine.Manifold2(common.APICaller, clockKey, runCleanups)),
		rollingRefresherName:  ifNotMigrating(engine.Manifold2(common.APICaller, clockKey, advanceRefreshes)),
		machineUndertakerName: ifNotMigrating(engine.Manifold1(common.APICaller, removeMachines)),
		actionPrunerName:      ifNotMigrating(engine.Manifold2(common.APICaller, clockKey, pruneActions)),
		historyPrunerName:     ifNotMigrating(engine.Manifold2(common.APICaller, clockKey, pruneHistory)),
		imageUpdaterName:      ifNotMigrating(engine.Manifold3(common.APICaller, environKey, clockKey, updateImages)),
		revisionUpdaterName:   ifNotMigrating(revisionUpdater(env.Logger("charmrevision"))),

		metricWorkerName: ifNotMigrating(engine.Manifold2(common.APICaller, clockKey, forwardMetrics)),

		storageProvisionerName: ifNotMigrating(storageProvisioner(env)),

		undertakerName: ifNotAlive(engine.Manifold2(common.APICaller, environKey, removeModel)),
	}
}

// apiCaller borrows the controller machine's credentials, so it never changes them.
func apiCaller(env common.Env) dependency.Manifold {
	return apicaller.Manifold(apicaller.ManifoldConfig{
		AgentName:            common.AgentName,
		APIConfigWatcherName: common.APIConfigWatcherName,
		NewConnection:        apicaller.OnlyConnect,
		Logger:               env.Logger("apicaller"),
	})
}

func lifeFlag(result life.Predicate) dependency.Manifold {
	return lifeflag.Manifold(lifeflag.ManifoldConfig{
		Inputs: []string{common.APICallerName},
		NewWatch: func(inputs dependency.Context) (lifeflag.Watch, error) {
			conn, err := common.APICaller.Get(inputs)
			return agentapi.NewModel(conn).WatchLife().Each, err
		},
		Result: result,
	})
}

func responsibleFlag(clock clock.Clock) dependency.Manifold {
	return singular.Manifold(singular.ManifoldConfig{
		Inputs: []string{common.APICallerName},
		NewFacade: func(inputs dependency.Context) (singular.Facade, error) {
			conn, err := common.APICaller.Get(inputs)
			return agentapi.NewSingular(conn), err
		},
		Duration: responsibility,
		Clock:    clock,
	})
}
