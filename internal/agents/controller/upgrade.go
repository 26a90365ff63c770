package controller

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/internal/trial"
	"github.com/grigri-dev/grigri/worker"
)

const (
	upgradeConductorName = "upgrade-conductor"

	firstDrainPoll   = 50 * time.Millisecond
	slowestDrainPoll = time.Second
	// silenceLimit is added to an upgrade's timeout, so that a controller that can say why it failed does so first.
	silenceLimit = 5 * time.Minute
	// revertLimit is how long hooks are held for a controller, which may be down, to go back.
	revertLimit = 2 * time.Minute
)

// upgradeConductor takes the controller's upgrade from phase to phase, and runs the store's migrations.
func upgradeConductor(env common.Env, migrations []store.Migration) dependency.Manifold {
	return engine.Manifold2(stateKey, common.APICaller, func(ctx context.Context, kept backend, conn *api.Conn) error {
		c := conductor{kept.state, agentapi.NewUpgrader(conn), migrations, env.Clock, env.Logger("upgradeconductor")}
		return c.run(ctx)
	})
}

type conductor struct {
	state      *state.State
	machines   agentapi.Upgrader
	migrations []store.Migration
	clock      clock.Clock
	logger     loggo.Logger
}

// upgradeStep is a phase, with the controller that it waits for.
type upgradeStep struct {
	upgrade state.Upgrade
	next    string
}

func readUpgradeStep(v state.View) (upgradeStep, error) {
	step := upgradeStep{upgrade: v.ControllerUpgrade()}
	if phase := step.upgrade.Phase; phase == state.Swapping || phase == state.Confirming || phase == state.Reverting {
		step.next = v.NextController()
	}
	return step, nil
}

func (a upgradeStep) same(b upgradeStep) bool {
	return a.upgrade.Attempt == b.upgrade.Attempt && a.upgrade.Phase == b.upgrade.Phase && a.next == b.next
}

// run takes each step for as long as it is the current one.
func (c conductor) run(ctx context.Context) error {
	return common.Latest(ctx, func(ctx context.Context, take func(upgradeStep) error) error {
		return follow(ctx, c.state, readUpgradeStep, upgradeStep.same, take)
	}, c.take)
}

func (c conductor) take(ctx context.Context, step upgradeStep) error {
	upgrade := step.upgrade
	conduct := c.state.Conduct(upgrade)
	switch {
	case upgrade.Phase == state.Reverting:
		c.logger.Errorf("the upgrade to %s failed: %s", upgrade.To, upgrade.Message)
		if step.next != "" {
			if err := common.Sleep(ctx, c.clock, revertLimit); err != nil {
				return err
			}
		}
		return conduct.Enter(ctx, state.CalledOff)
	case !upgrade.UnderWay():
		return nil
	case upgrade.Phase == state.Draining:
		return c.drain(ctx, upgrade)
	case step.next != "":
		limit := upgrade.Timeout + silenceLimit
		if err := common.Sleep(ctx, c.clock, limit); err != nil {
			return err
		}
		return conduct.CallOff(ctx, fmt.Sprintf("machine %s: it did not report as healthy within %v", step.next, limit))
	case upgrade.Phase == state.Swapping:
		return conduct.Enter(ctx, state.Rehearsing)
	case upgrade.Phase == state.Confirming:
		return conduct.Enter(ctx, state.Migrating)
	case upgrade.To != version.Current():
		// The migrations are the new version's. This one has taken over again, and is about to say why.
		return nil
	case upgrade.Phase == state.Rehearsing:
		return c.migrate(ctx, upgrade, "the rehearsal of the store's migration", func(ctx context.Context) error {
			if err := conduct.Rehearse(ctx, c.migrations); err != nil {
				return err
			}
			return conduct.Enter(ctx, state.Confirming)
		})
	}
	return c.migrate(ctx, upgrade, "the store's migration", func(ctx context.Context) error { return conduct.Release(ctx, c.migrations) })
}

// drain waits until every connected machine holds its hooks back.
func (c conductor) drain(ctx context.Context, upgrade state.Upgrade) error {
	conduct, start := c.state.Conduct(upgrade), c.clock.Now()
	for delay := firstDrainPoll; ; delay = min(delay*3/2, slowestDrainPoll) {
		unheld, err := c.machines.Unheld(ctx)
		switch {
		case err != nil:
			return errors.Annotate(err, "cannot tell which machines run hooks")
		case len(unheld) == 0:
			return conduct.Enter(ctx, state.Swapping)
		case c.clock.Now().Sub(start) > upgrade.Timeout:
			return conduct.CallOff(ctx, fmt.Sprintf("machine %s was still running a hook or task after %v", unheld[0], upgrade.Timeout))
		case delay == slowestDrainPoll:
			err = conduct.SetUnheld(ctx, unheld)
		}
		if err == nil {
			err = common.Sleep(ctx, c.clock, delay)
		}
		if err != nil {
			return errors.Trace(err)
		}
	}
}

// migrate calls the upgrade off if run fails or overruns. One that hangs is left
// behind, and ends with the process when this version goes back.
func (c conductor) migrate(ctx context.Context, upgrade state.Upgrade, what string, run func(context.Context) error) error {
	job := worker.Go(run)
	defer job.Kill()
	var err error
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-c.clock.After(upgrade.Timeout):
		err = errors.Errorf("it took more than %v", upgrade.Timeout)
	case <-worker.Dead(job):
		err = job.Wait()
	}
	if err == nil || errors.Is(err, store.ErrNoQuorum) || errors.Is(err, store.ErrClosed) {
		return err
	}
	// A panic comes with its stack, which is for the log alone.
	c.logger.Errorf("%s: %v", what, err)
	cause, _, _ := strings.Cut(err.Error(), "\n")
	return c.state.Conduct(upgrade).CallOff(ctx, fmt.Sprintf("%s: %.1000s", what, cause))
}

// goingForward is the filter of the store. A controller that went back while the
// others switched the format can only try the new version again.
func goingForward(env common.Env) dependency.FilterFunc {
	return func(err error) error {
		if !errors.Is(err, store.ErrNewerFormat) {
			return err
		}
		if again, retryErr := trial.Of(env.Agent.CurrentConfig()).Retry(); retryErr != nil {
			return fmt.Errorf("%w; and then %w", err, retryErr)
		} else if again {
			return errors.Annotatef(trial.ErrRestart, "%v", err)
		}
		return err
	}
}
