package unit

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/uniter/remotestate"
)

// proxyVariables is where a unit keeps its hooks' proxy variables. The process's
// own environment will not do, since it is shared with the machine's agent.
type proxyVariables = remotestate.Value[map[string]string]

// proxyConfigUpdater keeps variables equal to the model's proxy settings.
func proxyConfigUpdater(variables *proxyVariables) dependency.Manifold {
	return engine.Manifold2(common.Agent, common.SharedCaller, func(ctx context.Context, _ agent.Agent, conn agentapi.Caller) error {
		err := agentapi.NewHostKeeper(conn).WatchProxies().Each(ctx, func(proxies agentapi.Proxies) error {
			variables.Set(proxies.Environment)
			return nil
		})
		return errors.Annotate(err, "cannot watch the proxy settings")
	})
}
