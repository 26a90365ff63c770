package uniter

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/machinelock"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/uniter/hook"
	"github.com/grigri-dev/grigri/internal/uniter/hookcontext"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
	"github.com/grigri-dev/grigri/internal/uniter/runner"
	"github.com/grigri-dev/grigri/names"
)

// maxKills is how many times in a row a signal may end a hook before that counts
// as a failure. One that always runs out of memory must not loop in silence.
const maxKills = 3

// charmLabel marks the log records that a charm wrote, for debug-log to filter by.
const charmLabel = "charm"

const errNoHookDue = errors.ConstError("no hook is due")

// runNextHook runs whichever hook is due by the time that the machine lock is free.
func (u *Uniter) runNextHook(ctx context.Context) error {
	held, err := u.lock.For(u.unit, "to run a hook").Acquire(ctx, func(holder machinelock.Holder) error { return u.waitingForLock(ctx, holder) })
	if errors.Is(err, errNoHookDue) {
		return nil
	} else if err != nil {
		return err
	}
	defer held.Release()
	d := u.decide()
	if d.Action != resolver.RunHook || u.rebootDue(d) {
		return nil
	}
	done, err := u.lock.Working(ctx)
	if err != nil {
		return err
	}
	defer done()
	if err := u.begin(ctx, d.Hook, held); err != nil {
		return err
	}
	changes, err := u.execute(ctx, d, held)
	held.Release()
	u.schedule.hookRan(u.config.Clock.Now())

	var failure *runner.Failure
	switch {
	case err == nil:
		u.kills = 0
		return u.commit(ctx, d.Hook, changes)
	case errors.Is(err, hookcontext.ErrRebootNow):
		return u.rebootNow(ctx)
	case !errors.As(err, &failure):
		u.config.Logger.Infof("the %s was interrupted, and will run again", d.Hook)
		return err
	case !failure.Cancelled && u.diskFull():
		u.config.Logger.Warningf("the %s failed on a full disk (%v), and will run again when there is room", d.Hook, failure)
		return nil
	case failure.Killed && u.kills+1 < maxKills:
		u.kills++
		u.config.Logger.Warningf("the %s was ended from outside (%v), and will run again", d.Hook, failure)
		return nil
	}
	return u.fail(*failure)
}

func (u *Uniter) waitingForLock(ctx context.Context, holder machinelock.Holder) error {
	d := u.decide()
	if d.Action != resolver.RunHook || u.rebootDue(d) || d.yields() {
		return errNoHookDue
	}
	message := fmt.Sprintf("waiting to run %s: the machine lock is held by %s", d.Hook, holder)
	details := map[string]string{}
	if holder.Name != "" {
		details[status.KeyLockHolder], details[status.KeyLockHeldSince] = holder.Name, holder.Since.Format(time.RFC3339)
	}
	info := status.Info{Status: status.Executing, Message: message, Data: details}
	if resting := u.restingStatus(); resting.Status == status.Error {
		// The unit stays in error, so that it can still be resolved.
		resting.Data["waiting"] = message
		maps.Copy(resting.Data, details)
		info = resting
	} else if d.Hook.Kind == hook.UpdateStatus {
		info.Status = status.Idle
	}
	return u.setAgentStatus(ctx, info, nil)
}

// begin announces a hook, and saves it with its sequence number.
func (u *Uniter) begin(ctx context.Context, h hook.Hook, held *machinelock.Held) error {
	message := "running " + h.String()
	if err := held.Announce(u.unit, message); err != nil {
		return errors.Trace(err)
	}
	info := runningStatus(h, u.progress.Pending)
	var workload *status.Info
	if u.progress.Pending == nil {
		workload = workloadBefore(h.Kind)
		if h.Kind == hook.UpdateStatus {
			info = status.Info{Status: status.Idle}
		}
	}
	if h.Kind == hook.Install && workload != nil {
		if set, err := u.charmHasSetStatus(ctx); err != nil {
			return err
		} else if set {
			workload = nil
		}
	}
	if err := u.setAgentStatus(ctx, info, workload); err != nil {
		return err
	}
	u.note(message, nil)
	u.progress.Begin(h)
	return u.save()
}

func (u *Uniter) newHookContext(d decision, action *hookcontext.Action, interrupt func(error), tail *runner.Tail) (*hookcontext.Context, error) {
	application, err := names.UnitApplication(u.unit)
	if err != nil {
		return nil, errors.Trace(err)
	}
	return hookcontext.New(hookcontext.Config{
		Unit:        u.unit,
		Application: application,
		Hook:        d.Hook,
		Action:      action,
		Snapshot:    d.Snapshot,
		Relations:   u.visibleRelations(d),
		Storage:     u.visibleStorage(d),
		Caller:      u.config.Controller,
		Leadership:  u.config.Leadership,
		ModelUUID:   u.config.Agent.CurrentConfig().Model.Id(),
		Clock:       u.config.Clock,
		Logger:      u.config.CharmLogs.GetLogger("unit."+u.unit+".juju-log", charmLabel),
		Boot:        u.progress.Boot,
		Interrupt:   interrupt,
		Complain:    tail.Add,

		FetchResource: u.fetchResource,
	}), nil
}

// execute runs a hook's process, and returns the writes that it buffered.
func (u *Uniter) execute(ctx context.Context, d decision, held *machinelock.Held) (agentapi.Commit, error) {
	run, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	tail := new(runner.Tail)
	hookContext, err := u.newHookContext(d, nil, interrupt, tail)
	if err != nil {
		return agentapi.Commit{}, err
	}
	defer u.attend(ctx, d, interrupt)()
	began := u.config.Clock.Now()
	err = runner.Process{
		CharmDir:     u.paths.charm,
		DispatchPath: "hooks/" + d.Hook.Name(),
		Environment:  u.environment(d.Hook, d.Snapshot),
		Context:      hookContext,
		Logger:       u.config.CharmLogs.GetLogger("unit."+u.unit+"."+d.Hook.Name(), charmLabel),
		Clock:        u.config.Clock,
		Track:        held.SetProcesses,
		Tail:         tail,
	}.Run(run)
	failure, failed := errors.AsType[*runner.Failure](err)
	if failed {
		failure.Output = tail.String()
	}
	if failed || err == nil {
		u.config.Tally.HookRan(string(d.Hook.Kind), u.config.Clock.Now().Sub(began), failed)
	}
	switch {
	case errors.Is(err, runner.ErrNoEntryPoint):
		u.config.Logger.Debugf("skipped %q hook (missing)", d.Hook.Name())
	case err != nil:
		return agentapi.Commit{}, err
	case d.Hook.Kind == hook.UpdateStatus:
		u.config.Logger.Debugf("ran %q hook", d.Hook.Name())
	default:
		u.config.Logger.Infof("ran %q hook", d.Hook.Name())
	}
	return hookContext.Changes(), nil
}

// commit makes a successful run count. One with writes counts once the controller has
// them, and one without once the unit has saved its progress.
func (u *Uniter) commit(ctx context.Context, h hook.Hook, changes agentapi.Commit) error {
	changes.RefreshAddresses = h.Kind == hook.ConfigChanged
	if h.Kind == hook.RelationBroken {
		changes.LeaveRelation = &h.Relation.ID
	}
	wroteNothing := reflect.ValueOf(changes).IsZero()
	changes.Sequence = u.progress.Sequence
	if wroteNothing {
		err := u.finish(ctx)
		if err != nil {
			// The disk may be full. If the controller takes the number, the hook need not run again.
			_ = u.client.Commit(ctx, changes)
		}
		return err
	}
	u.note("committing "+h.String(), nil)
	refusal := u.client.Commit(ctx, changes)
	if refusal == nil {
		u.rebootAsked = changes.RebootFrom != ""
		return u.finish(ctx)
	}
	if hookcontext.Unreachable(refusal) {
		return refusal
	}
	// Only the controller can say that the error left nothing behind.
	outcome, err := u.client.Reconcile(ctx, changes.Sequence)
	switch {
	case err != nil:
		return refusal
	case outcome.Committed:
		u.rebootAsked = changes.RebootFrom != ""
		return u.finish(ctx)
	}
	return u.fail(runner.Failure{Reason: refusal.Error()})
}

// finish records that the pending hook is done.
func (u *Uniter) finish(ctx context.Context) error {
	if err := u.afterHook(ctx, u.progress.Pending.Hook); err != nil {
		return err
	}
	u.progress.Done()
	return u.save()
}

// afterHook does what follows a hook, whether it ran or was skipped. It can be repeated.
func (u *Uniter) afterHook(ctx context.Context, h hook.Hook) error {
	if h.Kind == hook.Start && !u.progress.Started {
		return u.endInstalling(ctx)
	}
	return nil
}

func (u *Uniter) fail(failure runner.Failure) error {
	u.config.Logger.Errorf("hook %q failed: %s", u.progress.Pending.Hook.Name(), failure.Reason)
	u.kills = 0
	u.progress.Fail(failure.Reason)
	pending := u.progress.Pending
	pending.ExitCode, pending.Output, pending.Cancelled = failure.Code, failure.Output, failure.Cancelled
	if pending.Failures == 1 {
		pending.FirstFailed = u.config.Clock.Now().Unix()
	}
	return u.save()
}

func (u *Uniter) skipHook(ctx context.Context, h hook.Hook) error {
	u.config.Logger.Infof("the %s was resolved without running it again", h)
	if h.Kind == hook.RelationBroken {
		return u.leaveRelation(ctx, h.Relation)
	}
	return u.afterHook(ctx, h)
}
