package machine

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agentbin"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/machinelock"
	"github.com/grigri-dev/grigri/internal/trial"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/gate"
)

const (
	pulseInterval = 250 * time.Millisecond
	// healthyAfter is how long a new version's workers must run before it is reported as healthy.
	healthyAfter = 3 * time.Second
	// keptAfter is how long a crash still brings the old version back, outside a controller.
	keptAfter = time.Minute
	// yieldLimit is how long a controller waits for another, which may be down, to go back first.
	yieldLimit = time.Minute
)

// upgrader reports the running version, opens the check gate if that may carry
// on, and otherwise fetches the wanted one and restarts the agent to try it.
func upgrader(config Config) dependency.Manifold {
	u := &upgrade{config: config, logger: config.Logger("upgrader")}
	return engine.Manifold4(common.Agent, common.APICaller, stepsGate, checkGate, u.run)
}

// upgrade outlives the worker, whose connection goes whenever a controller restarts.
type upgrade struct {
	config Config
	logger loggo.Logger
	// release is set while hooks are held back.
	release func()
	// proving is when this version's workers were first seen to run.
	proving time.Time

	machine      trial.Machine
	conn         *api.Conn
	controller   agentapi.Upgrader
	steps, check gate.Lock
}

func (u *upgrade) run(ctx context.Context, a agent.Agent, conn *api.Conn, steps, check gate.Lock) error {
	u.machine, u.conn, u.controller, u.steps, u.check = trial.Of(a.CurrentConfig()), conn, agentapi.NewUpgrader(conn), steps, check
	// This comes first: it is the one write that a store in mid-migration accepts.
	if err := u.reportLastTrial(ctx); err != nil {
		return errors.Trace(err)
	}
	if err := agentapi.NewAgent(conn).SetVersion(ctx, version.CurrentBinary()); err != nil {
		return errors.Annotate(err, "cannot report the agent's version")
	}

	pulse := worker.Go(u.pulse)
	defer func() { _ = worker.Stop(pulse) }()
	return common.Latest(ctx, u.controller.Watch().Each, u.obey)
}

// reportLastTrial tells the controller why this version has taken over again, if it has.
func (u *upgrade) reportLastTrial(ctx context.Context) error {
	record, err := u.machine.Record()
	if err != nil {
		// No guard could read it either, so it is of no trial.
		u.logger.Warningf("%v", err)
		return nil
	} else if record.Attempt == "" || u.config.Candidate.OnTrial() {
		return nil
	}
	if record.To != version.CurrentBinary() {
		if err := u.fail(ctx, record.Attempt, record.To.Number, cmp.Or(record.Failure, "it failed, and the reason could not be saved")); err != nil {
			return err
		}
	}
	return u.machine.Forget(record)
}

// pulse tells the guard that the agent is connected and past its gates.
func (u *upgrade) pulse(ctx context.Context) error {
	for u.config.Candidate.OnTrial() && common.Sleep(ctx, u.config.Clock, pulseInterval) == nil {
		if u.steps.IsUnlocked() && u.check.IsUnlocked() {
			u.config.Candidate.Healthy()
		}
	}
	return nil
}

// obey carries out one set of orders. Its context ends when there are others.
func (u *upgrade) obey(ctx context.Context, orders agentapi.UpgradeOrders) error {
	candidate, newer := u.config.Candidate, orders.Version.Compare(version.Current())
	switch {
	case candidate.OnTrial() && newer < 0:
		return u.goBack(ctx, orders)
	case candidate.OnTrial() && (newer > 0 || orders.Final):
		if err := u.keep(); err != nil {
			return err
		}
	case newer < 0:
		u.logger.Warningf("running version %s, which is newer than the wanted %s", version.Current(), orders.Version)
	}
	if newer > 0 && !orders.Failed {
		return u.tryWanted(ctx, orders)
	}
	if err := u.holdAsOrdered(ctx, orders); err != nil {
		return err
	}
	u.check.Unlock()
	if newer == 0 && (candidate != nil || orders.Provisional) {
		return u.prove(ctx, orders)
	}
	return nil
}

// holdAsOrdered keeps hooks from running while the controller is upgraded,
// since one that loses its controller has to start again.
func (u *upgrade) holdAsOrdered(ctx context.Context, orders agentapi.UpgradeOrders) error {
	if orders.Hold != "" {
		if err := u.quieten(ctx, "waiting for the controller's upgrade", func(machinelock.Holder) error { return nil }); err != nil {
			return err
		}
		return u.controller.Holding(ctx, orders.Hold)
	}
	if u.release != nil {
		u.release()
		u.release = nil
	}
	return nil
}

// quieten waits for the running hooks and tasks to end, and holds back the next.
func (u *upgrade) quieten(ctx context.Context, purpose string, waiting func(machinelock.Holder) error) (err error) {
	if u.release == nil {
		lock := machinelock.New(u.machine.DataDir, u.config.Clock)
		u.release, err = lock.Quiet(ctx, "machine "+u.machine.Tag.Id(), purpose, waiting)
	}
	return errors.Trace(err)
}

// tryWanted ends with trial.ErrRestart, unless the attempt fails before it has begun.
func (u *upgrade) tryWanted(ctx context.Context, orders agentapi.UpgradeOrders) error {
	i := slices.IndexFunc(orders.Archives, func(archive tools.Tools) bool { return archive.Version.Arch == runtime.GOARCH })
	if i < 0 || orders.Attempt == "" {
		return errors.Errorf("cannot run version %s where %s is wanted, and the controller has no such agent for %s",
			version.Current(), orders.Version, runtime.GOARCH)
	}
	archive := orders.Archives[i]
	report := func(stage agentapi.UpgradeStage, message string) error {
		return u.controller.Report(ctx, agentapi.UpgradeReport{Attempt: orders.Attempt, Stage: stage, Message: message})
	}
	if err := report(agentapi.UpgradeDownloading, ""); err != nil {
		return errors.Trace(err)
	}
	if err := u.download(ctx, archive); ctx.Err() != nil || errors.Is(err, api.ErrBroken) {
		return errors.Trace(err)
	} else if err != nil {
		return u.fail(ctx, orders.Attempt, orders.Version, err.Error())
	}
	if !orders.Interrupt {
		waiting := func(holder machinelock.Holder) error { return report(agentapi.UpgradeWaiting, holder.String()) }
		if err := u.quieten(ctx, "upgrading to "+orders.Version.String(), waiting); err != nil {
			return err
		}
	}
	if err := report(agentapi.UpgradeTrying, ""); err != nil {
		return errors.Trace(err)
	}
	if err := u.machine.Begin(orders.Attempt, archive.Version, orders.Timeout); err != nil {
		return u.fail(ctx, orders.Attempt, orders.Version, err.Error())
	}
	return errors.Annotatef(trial.ErrRestart, "upgrading to %s", orders.Version)
}

func (u *upgrade) download(ctx context.Context, archive tools.Tools) error {
	path := fmt.Sprintf("/model/%s/tools/%s", u.config.Agent.CurrentConfig().Model.Id(), archive.Version)
	response, err := u.conn.HTTP(ctx, http.MethodGet, path, nil)
	if err != nil {
		return errors.Annotate(err, "cannot download the agent")
	}
	defer response.Body.Close()
	return agentbin.Unpack(response.Body, archive, agent.SharedToolsDir(u.machine.DataDir, archive.Version))
}

// fail ends the machine's part in an attempt. The next orders say so, and let this version carry on.
func (u *upgrade) fail(ctx context.Context, attempt string, wanted version.Number, reason string) error {
	u.logger.Errorf("staying at version %s, since %s failed: %s", version.Current(), wanted, reason)
	err := u.controller.Report(ctx, agentapi.UpgradeReport{Attempt: attempt, Stage: agentapi.UpgradeFailed, Message: reason})
	return errors.Annotate(err, "cannot report the failed upgrade")
}

// prove reports this version as healthy once its workers have run for a while, and later keeps it.
func (u *upgrade) prove(ctx context.Context, orders agentapi.UpgradeOrders) error {
	select {
	case <-u.steps.Unlocked():
	case <-ctx.Done():
		return ctx.Err()
	}
	if u.proving.IsZero() {
		u.proving = u.config.Clock.Now()
	}
	await := func(age time.Duration) error {
		return common.Sleep(ctx, u.config.Clock, age-u.config.Clock.Now().Sub(u.proving))
	}
	if err := await(healthyAfter); err != nil {
		return err
	}
	report := agentapi.UpgradeReport{Attempt: orders.Attempt, Stage: agentapi.UpgradeHealthy}
	if orders.RollCall {
		report.Stage = agentapi.UpgradeReady
	}
	if err := u.controller.Report(ctx, report); err != nil || orders.Provisional || !u.config.Candidate.OnTrial() {
		return errors.Trace(err)
	}
	if err := await(keptAfter); err != nil {
		return err
	}
	return u.keep()
}

func (u *upgrade) keep() error {
	u.logger.Infof("keeping version %s", version.Current())
	return errors.Trace(u.config.Candidate.Keep())
}

// goBack ends a trial that the controller has called off.
func (u *upgrade) goBack(ctx context.Context, orders agentapi.UpgradeOrders) error {
	if orders.Yield {
		if err := common.Sleep(ctx, u.config.Clock, yieldLimit); err != nil {
			return err
		}
	}
	if !orders.Interrupt {
		if err := u.quieten(ctx, "going back to "+orders.Version.String(), func(machinelock.Holder) error { return nil }); err != nil {
			return err
		}
	}
	return u.config.Candidate.GiveUp("the upgrade was called off")
}
