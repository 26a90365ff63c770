// Package uniter runs a unit's charm: it watches the model, asks the resolver
// what to do next, and does it, one operation at a time.
//
// It owns the unit's charm directory, its hook tools and its saved progress, and
// promises that a hook whose writes were committed never runs again. A hook that
// is interrupted, by the agent's death or the loss of the controller, has not
// failed: it runs again.
package uniter

import (
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/machinelock"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/taskrunner"
	"github.com/grigri-dev/grigri/internal/uniter/hookcontext"
	"github.com/grigri-dev/grigri/internal/uniter/jujuexec"
	"github.com/grigri-dev/grigri/internal/uniter/metering"
	"github.com/grigri-dev/grigri/internal/uniter/remotestate"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
	"github.com/grigri-dev/grigri/internal/vitals"
	"github.com/grigri-dev/grigri/worker"
)

// Controller is the unit's connection. *api.Conn is one.
type Controller interface {
	agentapi.Caller
	HTTP(ctx context.Context, method, path string, body io.Reader) (*http.Response, error)
}

// Leadership is what the uniter needs of the leadership tracker.
type Leadership interface {
	hookcontext.Leadership
	// Role is true while the unit holds its application's lease.
	Role() *remotestate.Value[bool]
	// Resign gives the lease up. It is called only between hooks.
	Resign(context.Context) error
}

// Config is what a Uniter works with.
type Config struct {
	Agent         agent.Agent
	Controller    Controller
	Leadership    Leadership
	RetryStrategy *remotestate.Value[agentapi.RetryStrategy]
	// Proxies has the proxy variables for hooks.
	Proxies *remotestate.Value[map[string]string]
	// Undisturbed, if set, runs each hook and task, and may delay a stop until that has ended.
	Undisturbed func(ctx context.Context, work func() error) error
	// AgentRun differs each time that the agent starts, but not when only the uniter restarts.
	AgentRun string
	Clock    clock.Clock
	Logger   loggo.Logger
	// CharmLogs takes the output of hooks, under unit.NAME.
	CharmLogs *loggo.Context
	// Tally counts hooks. It may be nil.
	Tally *vitals.Tally
	// CharmDir, if set, is kept open while the charm's metrics can be collected.
	CharmDir *metering.CharmDir
}

// Uniter is the worker. It ends with worker.ErrTerminateAgent once its unit is Dead.
type Uniter struct {
	worker.Worker
	config Config
	unit   string
	paths  paths
	client agentapi.Uniter
	lock   machinelock.Lock
	model  remotestate.Value[remotestate.State]
	tasks  *taskrunner.Runner
	// commands delivers those of juju-exec.
	commands chan *jujuexec.Command

	// These belong to the goroutine that runs operations.
	progress progress
	hasSaved bool
	schedule schedule
	// published is the agent's status as the controller has it.
	published status.Info
	// refused holds relations that the controller says are ending, before the watcher has seen it.
	refused map[int]bool
	// released holds the storage that the unit has given up, until the watcher has seen it go.
	released []agentapi.Attachment
	// kills counts the runs in a row that a signal ended.
	kills int
	// pause is the one that the latest decision heeded.
	pause agentapi.Pause
	// release is the last that the unit has reported.
	release int64
	// rebootAsked covers the time until the watcher shows this unit's own request.
	rebootAsked bool
	// lastTask is the id of the latest task that was taken up.
	lastTask int
	// command has been received, and waits for its turn.
	command *jujuexec.Command
	// metrics is nil until the charm's have been read.
	metrics *charm.Metrics

	mu       sync.Mutex
	activity activity
}

// New starts a Uniter.
func New(config Config) *Uniter {
	conf := config.Agent.CurrentConfig()
	u := &Uniter{
		config:   config,
		unit:     conf.Tag.Id(),
		paths:    newPaths(conf),
		client:   agentapi.NewUniter(config.Controller),
		lock:     machinelock.New(conf.Paths.DataDir, config.Clock),
		refused:  map[int]bool{},
		activity: activity{doing: "reading the unit's state", since: config.Clock.Now()},
	}
	u.tasks, u.commands = u.newTaskRunner(), make(chan *jujuexec.Command)
	u.Worker = worker.Go(u.run)
	return u
}

func (u *Uniter) run(ctx context.Context) error {
	work, stop := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		stop(errors.Annotate(remotestate.Watch(work, u.unit, u.client.Watch(), &u.model), "cannot watch the unit"))
	})
	watcher.Go(func() { stop(u.serveCommands(work)) })
	defer watcher.Wait()
	defer stop(nil)

	err := u.loop(work)
	switch {
	case errors.Is(err, worker.ErrTerminateAgent) || errors.Is(context.Cause(work), worker.ErrTerminateAgent):
		return worker.ErrTerminateAgent
	case work.Err() != nil:
		return context.Cause(work)
	case u.diskFull():
		// The next uniter waits for space, and says so.
	case !hookcontext.Unreachable(err):
		// The error is returned in any case, and the engine logs it.
		_ = u.setAgentStatus(ctx, status.Info{Status: status.Failed, Message: err.Error()}, nil)
	}
	return err
}

func (u *Uniter) loop(ctx context.Context) error {
	for _, step := range []func(context.Context) error{
		u.model.Await, u.config.Leadership.Role().Await, u.config.RetryStrategy.Await, u.config.Proxies.Await,
		u.awaitSpace, u.resume, u.tasks.Recover,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	for ctx.Err() == nil {
		if err := u.perform(ctx, u.decide()); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// decision is the next operation, with what it was decided from.
type decision struct {
	resolver.Operation
	remotestate.State
	// Each is closed when the decision may be out of date.
	modelChanged, roleChanged, strategyChanged <-chan struct{}
}

// yields reports whether the unit is to give up its leadership before anything else.
func (d decision) yields() bool { return d.Snapshot.Yield && d.Leader }

func (u *Uniter) decide() decision {
	var d decision
	var strategy agentapi.RetryStrategy
	d.State, d.modelChanged = u.model.Get()
	d.Leader, d.roleChanged = u.config.Leadership.Role().Get()
	strategy, d.strategyChanged = u.config.RetryStrategy.Get()
	d.Relations = u.withRefusals(d.Relations)
	d.Remote.Storage = u.remoteStorage(d.Snapshot.Storage)

	now := u.config.Clock.Now()
	u.schedule.plan(now, d.Snapshot.UpdateStatusInterval, strategy, u.progress.Pending)
	d.Secrets = resolver.Secrets{Events: d.Snapshot.Secrets, Now: now}
	u.progress.ForgetSecrets(d.Snapshot.Secrets)
	d.UpdateStatusDue, d.RetryDue = due(u.schedule.updateStatus, now), due(u.schedule.retry, now)
	d.TaskDue = u.taskDue(d.Snapshot)
	u.pause = d.Snapshot.Pause
	d.Operation = resolver.Next(u.progress.Local, d.Remote)
	return d
}

func (u *Uniter) perform(ctx context.Context, d decision) error {
	u.guardCharmDir(d)
	if u.rebootDue(d) {
		return u.awaitReboot(ctx, d)
	}
	if d.yields() {
		return u.config.Leadership.Resign(ctx)
	}
	if reason := heldUp(d); reason != "" {
		return u.awaitModel(ctx, d, reason)
	}
	if d.Action != resolver.Wait && d.Action != resolver.RunTask && d.Action != resolver.Die && u.diskFull() {
		return u.awaitSpace(ctx)
	}
	var err error
	switch d.Action {
	case resolver.Wait:
		return u.wait(ctx, d)
	case resolver.RunHook:
		return u.undisturbed(ctx, func() error { return u.runNextHook(ctx) })
	case resolver.RunTask:
		return u.undisturbed(ctx, func() error { return u.runTask(ctx, d) })
	case resolver.EnterRelation:
		return u.enterRelation(ctx, d)
	case resolver.AwaitStorage:
		return u.awaitStorage(ctx, d)
	case resolver.ReleaseStorage:
		return u.releaseStorage(ctx, d)
	case resolver.Die:
		return u.die(ctx)
	case resolver.UnpackCharm:
		err = u.unpackCharm(ctx, d.Snapshot.Charm)
	case resolver.SkipHook:
		err = u.skipHook(ctx, d.Hook)
	case resolver.LeaveRelation:
		err = u.leaveRelation(ctx, d.Relation)
	case resolver.DropHook:
		u.config.Logger.Infof("not running the %s again: its cause has gone", d.Hook)
	}
	if err != nil {
		return err
	}
	u.progress.Apply(d.Operation, d.Remote)
	return u.save()
}

func (u *Uniter) undisturbed(ctx context.Context, work func() error) error {
	if u.config.Undisturbed == nil {
		return work()
	}
	return u.config.Undisturbed(ctx, work)
}

// wait returns when there may be something to do.
func (u *Uniter) wait(ctx context.Context, d decision) error {
	if err := u.setAgentStatus(ctx, u.restingStatus(), nil); err != nil {
		return err
	}
	// A paused unit rests with hooks still to run, so it cannot vouch for a release.
	if !d.Paused {
		if err := u.reportRelease(ctx, d); err != nil {
			return err
		}
	}
	next := u.orSecretAlarm(u.schedule.updateStatus, d)
	if u.progress.Pending != nil {
		next = u.schedule.retry
	}
	var alarm <-chan time.Time
	if !next.IsZero() && !d.Paused {
		timer := u.config.Clock.NewTimer(next.Sub(u.config.Clock.Now()))
		defer timer.Stop()
		alarm = timer.Chan()
	}
	select {
	case <-ctx.Done():
	case <-alarm:
	case u.command = <-u.moreCommands():
	case <-d.modelChanged:
	case <-d.roleChanged:
	case <-d.strategyChanged:
	}
	return nil
}

func (u *Uniter) die(ctx context.Context) error {
	if err := u.setAgentStatus(ctx, status.Info{Status: status.Idle}, &status.Info{Status: status.Terminated}); err != nil {
		return err
	}
	if err := u.client.EnsureDead(ctx); err != nil {
		return errors.Annotate(err, "cannot mark the unit dead")
	}
	u.config.Logger.Infof("unit %s is dead", u.unit)
	return worker.ErrTerminateAgent
}
