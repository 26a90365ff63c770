package machine

import (
	"context"
	"fmt"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/trial"
	"github.com/grigri-dev/grigri/worker/gate"
)

const (
	stepsGate engine.Key[gate.Lock] = upgradeStepsGateName
	checkGate engine.Key[gate.Lock] = upgradeCheckGateName
)

// UpgradeSteps returns those of every release, oldest first.
func UpgradeSteps() []UpgradeStep { return nil }

// UpgradeStep brings something on a machine up to what a release expects.
type UpgradeStep struct {
	// Version is the release that needs the step.
	Version     version.Number
	Description string
	// Files, if set, names those besides agent.conf that Run may write or delete. Going back restores them.
	Files func(agent.Config) []string
	// Run must be safe to repeat: a crash or a failed step repeats those before it.
	Run func(context.Context, agent.Agent) error
}

// upgradeStepsRunner runs the steps that the machine has not had, records that
// it has, opens the steps gate and exits. A step that fails ends a trial.
func upgradeStepsRunner(config Config) dependency.Manifold {
	logger := config.Logger("upgradesteps")
	return engine.Manifold3(common.Agent, common.APICaller, stepsGate,
		func(ctx context.Context, a agent.Agent, conn *api.Conn, done gate.Lock) error {
			if done.IsUnlocked() {
				return nil
			}
			controller := agentapi.NewMachiner(conn)
			from, to := a.CurrentConfig().UpgradedToVersion, version.Current()
			if err := controller.SetStatus(ctx, status.Info{Status: status.Started, Message: "upgrading to " + to.String()}); err != nil {
				return errors.Trace(err)
			}
			for _, step := range config.UpgradeSteps {
				if step.Version.Compare(from) <= 0 {
					continue
				}
				logger.Infof("running the upgrade step %q", step.Description)
				switch err := step.run(ctx, a, config.Candidate); {
				case err == nil:
				case ctx.Err() != nil:
					return ctx.Err()
				case config.Candidate.OnTrial():
					return config.Candidate.GiveUp(fmt.Sprintf("the step %q failed: %v", step.Description, err))
				default:
					err = errors.Annotatef(err, "cannot upgrade to %s: %s", to, step.Description)
					// If this fails too, the next attempt sets it.
					_ = controller.SetStatus(ctx, status.Info{Status: status.Error, Message: err.Error()})
					return err
				}
			}
			err := a.ChangeConfig(func(config *agent.Config) error {
				config.UpgradedToVersion = to
				return nil
			})
			if err != nil {
				return errors.Annotatef(err, "cannot record the upgrade to %s", to)
			}
			logger.Infof("upgraded from %s to %s", from, to)
			done.Unlock()
			return nil
		})
}

func (step UpgradeStep) run(ctx context.Context, a agent.Agent, candidate *trial.Candidate) error {
	if step.Files != nil {
		if err := candidate.Preserve(step.Files(a.CurrentConfig())...); err != nil {
			return err
		}
	}
	return step.Run(ctx, a)
}
