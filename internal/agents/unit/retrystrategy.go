package unit

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/uniter/remotestate"
	"github.com/grigri-dev/grigri/worker"
)

const retryStrategyKey engine.Key[*strategyWatcher] = hookRetryStrategyName

// hookRetryStrategy publishes whether and how failed hooks are retried. A change
// does not bounce it, since that would interrupt a running hook.
func hookRetryStrategy() dependency.Manifold {
	return dependency.Manifold{
		Inputs: []string{common.AgentName, common.APICallerName},
		Output: engine.Output[*strategyWatcher](),
		Start: func(inputs dependency.Context) (worker.Worker, error) {
			conn, err := common.SharedCaller.Get(inputs)
			if err != nil {
				return nil, err
			}
			w := &strategyWatcher{}
			w.Worker = worker.Go(func(ctx context.Context) error {
				err := agentapi.NewUniter(conn).WatchRetryStrategy().Each(ctx, func(strategy agentapi.RetryStrategy) error {
					w.strategy.Set(strategy)
					return nil
				})
				return errors.Annotate(err, "cannot watch the retry strategy")
			})
			return w, nil
		},
	}
}

type strategyWatcher struct {
	worker.Worker
	strategy remotestate.Value[agentapi.RetryStrategy]
}

// Report says whether failed hooks are retried.
func (w *strategyWatcher) Report() map[string]any {
	strategy, _ := w.strategy.Get()
	return map[string]any{"automatically-retry-hooks": strategy.Enabled}
}
