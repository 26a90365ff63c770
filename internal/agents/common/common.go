// Package common has what the machine, model and unit engines share: the names
// of the manifolds that they all have, those manifolds, the engines' settings,
// and each agent's logs.
package common

import (
	"context"

	"github.com/juju/clock"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/internal/vitals"
)

// The names of the manifolds that more than one set has.
const (
	AgentName                = "agent"
	APIConfigWatcherName     = "api-config-watcher"
	APICallerName            = "api-caller"
	APIAddressUpdaterName    = "api-address-updater"
	LogSenderName            = "log-sender"
	LoggingConfigUpdaterName = "logging-config-updater"
	ProxyConfigUpdaterName   = "proxy-config-updater"
	UpgraderName             = "upgrader"
	EngineReporterName       = "engine-reporter"
)

// The inputs that nearly every worker takes.
const (
	Agent     engine.Key[agent.Agent] = AgentName
	APICaller engine.Key[*api.Conn]   = APICallerName
)

// Env is what an engine is given by whoever runs it. It outlives the engine.
type Env struct {
	Agent agent.Agent
	Clock clock.Clock
	Logs  *Logs
	// Tally is shared by the engines of a process. It may be nil.
	Tally *vitals.Tally
	// StoreFormat is the newest that this release reads. Zero means the first.
	StoreFormat int
	// Vouch has a unit's machine give the controller the unit's password. It is nil for any other agent.
	Vouch func(ctx context.Context, password string) error
}

// Logger returns the logger for a worker, such as "juju.worker.uniter" for "uniter".
func (env Env) Logger(workerName string) loggo.Logger {
	return env.Logs.Context.GetLogger("juju.worker." + workerName)
}
