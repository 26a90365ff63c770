package common

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/apicaller"
)

// ScaryAPICaller is the api-caller of an agent that owns its credentials.
func ScaryAPICaller(env Env) dependency.Manifold {
	manifold := apicaller.Manifold(apicaller.ManifoldConfig{
		AgentName:            AgentName,
		APIConfigWatcherName: APIConfigWatcherName,
		NewConnection:        reportingVitals(env, env.connect),
		Filter:               followingRedirects(env, apicaller.ConnectFilter(env.Agent)),
		Logger:               env.Logger("apicaller"),
	})
	if env.Agent.CurrentConfig().Serving != nil {
		// A controller dials itself, and at each start is sure to be early.
		// The engine logs an error that says "try again" as mere information.
		filter := manifold.Filter
		manifold.MaxDelay = 500 * time.Millisecond
		manifold.Filter = func(err error) error {
			if errors.Is(err, api.ErrUnreachable) {
				return fmt.Errorf("%w; will try again until api-server runs", err)
			}
			return filter(err)
		}
	}
	return manifold
}

// APIConfigWatcher bounces when the set of controller addresses in the agent's
// configuration changes.
func APIConfigWatcher() dependency.Manifold {
	return dependency.Manifold{
		Inputs: []string{AgentName},
		// The agent has no connection while this backs off, and each bounce is for a real change.
		MaxDelay: 10 * time.Millisecond,
		Start: func(inputs dependency.Context) (worker.Worker, error) {
			a, err := Agent.Get(inputs)
			if err != nil {
				return nil, errors.Trace(err)
			}
			// This is read before any dependent starts, so none can hold older addresses.
			initial := sortedAddresses(a.CurrentConfig())
			return BounceWhen(a, func(config agent.Config) bool {
				return !slices.Equal(sortedAddresses(config), initial)
			}), nil
		},
	}
}

func sortedAddresses(config agent.Config) []string {
	return slices.Sorted(slices.Values(config.APIAddresses))
}

// BounceWhen returns a worker that ends with ErrBounce once the agent's
// configuration satisfies differs.
func BounceWhen(a agent.Agent, differs func(agent.Config) bool) worker.Worker {
	return worker.Go(func(ctx context.Context) error {
		for {
			changed := a.Changed()
			if differs(a.CurrentConfig()) {
				return dependency.ErrBounce
			}
			select {
			case <-changed:
			case <-ctx.Done():
				return nil
			}
		}
	})
}

// APIAddressUpdater keeps the controller addresses in the agent's configuration
// current, so that the agent can reconnect after controllers come and go.
func APIAddressUpdater(env Env) dependency.Manifold {
	logger := env.Logger("apiaddressupdater")
	return engine.Manifold2(Agent, SharedCaller, func(ctx context.Context, a agent.Agent, conn agentapi.Caller) error {
		return agentapi.NewAgent(conn).WatchAPIAddresses().Each(ctx, func(addresses []string) error {
			if len(addresses) == 0 {
				logger.Warningf("the controller lists no addresses; keeping the saved ones")
				return nil
			}
			err := a.ChangeConfig(func(config *agent.Config) error {
				config.APIAddresses = addresses
				return nil
			})
			return errors.Annotate(err, "cannot save the controller's addresses")
		})
	})
}
