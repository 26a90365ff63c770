package agentfacades

import (
	"context"
	"time"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/status"
)

// The wait before a failed hook runs again doubles from the first of these to the second.
const (
	minHookRetryDelay = 5 * time.Second
	maxHookRetryDelay = 5 * time.Minute
)

func registerUniter(r *facade.Registry) {
	f := r.Facade("Uniter", facade.OnModel, agentapi.Version)
	registerUnitNetwork(f)
	registerUnitPayloads(f)
	facade.Action(f, "AddMetrics", facade.Unit, addMetrics)
	facade.Watch(f, "WatchMeterStatus", facade.Unit, asUnit(state.ModelView.MeterStatus))

	facade.Watch(f, "Watch", facade.Unit, asUnit(state.ModelView.UnitSnapshot))
	facade.Watch(f, "WatchRetryStrategy", facade.Unit, asUnit(retryStrategy))
	facade.Query(f, "LeaderSettings", facade.Unit, readAsUnit(leaderSettings))
	facade.Query(f, "WorkloadStatus", facade.Unit, readAsUnit(workloadStatus))
	facade.Action(f, "NoteResource", facade.Unit, noteResource)
	facade.Query(f, "ApplicationStatus", facade.Unit, readAsUnit(state.ModelView.ApplicationStatus))
	facade.Query(f, "CharmState", facade.Unit, readAsUnit(state.ModelView.CharmState))
	facade.Query(f, "GoalState", facade.Unit, readAsUnit(state.ModelView.GoalState))
	facade.Query(f, "CloudSpec", facade.Unit, readAsUnit(state.ModelView.CloudSpec))
	facade.Query(f, "OwnSecrets", facade.Unit, readAsUnit(state.ModelView.OwnSecrets))
	facade.Method(f, "ReadSecret", facade.Unit, func(ctx context.Context, c *facade.Context, args agentapi.ReadSecretArgs) (agentapi.SecretValue, error) {
		return c.Model.ReadSecret(ctx, c.Caller.Tag.Id(), args)
	})
	facade.Method(f, "Databag", facade.Unit, func(ctx context.Context, c *facade.Context, args agentapi.DatabagArgs) (agentapi.Settings, error) {
		return state.ReadModel(ctx, c.Model, func(v state.ModelView) (agentapi.Settings, error) {
			return v.Databag(c.Caller.Tag.Id(), args.Relation, args.Owner)
		})
	})

	facade.Action(f, "Commit", facade.Unit, func(ctx context.Context, c *facade.Context, commit agentapi.Commit) error {
		return c.Model.CommitHook(ctx, c.Caller.Tag.Id(), commit)
	})
	facade.Method(f, "Reconcile", facade.Unit, func(ctx context.Context, c *facade.Context, args agentapi.ReconcileArgs) (agentapi.Reconciled, error) {
		return c.Model.Reconcile(ctx, c.Caller.Tag.Id(), args.Sequence)
	})
	facade.Method(f, "EnterRelation", facade.Unit, func(ctx context.Context, c *facade.Context, args agentapi.RelationArgs) (agentapi.EnterResult, error) {
		entered, err := c.Model.EnterRelation(ctx, c.Caller.Tag.Id(), args.ID)
		return agentapi.EnterResult{Entered: entered}, err
	})
	facade.Action(f, "LeaveRelation", facade.Unit, func(ctx context.Context, c *facade.Context, args agentapi.RelationArgs) error {
		return c.Model.LeaveRelation(ctx, c.Caller.Tag.Id(), args.ID)
	})
	facade.Action(f, "MergeLeaderSettings", facade.Unit, func(ctx context.Context, c *facade.Context, args agentapi.Settings) error {
		return c.Model.MergeLeaderSettings(ctx, c.Caller.Tag.Id(), args.Values)
	})
	facade.Action(f, "Update", facade.Unit, func(ctx context.Context, c *facade.Context, update agentapi.UnitUpdate) error {
		return c.Model.UpdateUnit(ctx, c.Caller.Tag.Id(), update)
	})
	facade.Action(f, "ReleaseStorage", facade.Unit, releaseStorage)
	facade.Action(f, "RequestReboot", facade.Unit, requestReboot)
	facade.Trigger(f, "EnsureDead", facade.Unit, func(ctx context.Context, c *facade.Context) error {
		return c.Model.EnsureUnitDead(ctx, c.Caller.Tag.Id())
	})
}

// asUnit gives read the connection's model and the unit that logged in.
func asUnit[T any](read func(v state.ModelView, unit string) (T, error)) func(*facade.Context, state.View) (T, error) {
	return func(c *facade.Context, v state.View) (T, error) {
		model, err := v.In(c.ModelUUID)
		if err != nil {
			var zero T
			return zero, err
		}
		return read(model, c.Caller.Tag.Id())
	}
}

// readAsUnit is asUnit for a method that answers at once.
func readAsUnit[T any](read func(v state.ModelView, unit string) (T, error)) func(context.Context, *facade.Context) (T, error) {
	return func(ctx context.Context, c *facade.Context) (T, error) {
		return state.ReadModel(ctx, c.Model, func(v state.ModelView) (T, error) { return read(v, c.Caller.Tag.Id()) })
	}
}

func retryStrategy(v state.ModelView, _ string) (agentapi.RetryStrategy, error) {
	return agentapi.RetryStrategy{Enabled: v.Config().AutomaticallyRetryHooks(), Min: minHookRetryDelay, Max: maxHookRetryDelay}, nil
}

func leaderSettings(v state.ModelView, name string) (agentapi.Settings, error) {
	unit, err := v.Unit(name)
	if err != nil {
		return agentapi.Settings{}, err
	}
	return v.LeaderSettings(unit.Application()), nil
}

func workloadStatus(v state.ModelView, name string) (status.Info, error) {
	_, err := v.Unit(name)
	return v.UnitStatus(name).Workload, err
}
