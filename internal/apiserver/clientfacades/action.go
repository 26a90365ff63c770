package clientfacades

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func registerAction(r *facade.Registry) {
	f := r.Facade("Action", facade.OnModel, 7)
	facade.Method(f, "ApplicationsCharmsActions", facade.ModelReader, charmActions)
	facade.Method(f, "Actions", facade.ModelReader, getTasks)
	facade.Method(f, "Operations", facade.ModelReader, getOperations)
	facade.Method(f, "ListOperations", facade.ModelReader, listOperations)
	facade.Method(f, "EnqueueOperation", facade.ModelWriter, enqueueOperation)
	facade.Method(f, "Cancel", facade.ModelWriter, cancelTasks)
	facade.Method(f, "Run", facade.ModelAdmin, runOn(namedReceivers))
	facade.Method(f, "RunOnAllMachines", facade.ModelAdmin, runOn(allMachines))
}

func wireActionSpec(action charm.Action) params.CharmActionSpec {
	return params.CharmActionSpec{Description: action.Description, Params: action.Params}
}

func charmActions(ctx context.Context, c *facade.Context, args params.Entities) (params.ApplicationsCharmActionsResults, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.ApplicationsCharmActionsResults, error) {
		return params.ApplicationsCharmActionsResults{Results: each(args.Entities, func(entity params.Entity) params.ApplicationCharmActionsResult {
			actions, err := declaredActions(v, entity.Tag)
			return params.ApplicationCharmActionsResult{ApplicationTag: entity.Tag, Actions: eachValue(actions, wireActionSpec), Error: facade.WireError(err)}
		})}, nil
	})
}

func declaredActions(v state.ModelView, applicationTag string) (charm.Actions, error) {
	tag, err := parseTag(names.ParseApplicationTag, applicationTag)
	if err != nil {
		return nil, err
	}
	application, err := v.Application(tag.Id())
	if err != nil {
		return nil, err
	}
	ch, err := v.Charm(application.CharmURL)
	return ch.Actions, err
}

func enqueueOperation(ctx context.Context, c *facade.Context, args params.Actions) (params.EnqueuedActions, error) {
	// A script is for admins, by whichever method it comes.
	isScript := func(action params.Action) bool { return action.Name == agentapi.ExecAction }
	if slices.ContainsFunc(args.Actions, isScript) && !c.Caller.Is(facade.ModelAdmin) {
		return params.EnqueuedActions{}, facade.ErrPermission
	}
	operation, scheduled, err := c.Model.Enqueue(ctx, each(args.Actions, func(action params.Action) state.TaskRequest {
		return state.TaskRequest{
			Receiver: action.Receiver, Name: action.Name, Parameters: action.Parameters,
			Parallel: action.Parallel, ExecutionGroup: action.ExecutionGroup,
		}
	}))
	if err != nil {
		return params.EnqueuedActions{}, err
	}
	return params.EnqueuedActions{
		OperationTag: operationTag(operation),
		Actions: each(scheduled, func(s state.Scheduled) params.ActionResult {
			if s.Err != nil {
				return params.ActionResult{Error: facade.WireError(s.Err)}
			}
			return wireTask(s.Task)
		}),
	}, nil
}

// runOn returns a method that runs a script on the receivers that choose names.
func runOn(choose func(state.ModelView, params.RunParams) ([]string, error)) func(context.Context, *facade.Context, params.RunParams) (params.EnqueuedActions, error) {
	return func(ctx context.Context, c *facade.Context, args params.RunParams) (params.EnqueuedActions, error) {
		receivers, err := state.ReadModel(ctx, c.Model, func(v state.ModelView) ([]string, error) { return choose(v, args) })
		if err != nil {
			return params.EnqueuedActions{}, errors.Annotate(err, "cannot run the command")
		}
		parameters, err := json.Marshal(agentapi.ExecParameters{Command: args.Commands, Timeout: args.Timeout})
		if err != nil {
			return params.EnqueuedActions{}, errors.Trace(err)
		}
		return enqueueOperation(ctx, c, params.Actions{Actions: each(receivers, func(receiver string) params.Action {
			return params.Action{
				Receiver: receiver, Name: agentapi.ExecAction, Parameters: parameters,
				Parallel: args.Parallel, ExecutionGroup: args.ExecutionGroup,
			}
		})})
	}
}

func allMachines(v state.ModelView, _ params.RunParams) (receivers []string, _ error) {
	for _, machine := range v.Machines() {
		if machine.Life != life.Dead {
			receivers = append(receivers, names.NewMachineTag(machine.ID).String())
		}
	}
	return receivers, nil
}

// namedReceivers lists each unit and machine once, however often it is named.
func namedReceivers(v state.ModelView, args params.RunParams) (receivers []string, _ error) {
	for _, name := range args.Applications {
		if _, err := v.Application(name); err != nil {
			return nil, err
		}
		for _, unit := range v.Units(name) {
			if unit.Life != life.Dead {
				receivers = append(receivers, names.NewUnitTag(unit.Name).String())
			}
		}
	}
	for _, name := range args.Units {
		application, wantsLeader := strings.CutSuffix(name, "/leader")
		if leader := v.Leader(application); wantsLeader && leader != "" {
			name = leader
		}
		if names.IsValidUnit(name) {
			name = names.NewUnitTag(name).String()
		} else if !wantsLeader {
			return nil, refuse(errors.NotValid, "%q is not a unit name", name)
		}
		receivers = append(receivers, name)
	}
	for _, id := range args.Machines {
		if !names.IsValidMachine(id) {
			return nil, refuse(errors.NotValid, "%q is not a machine id", id)
		}
		receivers = append(receivers, names.NewMachineTag(id).String())
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(receivers, func(receiver string) bool {
		defer func() { seen[receiver] = true }()
		return seen[receiver]
	}), nil
}

func cancelTasks(ctx context.Context, c *facade.Context, args params.Entities) (params.ActionResults, error) {
	return taskResults(args, func(id int) (params.ActionResult, error) {
		task, err := c.Model.CancelTask(ctx, id)
		if err != nil {
			return params.ActionResult{}, err
		}
		return wireTask(task), nil
	}), nil
}

func taskResults(args params.Entities, fn func(id int) (params.ActionResult, error)) params.ActionResults {
	return params.ActionResults{Results: each(args.Entities, func(entity params.Entity) (result params.ActionResult) {
		id, err := tagNumber(names.ParseActionTag, entity.Tag)
		if err == nil {
			result, err = fn(id)
		}
		result.Error = facade.WireError(err)
		return result
	})}
}

func tagNumber[T names.Tag](parse func(string) (T, error), text string) (int, error) {
	tag, err := parseTag(parse, text)
	if err != nil {
		return 0, err
	}
	number, err := strconv.Atoi(tag.Id())
	if err != nil {
		return 0, errors.NotFoundf("%s %q", tag.Kind(), tag.Id())
	}
	return number, nil
}
