package clientfacades

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

const (
	defaultOperationLimit = 50
	// maxTaskReply is roughly how much of tasks' parameters, logs and output one reply may carry.
	maxTaskReply = 128 << 20
)

// taskReader reads the tasks of one reply.
type taskReader struct {
	c     *facade.Context
	v     state.ModelView
	spent int
}

func getTasks(ctx context.Context, c *facade.Context, args params.Entities) (params.ActionResults, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.ActionResults, error) {
		r := taskReader{c: c, v: v}
		return taskResults(args, func(id int) (params.ActionResult, error) {
			task, err := v.Task(id)
			if err != nil {
				return params.ActionResult{}, err
			}
			return r.whole(task)
		}), nil
	})
}

func getOperations(ctx context.Context, c *facade.Context, args params.Entities) (params.OperationResults, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.OperationResults, error) {
		r := taskReader{c: c, v: v}
		return params.OperationResults{Results: each(args.Entities, func(entity params.Entity) params.OperationResult {
			result, err := r.operation(entity.Tag)
			result.OperationTag, result.Error = entity.Tag, facade.WireError(err)
			return result
		})}, nil
	})
}

func (r *taskReader) operation(tag string) (params.OperationResult, error) {
	id, err := tagNumber(names.ParseOperationTag, tag)
	if err != nil {
		return params.OperationResult{}, err
	}
	operation, tasks, err := r.v.Operation(id)
	if err != nil {
		return params.OperationResult{}, err
	}
	result := wireOperation(operation, tasks)
	result.Actions = each(tasks, func(task state.Task) params.ActionResult {
		whole, err := r.whole(task)
		whole.Error = facade.WireError(err)
		return whole
	})
	return result, nil
}

func listOperations(ctx context.Context, c *facade.Context, query params.OperationQueryArgs) (params.OperationResults, error) {
	if query.Limit < 0 || query.Offset < 0 {
		return params.OperationResults{}, refuse(errors.NotValid, "cannot list operations: the limit and the offset may not be negative")
	}
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.OperationResults, error) {
		r := taskReader{c: c, v: v}
		list := params.OperationResults{Results: []params.OperationResult{}}
		skip := query.Offset
		for _, id := range slices.Backward(v.OperationIDs()) {
			operation, tasks, err := v.Operation(id)
			if err != nil {
				return params.OperationResults{}, err
			}
			result := wireOperation(operation, tasks)
			if !anyOf(query.Status, result.Status) || !hasFittingTask(query, tasks) {
				continue
			}
			if skip--; skip >= 0 {
				continue
			}
			if list.Truncated = len(list.Results) == cmp.Or(query.Limit, defaultOperationLimit); list.Truncated {
				break
			}
			result.Actions = each(tasks, r.outline)
			list.Results = append(list.Results, result)
		}
		slices.Reverse(list.Results)
		return list, nil
	})
}

// anyOf reports whether a filter lets a value through. An empty one lets all through.
func anyOf(filter []string, value string) bool {
	return len(filter) == 0 || slices.Contains(filter, value)
}

func hasFittingTask(query params.OperationQueryArgs, tasks []state.Task) bool {
	receivers := slices.Concat(query.Applications, query.Units, query.Machines)
	if len(receivers)+len(query.ActionNames) == 0 {
		return true
	}
	return slices.ContainsFunc(tasks, func(task state.Task) bool {
		tag, err := names.ParseTag(task.Receiver)
		if err != nil || !anyOf(query.ActionNames, task.Name) {
			return false
		}
		application, _ := names.UnitApplication(tag.Id())
		return anyOf(receivers, tag.Id()) || slices.Contains(query.Applications, application)
	})
}

func operationTag(operation state.Operation) string {
	return names.NewOperationTag(strconv.Itoa(operation.ID)).String()
}

func wireOperation(operation state.Operation, tasks []state.Task) params.OperationResult {
	progress, started, completed := operation.Progress(tasks)
	return params.OperationResult{
		OperationTag: operationTag(operation), Summary: operation.Summary, Fail: operation.Fail,
		Status: string(progress), Enqueued: operation.Enqueued, Started: started, Completed: completed,
	}
}

func wireTask(task state.Task) params.ActionResult {
	return params.ActionResult{
		Action: &params.Action{
			Tag: names.NewActionTag(strconv.Itoa(task.ID)).String(), Receiver: task.Receiver, Name: task.Name,
			Parallel: &task.Parallel, ExecutionGroup: &task.ExecutionGroup,
		},
		Status: string(task.Status), Message: task.Message,
		Enqueued: task.Enqueued, Started: task.Started, Completed: task.Completed,
	}
}

// outline is a task without its parameters, log and output.
func (r *taskReader) outline(task state.Task) params.ActionResult {
	result := wireTask(task)
	if receiver, err := names.ParseTag(task.Receiver); err == nil && !task.Status.Finished() {
		result.Message = r.waitingFor(task, receiver)
	}
	return result
}

// waitingFor says what holds up an unfinished task, if anything does.
func (r *taskReader) waitingFor(task state.Task, receiver names.Tag) string {
	switch {
	case !r.c.Presence.Connected(r.c.ModelUUID, receiver):
		return fmt.Sprintf("waiting for the agent of %s %s to connect", receiver.Kind(), receiver.Id())
	case task.Status != agentapi.TaskPending || task.Message != "":
		return task.Message
	case receiver.Kind() == names.UnitTagKind:
		if agent := r.v.UnitStatus(receiver.Id()).Agent; agent.Status != status.Error && agent.Message != "" {
			return fmt.Sprintf("waiting for unit %s: %s", receiver.Id(), agent.Message)
		}
	}
	if queue := r.v.TaskQueue(receiver); len(queue) > 0 && queue[0].ID != task.ID {
		return fmt.Sprintf("waiting for earlier tasks, the first of which is %d", queue[0].ID)
	}
	return ""
}

func (r *taskReader) whole(task state.Task) (params.ActionResult, error) {
	result := r.outline(task)
	if r.spent > maxTaskReply {
		return result, refuse(errors.QuotaLimitExceeded, "the reply is over the limit of %d MiB; ask for task %d alone", maxTaskReply>>20, task.ID)
	}
	result.Action.Parameters = r.v.TaskParameters(task)
	r.spent += task.Size + len(result.Action.Parameters)
	result.Log = each(r.v.TaskLog(task), func(line state.TaskMessage) params.ActionMessage {
		return params.ActionMessage{Timestamp: line.Time, Message: line.Text}
	})
	var err error
	result.Output, err = wireOutput(r.v.TaskOutput(task))
	return result, errors.Annotatef(err, "cannot read the output of task %d", task.ID)
}

func wireOutput(output agentapi.TaskOutput) (map[string]json.RawMessage, error) {
	added := map[string]any{}
	if output.Code != nil {
		added["return-code"] = *output.Code
	}
	for name, content := range map[string][]byte{"stdout": output.Stdout, "stderr": output.Stderr} {
		if !utf8.Valid(content) {
			added[name], added[name+"-encoding"] = content, "base64"
		} else if len(content) > 0 {
			added[name] = string(content)
		}
	}
	encoded, err := json.Marshal(added)
	var all map[string]json.RawMessage
	for _, part := range []json.RawMessage{output.Values, encoded} {
		if err == nil && len(part) > 0 {
			err = json.Unmarshal(part, &all)
		}
	}
	return all, errors.Trace(err)
}
