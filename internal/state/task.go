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

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

const (
	// maxTaskLogs is how many messages a task's log keeps. As in Juju, later ones are dropped.
	maxTaskLogs    = 1000
	maxTaskMessage = 16 << 10
)

// Task is one run of an action on one unit or machine.
type Task struct {
	agentapi.QueuedTask
	Operation int `json:"operation"`
	// Receiver is a tag.
	Receiver string `json:"receiver"`
	// Message says what a pending task waits for, or why a finished one failed.
	Message   string    `json:"message,omitempty"`
	Enqueued  time.Time `json:"enqueued"`
	Started   time.Time `json:"started,omitzero"`
	Completed time.Time `json:"completed,omitzero"`
	// ParametersOf is the task of the same operation under which the parameters are kept.
	ParametersOf int `json:"parameters-of"`
	LogCount     int `json:"log-count,omitempty"`
	// Size is what the task counts for in the model's budget.
	Size int `json:"size"`
}

// TaskMessage is a line of a task's log.
type TaskMessage struct {
	Time time.Time `json:"time"`
	Text string    `json:"text"`
}

// Task returns the task with the given id.
func (v ModelView) Task(id int) (Task, error) {
	task, ok := store.GetBulk[Task](v.r, v.keys.task(id))
	if !ok {
		return Task{}, notFound("task", strconv.Itoa(id))
	}
	return task, nil
}

// TaskParameters returns a task's parameters, defaults included.
func (v ModelView) TaskParameters(task Task) json.RawMessage {
	parameters, _ := store.GetBulk[json.RawMessage](v.r, v.keys.taskParameters(task.ParametersOf))
	return parameters
}

// TaskOutput returns what a finished task produced.
func (v ModelView) TaskOutput(task Task) agentapi.TaskOutput {
	output, _ := store.GetBulk[agentapi.TaskOutput](v.r, v.keys.taskOutput(task.ID))
	return output
}

// TaskLog returns a task's messages, oldest first.
func (v ModelView) TaskLog(task Task) []TaskMessage {
	log := make([]TaskMessage, task.LogCount)
	for n := range log {
		log[n], _ = store.GetBulk[TaskMessage](v.r, v.keys.taskLog(task.ID, n))
	}
	return log
}

// TaskQueue returns the unfinished tasks of a unit or a machine, oldest first.
func (v ModelView) TaskQueue(receiver names.Tag) []agentapi.QueuedTask {
	queue := records[agentapi.QueuedTask](v.r, v.keys.taskQueue(receiver.String()))
	return slices.SortedFunc(slices.Values(queue), func(a, b agentapi.QueuedTask) int { return a.ID - b.ID })
}

// saveTask writes a task, and keeps its receiver's queue in step.
func (t modelTxn) saveTask(task Task) {
	t.tx.PutBulk(t.keys.task(task.ID), task)
	if task.Status.Finished() {
		t.tx.Delete(t.keys.queued(task))
	} else {
		t.tx.Put(t.keys.queued(task), task.QueuedTask)
	}
}

// editOwnTask saves what edit makes of an unfinished task in the agent's queue.
// For any other id, such as that of a task that has finished, edit is given nil.
func (m *ModelState) editOwnTask(ctx context.Context, agent names.Tag, id int, edit func(modelTxn, *Task) error) error {
	return m.update(ctx, func(t modelTxn) error {
		task, err := t.Task(id)
		if err != nil || task.Receiver != agent.String() || task.Status.Finished() {
			return edit(t, nil)
		}
		if err := edit(t, &task); err != nil {
			return err
		}
		t.saveTask(task)
		return nil
	})
}

// SetTaskWaiting records what a pending task waits for.
func (m *ModelState) SetTaskWaiting(ctx context.Context, agent names.Tag, id int, message string) error {
	err := m.editOwnTask(ctx, agent, id, func(_ modelTxn, task *Task) error {
		if task != nil && task.Status == agentapi.TaskPending {
			task.Message = clip(message, recordOverhead/2)
		}
		return nil
	})
	return errors.Annotatef(err, "cannot update task %d", id)
}

// BeginTask grants a pending task to its agent. No task is granted twice.
func (m *ModelState) BeginTask(ctx context.Context, agent names.Tag, id int) (grant agentapi.TaskGrant, err error) {
	err = m.editOwnTask(ctx, agent, id, func(t modelTxn, task *Task) error {
		grant = agentapi.TaskGrant{}
		if task != nil && task.Status == agentapi.TaskPending {
			task.Status, task.Started, task.Message = agentapi.TaskRunning, t.now, ""
			grant = agentapi.TaskGrant{Granted: true, Parameters: t.TaskParameters(*task)}
		}
		return nil
	})
	return grant, errors.Annotatef(err, "cannot begin task %d", id)
}

// LogTask adds a message to a task's log, if there is room for it.
func (m *ModelState) LogTask(ctx context.Context, agent names.Tag, id int, message string) error {
	const overhead = 128
	message = clip(message, maxTaskMessage)
	err := m.editOwnTask(ctx, agent, id, func(t modelTxn, task *Task) error {
		if task != nil && task.LogCount < maxTaskLogs && t.hasTaskRoom(len(message)) {
			t.tx.PutBulk(t.keys.taskLog(id, task.LogCount), TaskMessage{Time: t.now, Text: message})
			task.LogCount++
			t.charge(task, overhead+len(message))
		}
		return nil
	})
	return errors.Annotatef(err, "cannot write to the log of task %d", id)
}

// FinishTask records how a task ended, and applies what a unit's task buffered.
// Only the first result counts.
func (m *ModelState) FinishTask(ctx context.Context, agent names.Tag, result agentapi.TaskResult) error {
	err := m.editOwnTask(ctx, agent, result.ID, func(t modelTxn, task *Task) error {
		switch {
		case !slices.Contains([]agentapi.TaskStatus{agentapi.TaskCompleted, agentapi.TaskFailed, agentapi.TaskAborted}, result.Status):
			return refuse(errors.NotValid, "a task cannot end as %q", result.Status)
		case task == nil:
			return nil
		case result.Commit != nil:
			if err := t.commitAs(agent, *result.Commit); err != nil {
				return err
			}
		}
		output, message := result.Output, clip(result.Message, maxTaskMessage)
		size := len(output.Stdout) + len(output.Stderr) + len(output.Values)
		if !t.hasTaskRoom(size) {
			output, size = agentapi.TaskOutput{Code: output.Code}, 0
			message = strings.TrimPrefix(message+"; the output was dropped: "+noTaskRoom, "; ")
		}
		t.tx.PutBulk(t.keys.taskOutput(task.ID), output)
		t.charge(task, size+len(message))
		task.Status, task.Message, task.Completed = result.Status, message, t.now
		return nil
	})
	return errors.Annotatef(err, "cannot finish task %d", result.ID)
}

// CommitCommand applies what a command that was started on a unit's machine buffered.
func (m *ModelState) CommitCommand(ctx context.Context, agent names.Tag, commit agentapi.Commit) error {
	return m.update(ctx, func(t modelTxn) error { return t.commitAs(agent, commit) })
}

func (t modelTxn) commitAs(agent names.Tag, commit agentapi.Commit) error {
	unit, err := t.liveUnit(agent.Id())
	if err != nil {
		return err
	}
	return t.applyCommit(unit, commit)
}

// CancelTask keeps a pending task from running, or has a running one's agent end
// it. It returns the task, which it leaves alone if it has finished.
func (m *ModelState) CancelTask(ctx context.Context, id int) (Task, error) {
	task, err := change(ctx, m, func(t modelTxn) (Task, error) {
		task, err := t.Task(id)
		switch {
		case err != nil:
			return Task{}, err
		case task.Status == agentapi.TaskPending:
			task.Status, task.Message, task.Completed = agentapi.TaskCancelled, "cancelled before it began", t.now
		case task.Status == agentapi.TaskRunning:
			task.Status = agentapi.TaskAborting
		}
		t.saveTask(task)
		return task, nil
	})
	return task, errors.Annotatef(err, "cannot cancel task %d", id)
}

// endTasks finishes the tasks of a unit or machine that is being removed.
func (t modelTxn) endTasks(receiver names.Tag) {
	for _, queued := range t.TaskQueue(receiver) {
		task, _ := t.Task(queued.ID)
		task.Status, task.Completed = agentapi.TaskFailed, t.now
		if queued.Status == agentapi.TaskPending {
			task.Status = agentapi.TaskCancelled
		}
		task.Message = fmt.Sprintf("%s %s was removed", receiver.Kind(), receiver.Id())
		t.saveTask(task)
	}
}
