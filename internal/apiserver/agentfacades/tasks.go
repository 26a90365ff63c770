package agentfacades

import (
	"context"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

func registerTasks(r *facade.Registry) {
	const receiver = facade.Machine | facade.Unit
	f := r.Facade("Tasks", facade.OnModel, agentapi.Version)

	facade.Watch(f, "Watch", receiver, func(c *facade.Context, v state.View) ([]agentapi.QueuedTask, error) {
		model, err := v.In(c.ModelUUID)
		if err != nil {
			return nil, err
		}
		return model.TaskQueue(c.Caller.Tag), nil
	})
	facade.Action(f, "Waiting", receiver, func(ctx context.Context, c *facade.Context, args agentapi.TaskArgs) error {
		return c.Model.SetTaskWaiting(ctx, c.Caller.Tag, args.ID, args.Message)
	})
	facade.Method(f, "Begin", receiver, func(ctx context.Context, c *facade.Context, args agentapi.TaskArgs) (agentapi.TaskGrant, error) {
		return c.Model.BeginTask(ctx, c.Caller.Tag, args.ID)
	})
	facade.Action(f, "Finish", receiver, func(ctx context.Context, c *facade.Context, result agentapi.TaskResult) error {
		return c.Model.FinishTask(ctx, c.Caller.Tag, result)
	})
	facade.Action(f, "Log", facade.Unit, func(ctx context.Context, c *facade.Context, args agentapi.TaskArgs) error {
		return c.Model.LogTask(ctx, c.Caller.Tag, args.ID, args.Message)
	})
	facade.Action(f, "Commit", facade.Unit, func(ctx context.Context, c *facade.Context, commit agentapi.Commit) error {
		return c.Model.CommitCommand(ctx, c.Caller.Tag, commit)
	})

	f = r.Facade("ActionPruner", facade.OnModel, agentapi.Version)
	watchForController(f, "Watch", func(v state.ModelView) (agentapi.TaskBudget, error) { return v.TaskBudget(), nil })
	facade.Trigger(f, "Prune", facade.ControllerAgent, func(ctx context.Context, c *facade.Context) error {
		return asResponsible(c).PruneOperations(ctx)
	})
}
