package common

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
)

// Upgrader is the upgrader of a unit. It reports the running version, and fails
// while that is older than the machine's, as only a "jujud unit" can be.
func Upgrader() dependency.Manifold {
	return engine.Manifold2(Agent, SharedCaller, func(ctx context.Context, _ agent.Agent, conn agentapi.Caller) error {
		controller, running := agentapi.NewAgent(conn), version.CurrentBinary()
		if err := controller.SetVersion(ctx, running); err != nil {
			return errors.Annotate(err, "cannot report the agent's version")
		}
		return controller.WatchWantedVersion().Each(ctx, func(wanted version.Number) error {
			if running.Number.Compare(wanted) < 0 {
				return errors.Errorf("cannot run version %s where %s is wanted: restart the agent with its machine's jujud", running.Number, wanted)
			}
			return nil
		})
	})
}
