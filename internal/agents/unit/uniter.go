package unit

import (
	"cmp"
	"crypto/rand"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/uniter"
	"github.com/grigri-dev/grigri/worker"
)

// uniterManifold runs the unit's charm.
func uniterManifold(env common.Env, proxies *proxyVariables, interlock *common.Interlock, newUniter func(uniter.Config) worker.Worker) dependency.Manifold {
	agentRun := rand.Text()
	return dependency.Manifold{
		Inputs: []string{common.AgentName, common.APICallerName, leadershipTrackerName, charmDirName, hookRetryStrategyName},
		Start: func(inputs dependency.Context) (worker.Worker, error) {
			agent, agentErr := common.Agent.Get(inputs)
			conn, connErr := common.APICaller.Get(inputs)
			tracker, trackerErr := leadershipKey.Get(inputs)
			retries, retriesErr := retryStrategyKey.Get(inputs)
			charm, charmErr := charmDirKey.Get(inputs)
			if err := cmp.Or(agentErr, connErr, trackerErr, retriesErr, charmErr); err != nil {
				return nil, err
			}
			return newUniter(uniter.Config{
				Agent:         agent,
				Controller:    conn,
				Leadership:    tracker,
				RetryStrategy: &retries.strategy,
				Proxies:       proxies,
				Undisturbed:   interlock.Do,
				AgentRun:      agentRun,
				Clock:         env.Clock,
				Logger:        env.Logger(uniterName),
				CharmLogs:     env.Logs.Context,
				Tally:         env.Tally,
				CharmDir:      charm.dir,
			}), nil
		},
	}
}
