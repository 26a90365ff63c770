package machine

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/names"
)

// adoptInstalled puts the installed units in the set, to be run or recalled. It leaves out those that
// a restored controller never knew, which would otherwise pass for units removed by force.
func adoptInstalled(ctx context.Context, env common.Env, controller agentapi.Deployer, units *unitSet) error {
	dataDir := env.Agent.CurrentConfig().Paths.DataDir
	installed, err := installedUnits(dataDir)
	if err != nil || len(installed) == 0 {
		return errors.Trace(err)
	}
	survey, err := controller.Survey(ctx, installed)
	if err != nil {
		return errors.Annotate(err, "cannot report the installed units")
	}
	for _, name := range installed {
		if slices.Contains(survey.Strays, name) {
			env.Logger("deployer").Warningf("unit %s is newer than the controller's records; leaving it as it is, with no agent", name)
			units.forget(name)
		} else {
			units.get(env, name)
		}
	}
	for _, name := range survey.Passwordless {
		// With no agent.conf or no password of its own, it is offered one as it is deployed.
		config, err := agent.Read(agent.ConfigPath(dataDir, names.NewUnitTag(name)))
		if err != nil || config.APIPassword == "" {
			continue
		}
		if err := controller.SetPassword(ctx, name, config.APIPassword); err != nil {
			return errors.Trace(err)
		}
	}
	return nil
}
