// Package agentfacades is the controller's side of package agentapi.
//
// An agent reaches only its own entity and what its relations show it, so most
// methods take no entity at all: they act for the one that logged in.
package agentfacades

import (
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
)

// Register adds the agent facades. Each server calls it once.
func Register(r *facade.Registry) {
	registerAgent(r)
	registerMachiner(r)
	registerDeployer(r)
	registerHostKeeper(r)
	registerContainerProvisioners(r)
	registerResumer(r)
	registerUpgrader(r)
	registerSeat(r)
	registerEngines(r)
	registerUniter(r)
	registerStorage(r)
	registerTasks(r)
	registerHistoryPruner(r)
	registerLeases(r)
	registerMigrator(r)
	registerModelWorkers(r)
	registerRevisionUpdater(r)
	registerMetricForwarder(r)
	registerNetworkWorkers(r)
	r.Combine("Agent", "WatchShared", facade.Unit, agentapi.SharedWatches)
}
