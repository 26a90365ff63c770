package agentapi

import (
	"context"
	"encoding/json"
	"time"
)

// ExecAction is the action that every unit and machine has. Its parameters are ExecParameters.
const ExecAction = "juju-exec"

// ExecParameters is a shell script, and how long it may run. Zero is for ever.
type ExecParameters struct {
	Command string        `json:"command"`
	Timeout time.Duration `json:"timeout"`
}

// What one task may leave behind, in bytes.
const (
	// MaxTaskOutput applies to each of standard output and standard error.
	MaxTaskOutput = 4 << 20
	// MaxTaskValues applies to the JSON of all that action-set sets.
	MaxTaskValues = 1 << 20
)

// TaskStatus is how far a task has got.
type TaskStatus string

// The statuses of a task, as Juju spells them.
const (
	TaskPending TaskStatus = "pending"
	TaskRunning TaskStatus = "running"
	// TaskAborting is a running task that its agent has been asked to end.
	TaskAborting  TaskStatus = "aborting"
	TaskCompleted TaskStatus = "completed"
	TaskFailed    TaskStatus = "failed"
	// TaskCancelled is a task that never ran.
	TaskCancelled TaskStatus = "cancelled"
	TaskAborted   TaskStatus = "aborted"
	// TaskError is an operation of which some part could not be scheduled.
	TaskError TaskStatus = "error"
)

// Finished reports whether the status is final.
func (s TaskStatus) Finished() bool { return s != TaskPending && s != TaskRunning && s != TaskAborting }

// QueuedTask is an unfinished task.
type QueuedTask struct {
	ID     int        `json:"id"`
	Name   string     `json:"name"`
	Status TaskStatus `json:"status"`
	// Parallel spares the task the machine lock.
	Parallel bool `json:"parallel,omitempty"`
	// ExecutionGroup names a lock that it takes in place of the machine's.
	ExecutionGroup string `json:"execution-group,omitempty"`
}

// HeldBy precedes the holder in the message of a task that waits for a lock.
const HeldBy = ", which is held by "

// Tasks is the client of the facade through which a machine or a unit runs its own tasks.
type Tasks struct{ facade }

// NewTasks returns a client of the Tasks facade.
func NewTasks(caller Caller) Tasks { return Tasks{facade{caller, "Tasks"}} }

// Watch follows the unfinished tasks, oldest first. A unit has them in its snapshot too.
func (t Tasks) Watch() Watch[[]QueuedTask] { return watch[[]QueuedTask](t.facade, "Watch") }

// TaskArgs names a task, with something to say about it.
type TaskArgs struct {
	ID      int    `json:"id"`
	Message string `json:"message,omitempty"`
}

// Waiting says what a pending task waits for.
func (t Tasks) Waiting(ctx context.Context, id int, message string) error {
	return t.do(ctx, "Waiting", TaskArgs{ID: id, Message: message})
}

// TaskGrant is the right to run a task, which is granted at most once.
type TaskGrant struct {
	Granted    bool            `json:"granted"`
	Parameters json.RawMessage `json:"parameters,omitempty"`
}

// Begin makes a pending task running.
func (t Tasks) Begin(ctx context.Context, id int) (TaskGrant, error) {
	return ask[TaskGrant](ctx, t.facade, "Begin", TaskArgs{ID: id})
}

// Log adds a message to a running task's log.
func (t Tasks) Log(ctx context.Context, id int, message string) error {
	return t.do(ctx, "Log", TaskArgs{ID: id, Message: message})
}

// TaskOutput is what a task produced.
type TaskOutput struct {
	// Code is nil if the task's process did not run to its end.
	Code   *int   `json:"code,omitempty"`
	Stdout []byte `json:"stdout,omitempty"`
	Stderr []byte `json:"stderr,omitempty"`
	// Values is the JSON object that action-set built.
	Values json.RawMessage `json:"values,omitempty"`
}

// TaskResult is how a task ended.
type TaskResult struct {
	ID      int        `json:"id"`
	Status  TaskStatus `json:"status"`
	Message string     `json:"message,omitempty"`
	Output  TaskOutput `json:"output,omitzero"`
	// Commit holds a unit's buffered writes, which apply with the result or not at all.
	// It needs no Sequence.
	Commit *Commit `json:"commit,omitempty"`
}

// Finish records a task's result, unless it has one.
func (t Tasks) Finish(ctx context.Context, result TaskResult) error {
	return t.do(ctx, "Finish", result)
}

// Commit applies the buffered writes of a command that was started on the unit's
// machine, and so is no task. It needs no Sequence, and must not be repeated.
func (t Tasks) Commit(ctx context.Context, commit Commit) error { return t.do(ctx, "Commit", commit) }

// ActionPruner is the client of the facade that deletes old operations.
type ActionPruner struct{ facade }

// NewActionPruner returns a client of the ActionPruner facade.
func NewActionPruner(caller Caller) ActionPruner { return ActionPruner{facade{caller, "ActionPruner"}} }

// TaskBudget compares a model's operations with its limits.
type TaskBudget struct {
	MaxAge time.Duration `json:"max-age"`
	// Excess is how many bytes there are too many.
	Excess int64 `json:"excess,omitempty"`
}

// Watch follows the model's TaskBudget.
func (p ActionPruner) Watch() Watch[TaskBudget] { return watch[TaskBudget](p.facade, "Watch") }

// Prune deletes the operations that are too old, and the oldest of those that do not fit.
func (p ActionPruner) Prune(ctx context.Context) error { return p.do(ctx, "Prune", nil) }
