package common

import (
	"context"
	"fmt"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/apicaller"
	"github.com/grigri-dev/grigri/worker/fortress"
)

// The names of the manifolds that halt an engine while its model moves.
const (
	MigrationFortressName = "migration-fortress"
	MigrationFlagName     = "migration-inactive-flag"
	MigrationMinionName   = "migration-minion"
)

// MigrationGuard is the fortress, for the one worker of a set that locks it.
const MigrationGuard engine.Key[fortress.Guard] = MigrationFortressName

// IfNotMigrating stops a manifold's worker while the model moves, and keeps the migration waiting until it has stopped.
func IfNotMigrating(manifold dependency.Manifold) dependency.Manifold {
	return engine.Housing{Flags: []string{MigrationFlagName}, Occupy: MigrationFortressName}.Decorate(manifold)
}

// Interlock keeps a migration from stopping a worker in the midst of something
// that would then have to run again, such as a hook.
type Interlock struct {
	slot chan struct{}
	// shut is set while the flag has the slot.
	shut bool
}

// NewInterlock returns one for a single MigrationFlag.
func NewInterlock() *Interlock { return &Interlock{slot: make(chan struct{}, 1)} }

// Do runs work, unless the flag is about to fall. Then it waits until ctx ends.
func (i *Interlock) Do(ctx context.Context, work func() error) error {
	if err := i.take(ctx); err != nil {
		return err
	}
	defer func() { <-i.slot }()
	return work()
}

func (i *Interlock) take(ctx context.Context) error {
	select {
	case i.slot <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// MigrationFlag is set unless the model is moving. It falls only once no work is inside the interlock.
func MigrationFlag(interlock *Interlock) dependency.Manifold {
	return dependency.Manifold{
		Inputs: []string{APICallerName},
		Output: engine.FlagOutput,
		Start: func(inputs dependency.Context) (worker.Worker, error) {
			conn, err := SharedCaller.Get(inputs)
			if err != nil {
				return nil, errors.Trace(err)
			}
			ctx, cancel := engine.StartContext(inputs)
			defer cancel()
			watch := agentapi.NewMigrator(conn).Watch()
			first, err := watch(ctx, "")
			if err != nil {
				return nil, errors.Annotate(err, "cannot tell whether the model is migrating")
			}
			inactive := !first.Value.Phase.Running()
			if inactive && interlock.shut {
				interlock.shut = false
				<-interlock.slot
			}
			return engine.NewFlagWorker(inactive, worker.Go(func(ctx context.Context) error {
				return Latest(ctx, watch.Each, func(ctx context.Context, now agentapi.MigrationStatus) error {
					switch {
					case inactive && interlock.shut:
					case now.Phase.Running() != inactive:
						return nil
					case inactive:
						if err := interlock.take(ctx); err != nil {
							return err
						}
						interlock.shut = true
					}
					return dependency.ErrBounce
				})
			})), nil
		},
	}
}

// MigrationMinion is an agent's half of a migration: it halts the agent's workers,
// tries the agent's login on the target, and in the end points the agent there.
func MigrationMinion(env Env) dependency.Manifold {
	logger := env.Logger("migrationminion")
	return engine.Manifold3(Agent, SharedCaller, MigrationGuard, func(ctx context.Context, a agent.Agent, conn agentapi.Caller, guard fortress.Guard) error {
		controller := agentapi.NewMigrator(conn)
		return Latest(ctx, controller.Watch().Each, func(ctx context.Context, now agentapi.MigrationStatus) error {
			if !now.Phase.Running() {
				return guard.Unlock()
			}
			if err := guard.Lockdown(ctx.Done()); err != nil {
				return errors.Trace(err)
			}
			report := agentapi.MigrationReport{Attempt: now.Attempt, Phase: now.Phase}
			switch {
			case now.Phase.Moved():
				logger.Infof("the model has moved to controller %s", now.Target.Alias)
				return follow(a, now.Target)
			case now.Phase == params.PhaseValidation:
				if err := tryTarget(ctx, env, now.Target); ctx.Err() != nil {
					return ctx.Err()
				} else if err != nil {
					report.Problem = err.Error()
				}
			case now.Phase != params.PhaseQuiesce:
				return nil
			}
			return errors.Annotate(controller.Report(ctx, report), "cannot report on the migration")
		})
	})
}

// tryTarget checks that the target knows the agent. It admits nobody yet, and says so only to those that it knows.
func tryTarget(ctx context.Context, env Env, target params.MigrationTarget) error {
	conn, err := apicaller.OnlyConnect(ctx, env.Agent, func(ctx context.Context, info api.Info, opts api.DialOpts) (*api.Conn, error) {
		info.Addrs, info.CACert = target.Addrs, target.CACert
		return api.Open(ctx, info, opts)
	}, env.Logger("migrationminion"))
	if err == nil {
		return conn.Close()
	} else if params.ErrCode(err) == params.CodeMigrationInProgress {
		return nil
	}
	return err
}

// follow points the agent at the controller that its model has moved to.
func follow(a agent.Agent, target params.MigrationTarget) error {
	tag, err := names.ParseControllerTag(target.ControllerTag)
	if err == nil {
		err = a.ChangeConfig(func(conf *agent.Config) error {
			conf.Controller, conf.APIAddresses, conf.CACert = tag, target.Addrs, target.CACert
			return nil
		})
	}
	return errors.Annotatef(err, "cannot follow the model to controller %s", target.Alias)
}

// followingRedirects adds to an api-caller's filter, for an agent that was away when its model moved.
func followingRedirects(env Env, filter dependency.FilterFunc) dependency.FilterFunc {
	return func(err error) error {
		target, moved := params.RedirectOf(err)
		if !moved {
			return filter(err)
		}
		if err := follow(env.Agent, target); err != nil {
			return err
		}
		// Not a bounce: the engine's backoff then covers two controllers that point at each other.
		return fmt.Errorf("%w; will try again there", err)
	}
}
