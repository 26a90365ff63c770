package fleet

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/uniter"
	"github.com/grigri-dev/grigri/internal/uniter/hook"
	"github.com/grigri-dev/grigri/internal/uniter/remotestate"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
	"github.com/grigri-dev/grigri/worker"
)

// hooklessUniter behaves as the uniter does with Charm.
type hooklessUniter struct {
	*member
	uniter.Config
	client agentapi.Uniter
	model  remotestate.Value[remotestate.State]

	published    status.Info
	release      int64
	rested       bool
	updateStatus time.Time
}

func (m *member) newUniter(config uniter.Config) worker.Worker {
	u := &hooklessUniter{member: m, Config: config, client: agentapi.NewUniter(config.Controller)}
	return worker.Go(u.run)
}

func (u *hooklessUniter) run(ctx context.Context) error {
	var watcher sync.WaitGroup
	defer watcher.Wait()
	work, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watcher.Go(func() { stop(remotestate.Watch(work, u.Agent.CurrentConfig().Tag.Id(), u.watch, &u.model)) })
	err := u.loop(work)
	u.advance(func(p *Progress) { p.Idle = false })
	if work.Err() != nil {
		return context.Cause(work)
	}
	return err
}

func (u *hooklessUniter) watch(ctx context.Context, token string) (agentapi.Watched[agentapi.UnitSnapshot], error) {
	next, err := u.client.Watch()(ctx, token)
	if err == nil {
		u.advance(func(p *Progress) { p.Heard = option(next.Value) })
	}
	return next, err
}

func option(snapshot agentapi.UnitSnapshot) (value string) {
	_ = json.Unmarshal(snapshot.Config[Option], &value)
	return value
}

func (u *hooklessUniter) loop(ctx context.Context) error {
	for _, step := range []func(context.Context) error{u.model.Await, u.Leadership.Role().Await, u.RetryStrategy.Await, u.Proxies.Await, u.reconcile} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	for ctx.Err() == nil {
		if err := u.step(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (u *hooklessUniter) reconcile(ctx context.Context) error {
	var inDoubt int64
	if u.local.Pending != nil {
		inDoubt = u.local.Sequence
	}
	outcome, err := u.client.Reconcile(ctx, inDoubt)
	if u.local.Sequence = max(u.local.Sequence, outcome.Sequence); outcome.Committed {
		u.local.Done()
	}
	return err
}

func (u *hooklessUniter) step(ctx context.Context) (err error) {
	model, modelChanged := u.model.Get()
	leader, roleChanged := u.Leadership.Role().Get()
	now := u.Clock.Now()
	if u.updateStatus.IsZero() {
		// A fleet that has run for long has its update-status hooks evenly spread.
		u.updateStatus = now.Add(rand.N(model.Snapshot.UpdateStatusInterval))
	}
	model.Leader, model.UpdateStatusDue = leader, !now.Before(u.updateStatus)

	op := resolver.Next(u.local, model.Remote)
	switch op.Action {
	case resolver.Wait:
		if err := u.rest(ctx, model.Snapshot); err != nil {
			return err
		}
		alarm := u.Clock.NewTimer(u.updateStatus.Sub(now))
		defer alarm.Stop()
		select {
		case <-ctx.Done():
		case <-alarm.Chan():
		case <-modelChanged:
		case <-roleChanged:
		}
		return nil
	case resolver.RunHook:
		return u.runHook(ctx, op.Hook, model.Snapshot)
	case resolver.UnpackCharm:
		u.local.CharmURL = model.CharmURL
		err = u.client.Update(ctx, agentapi.UnitUpdate{CharmURL: &model.CharmURL, Workload: &status.Info{Status: status.Active}})
	case resolver.EnterRelation:
		_, err = u.client.EnterRelation(ctx, op.Relation.ID)
	case resolver.Resign, resolver.DropHook:
	default:
		err = errors.NotSupportedf("simulating operation %d", op.Action)
	}
	if err == nil {
		u.local.Apply(op, model.Remote)
	}
	return err
}

func (u *hooklessUniter) rest(ctx context.Context, snapshot agentapi.UnitSnapshot) error {
	if err := u.publish(ctx, status.Info{Status: status.Idle}); err != nil {
		return err
	}
	if release := snapshot.Release; release != u.release {
		if err := u.client.Update(ctx, agentapi.UnitUpdate{Release: &release}); err != nil {
			return err
		}
		u.release = release
	}
	u.advance(func(p *Progress) {
		if !u.rested {
			p.Resumes++
		}
		u.rested, p.Idle, p.Counterparts = true, true, 0
		for _, relation := range u.local.Relations {
			p.Counterparts += len(relation.Members)
		}
	})
	return nil
}

func (u *hooklessUniter) publish(ctx context.Context, info status.Info) error {
	if info.Status == u.published.Status && info.Message == u.published.Message {
		return nil
	}
	u.published = info
	return u.client.Update(ctx, agentapi.UnitUpdate{Agent: &info})
}

func (u *hooklessUniter) runHook(ctx context.Context, h hook.Hook, snapshot agentapi.UnitSnapshot) error {
	u.advance(func(p *Progress) { p.Idle = false })
	u.fleet.hooks.RLock()
	u.local.Begin(h)
	u.fleet.hooks.RUnlock()
	if u.fleet.installed.Load() {
		if err := u.report(ctx, h); err != nil {
			return err
		}
	}
	u.local.Done()
	u.advance(func(p *Progress) {
		switch h.Kind {
		case hook.ConfigChanged:
			p.Applied = option(snapshot)
		case hook.LeaderElected:
			p.Elections++
		case hook.UpdateStatus:
			p.StatusUpdates++
			u.updateStatus = u.Clock.Now().Add(snapshot.UpdateStatusInterval)
		}
	})
	return nil
}

// report makes the calls that surround a hook, and those of the hook itself.
func (u *hooklessUniter) report(ctx context.Context, h hook.Hook) error {
	u.Tally.HookRan(string(h.Kind), time.Millisecond, false)
	if h.Kind == hook.UpdateStatus {
		return u.client.Update(ctx, agentapi.UnitUpdate{Workload: &status.Info{Status: status.Active}})
	}
	running := status.Info{Status: status.Executing, Message: "running " + h.String(), Data: map[string]string{status.KeyHook: h.Name()}}
	if err := u.publish(ctx, running); err != nil {
		return err
	}
	u.Logger.Infof("ran %q hook", h.Name())
	if h.Kind != hook.ConfigChanged {
		return nil
	}
	return u.client.Commit(ctx, agentapi.Commit{Sequence: u.local.Sequence, RefreshAddresses: true})
}
