// Package controller is the manifold set that makes a machine a controller: the
// store, the API server, and an engine for each model.
//
// Every machine agent installs the set beside the one in package machine. Its
// workers run only where agent.conf has serving info.
package controller

import (
	"slices"
	"time"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/agents/machine"
	"github.com/grigri-dev/grigri/internal/store"
)

const (
	stateConfigWatcherName = "state-config-watcher"
	stateName              = "state"
	apiServerName          = "api-server"
	modelWorkerManagerName = "model-worker-manager"
	certificateUpdaterName = "certificate-updater"
	resumerName            = "txn-resumer"
	restoreWatcherName     = "restore-watcher"
	isPrimaryFlagName      = "is-primary-controller-flag"
	peerGrouperName        = "peer-grouper"
	blobReplicatorName     = "blob-replicator"
	logPrunerName          = "log-pruner"
	transactionPrunerName  = "transaction-pruner"
)

const (
	isServing engine.Key[engine.Flag] = stateConfigWatcherName
	stateKey  engine.Key[backend]     = stateName
)

// maxServeDelay bounds the wait between attempts to open the store and the
// API's port, since everything else waits for them.
const maxServeDelay = 2 * time.Second

// Manifolds returns the controller set of the release that has the given migrations.
func Manifolds(env common.Env, migrations ...store.Migration) dependency.Manifolds {
	manifolds := dependency.Manifolds{
		stateConfigWatcherName: stateConfigWatcher(),
		stateName:              stateManifold(env),
		// The upgrade gates open through the API, so it cannot wait for them.
		apiServerName:          apiServer(env),
		modelWorkerManagerName: machine.IfFullyUpgraded(outlastingQuorum(modelWorkerManager(env))),
		certificateUpdaterName: machine.IfFullyUpgraded(certificateUpdater(env)),
		restoreWatcherName:     machine.IfFullyUpgraded(restoreWatcher(env)),
		blobReplicatorName:     blobReplicator(),
		logPrunerName:          logPruner(env),
		transactionPrunerName:  transactionPruner(env),

		isPrimaryFlagName: machine.IfFullyUpgraded(primaryFlag(env)),
		peerGrouperName:   ifPrimary(peerGrouper(env)),
		resumerName:       ifPrimary(resumer(env)),

		upgradeConductorName: ifPrimary(outlastingQuorum(upgradeConductor(env, migrations))),
		versionCheckerName:   ifPrimary(versionChecker(env)),
	}
	for name, manifold := range manifolds {
		if slices.Contains(manifold.Inputs, stateName) {
			manifold.Filter = quietWithoutStore(manifold.Filter)
			manifolds[name] = manifold
		}
	}
	return manifolds
}

// errNotController keeps a manifold stopped on an ordinary machine.
func errNotController() error { return dependency.Missing(common.AgentName, "not a controller") }
