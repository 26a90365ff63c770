package state

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/actionschema"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

const (
	// maxOperationTasks is what fits in one transaction.
	maxOperationTasks = 3000
	// maxQueuedTasks is how many unfinished tasks one unit or machine may have.
	maxQueuedTasks    = 100
	maxTaskParameters = 4 << 20
	maxGroupName      = 200
)

// Operations and tasks lie outside the mirror. Only the queues of unfinished
// tasks, which agents watch, and the count of bytes are in it.
func (k modelKeys) operations() string           { return k.root() + "operations/" }
func (k modelKeys) operation(id int) string      { return k.operations() + strconv.Itoa(id) }
func (k modelKeys) task(id int) string           { return k.root() + "tasks/" + strconv.Itoa(id) }
func (k modelKeys) taskParameters(id int) string { return k.task(id) + "/parameters" }
func (k modelKeys) taskOutput(id int) string     { return k.task(id) + "/output" }
func (k modelKeys) taskLog(id, n int) string     { return k.task(id) + "/log/" + strconv.Itoa(n) }
func (k modelKeys) taskBytes() string            { return k.counter("task-bytes") }
func (k modelKeys) taskQueues() string           { return k.root() + "task-queue/" }
func (k modelKeys) taskQueue(tag string) string  { return k.taskQueues() + tag + "/" }

func (k modelKeys) queued(task Task) string {
	return k.taskQueue(task.Receiver) + strconv.Itoa(task.ID)
}

// Operation is the tasks that were asked for together.
type Operation struct {
	ID       int       `json:"id"`
	Summary  string    `json:"summary"`
	Enqueued time.Time `json:"enqueued"`
	// TaskCount says how many of the ids after ID are its tasks'.
	TaskCount int `json:"task-count,omitempty"`
	// Fail says what could not be scheduled.
	Fail string `json:"fail,omitempty"`
	// Pruning says that some of its tasks have been deleted, and the rest are to follow.
	Pruning bool `json:"pruning,omitempty"`
}

// OperationIDs returns the ids of the model's operations, oldest first.
func (v ModelView) OperationIDs() []int {
	var ids []int
	for _, key := range store.BulkKeys(v.r, v.keys.operations()) {
		id, _ := strconv.Atoi(strings.TrimPrefix(key, v.keys.operations()))
		ids = append(ids, id)
	}
	slices.Sort(ids)
	return ids
}

// Operation returns an operation and its tasks.
func (v ModelView) Operation(id int) (Operation, []Task, error) {
	operation, ok := store.GetBulk[Operation](v.r, v.keys.operation(id))
	if !ok {
		return Operation{}, nil, notFound("operation", strconv.Itoa(id))
	}
	tasks := make([]Task, operation.TaskCount)
	for i := range tasks {
		tasks[i], _ = store.GetBulk[Task](v.r, v.keys.task(id+1+i))
	}
	return operation, tasks, nil
}

// Progress sums up an operation from its tasks. Each time is zero until it has come.
func (o Operation) Progress(tasks []Task) (status agentapi.TaskStatus, started, completed time.Time) {
	count := map[agentapi.TaskStatus]int{}
	completed = o.Enqueued
	for _, task := range tasks {
		count[task.Status]++
		if !task.Started.IsZero() && (started.IsZero() || task.Started.Before(started)) {
			started = task.Started
		}
		if task.Completed.After(completed) {
			completed = task.Completed
		}
	}
	switch {
	case len(tasks) > 0 && count[agentapi.TaskPending] == len(tasks):
		return agentapi.TaskPending, started, time.Time{}
	case slices.ContainsFunc(tasks, func(task Task) bool { return !task.Status.Finished() }):
		return agentapi.TaskRunning, started, time.Time{}
	case o.Fail != "":
		return agentapi.TaskError, started, completed
	}
	for _, status := range []agentapi.TaskStatus{agentapi.TaskFailed, agentapi.TaskAborted, agentapi.TaskCancelled} {
		if count[status] > 0 {
			return status, started, completed
		}
	}
	return agentapi.TaskCompleted, started, completed
}

// TaskRequest asks for one task.
type TaskRequest struct {
	// Receiver is the tag of a unit or a machine, or APPLICATION/leader.
	Receiver   string
	Name       string
	Parameters json.RawMessage
	// Parallel and ExecutionGroup, unless nil, override what the charm declares.
	Parallel       *bool
	ExecutionGroup *string
}

// Scheduled is the task that was made for a request, or the reason why none was.
type Scheduled struct {
	Task Task
	Err  error
}

// Enqueue records an operation with a task for each request that can be met.
func (m *ModelState) Enqueue(ctx context.Context, requests []TaskRequest) (operation Operation, scheduled []Scheduled, err error) {
	err = m.update(ctx, func(t modelTxn) (err error) {
		operation, scheduled, err = t.enqueue(requests)
		return err
	})
	return operation, scheduled, errors.Annotate(err, "cannot start the operation")
}

func (t modelTxn) enqueue(requests []TaskRequest) (Operation, []Scheduled, error) {
	switch {
	case len(requests) == 0:
		return Operation{}, nil, refuse(errors.NotValid, "it has no unit or machine to run on")
	case len(requests) > maxOperationTasks:
		return Operation{}, nil, refuse(errors.QuotaLimitExceeded, "it has %d tasks, and the limit is %d", len(requests), maxOperationTasks)
	case !t.hasTaskRoom(0):
		return Operation{}, nil, refuse(errors.QuotaLimitExceeded, "%s\nCancel the tasks that \"grigri operations --status pending,running\" leads to.", noTaskRoom)
	}
	operation := Operation{ID: t.reserve("task", 1) + 1, Enqueued: t.now}
	scheduled := make([]Scheduled, len(requests))
	var receivers, failures []string
	// Most operations give every task the same parameters, which are then kept once.
	holders := map[string]int{}
	for i, request := range requests {
		receivers = append(receivers, request.Receiver)
		task, parameters, err := t.planTask(request)
		if err != nil {
			scheduled[i].Err = err
			failures = append(failures, err.Error())
			continue
		}
		task.ID, task.Operation = t.reserve("task", 1)+1, operation.ID
		size := recordOverhead
		if holders[string(parameters)] == 0 {
			holders[string(parameters)] = task.ID
			t.tx.PutBulk(t.keys.taskParameters(task.ID), parameters)
			size += len(parameters)
		}
		task.ParametersOf = holders[string(parameters)]
		t.charge(&task, size)
		t.saveTask(task)
		scheduled[i].Task = task
		operation.TaskCount++
	}
	operation.Summary = clip(fmt.Sprintf("%s run on %s", requests[0].Name, strings.Join(receivers, ",")), recordOverhead/2)
	operation.Fail = clip(strings.Join(slices.Compact(failures), "\n"), recordOverhead/2)
	t.tx.PutBulk(t.keys.operation(operation.ID), operation)
	t.addTaskBytes(recordOverhead)
	return operation, scheduled, nil
}

// planTask checks a request, and returns its task and whole parameters.
func (t modelTxn) planTask(request TaskRequest) (Task, json.RawMessage, error) {
	receiver, err := t.receiver(request.Receiver)
	if err != nil {
		return Task{}, nil, err
	}
	if len(request.Parameters) > maxTaskParameters {
		return Task{}, nil, refuse(errors.QuotaLimitExceeded, "the parameters are over the limit of %d MiB", maxTaskParameters>>20)
	}
	task := Task{Receiver: receiver.String(), Enqueued: t.now}
	task.Name, task.Status = request.Name, agentapi.TaskPending
	schema, err := t.declare(&task, receiver)
	if err != nil {
		return Task{}, nil, err
	}
	if request.Parallel != nil {
		task.Parallel = *request.Parallel
	}
	if request.ExecutionGroup != nil {
		task.ExecutionGroup = *request.ExecutionGroup
	}
	switch {
	case len(task.ExecutionGroup) > maxGroupName:
		return Task{}, nil, refuse(errors.NotValid, "the name of an execution group may have at most %d characters", maxGroupName)
	case len(store.Keys(t.r, t.keys.taskQueue(task.Receiver))) >= maxQueuedTasks:
		return Task{}, nil, refuse(errors.QuotaLimitExceeded, "%s %s has %d unfinished tasks, which is the limit; end some with \"grigri cancel-task\"",
			receiver.Kind(), receiver.Id(), maxQueuedTasks)
	}
	parameters, err := actionschema.Apply(schema, request.Parameters)
	return task, parameters, err
}

const execSchema = `{"required": ["command"], "properties": {
	"command": {"type": "string", "minLength": 1},
	"timeout": {"type": "integer", "minimum": 0}}}`

// declare gives a task what its action's declaration says, and returns the schema.
func (v ModelView) declare(task *Task, receiver names.Tag) (json.RawMessage, error) {
	if task.Name == agentapi.ExecAction {
		return json.RawMessage(execSchema), nil
	}
	undefined := refuse(errors.NotValid, "action %.100q not defined on %s %q", task.Name, receiver.Kind(), receiver.Id())
	if receiver.Kind() != names.UnitTagKind {
		return nil, undefined
	}
	ch, err := v.Charm(v.charmOf(receiver.Id()))
	if err != nil {
		return nil, err
	}
	action, ok := ch.Actions[task.Name]
	if !ok {
		return nil, undefined
	}
	task.Parallel, task.ExecutionGroup = action.Parallel, action.ExecutionGroup
	return action.Params, nil
}

// receiver finds a unit or machine whose agent may yet run a task.
func (v ModelView) receiver(name string) (names.Tag, error) {
	if application, ok := strings.CutSuffix(name, "/leader"); ok {
		if _, err := v.Application(application); err != nil {
			return nil, err
		}
		leader := v.Leader(application)
		if leader == "" {
			return nil, refuse(errors.NotFound, "could not determine leader for %q: no unit leads it at present", application)
		}
		return names.NewUnitTag(leader), nil
	}
	tag, err := names.ParseTag(name)
	if err != nil || tag.Kind() != names.UnitTagKind && tag.Kind() != names.MachineTagKind {
		return nil, refuse(errors.NotValid, "%.100q is not the tag of a unit or a machine", name)
	}
	stage, err := v.Life(tag)
	if err == nil && stage == life.Dead {
		err = refuse(ErrDead, "%s %s is dead", tag.Kind(), tag.Id())
	}
	return tag, err
}

// clip cuts text to at most limit bytes, and shows that it did.
func clip(text string, limit int) string {
	const ellipsis = "..."
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
