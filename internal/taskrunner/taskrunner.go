// Package taskrunner takes one task of a unit or a machine from pending to finished.
//
// A task runs only once the controller has granted it, which it does once. Beside
// each running task lies a note of its processes, and of its result if the
// controller could not be told. So the agent that finds a task cut short ends what
// is left of it and reports it, and never runs it again.
package taskrunner

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/machinelock"
	"github.com/grigri-dev/grigri/internal/procgroup"
	"github.com/grigri-dev/grigri/internal/uniter/hookcontext"
	"github.com/grigri-dev/grigri/names"
)

const (
	errAborted = errors.ConstError("aborted by cancel-task")
	// cutShort is the message of a task that its agent could not see through.
	cutShort = "cut short: the agent stopped or lost the controller"
)

// Config is what a Runner works with.
type Config struct {
	Agent      agent.Config
	Controller agentapi.Caller
	// Queue returns the agent's unfinished tasks, and a channel that is closed when they may have changed.
	Queue  func() ([]agentapi.QueuedTask, <-chan struct{})
	Clock  clock.Clock
	Logger loggo.Logger
}

// Runner runs an agent's tasks. It is safe for concurrent use.
type Runner struct {
	config Config
	client agentapi.Tasks
	lock   machinelock.Lock
	notes  notes
}

// New returns the Runner of an agent, which has only one at a time.
func New(config Config) *Runner {
	return &Runner{
		config: config,
		client: agentapi.NewTasks(config.Controller),
		lock:   machinelock.New(config.Agent.Paths.DataDir, config.Clock),
		notes:  notes{filepath.Join(config.Agent.Dir(), "tasks")},
	}
}

// Job is a task that has been granted.
type Job struct {
	agentapi.QueuedTask
	Parameters json.RawMessage

	runner *Runner
	track  func(procgroup.Group) error
}

// Body does a job. It returns the result even when ctx ends first.
type Body func(context.Context, Job) agentapi.TaskResult

// Run finishes a task: a pending one by running body under the task's lock, and
// any other as one that was cut short. An error is the agent's, not the task's.
func (r *Runner) Run(ctx context.Context, task agentapi.QueuedTask, body Body) error {
	if task.Status != agentapi.TaskPending {
		return r.settle(ctx, task.ID)
	}
	wanted, stop := r.whileWanted(ctx, task.ID)
	defer stop()

	held, err := r.acquire(wanted, task)
	switch {
	case err != nil && errors.Is(context.Cause(wanted), errAborted):
		return nil
	case err != nil:
		return errors.Trace(err)
	case held != nil:
		defer held.Release()
	}
	done, err := r.lock.Working(ctx)
	if err != nil {
		return errors.Trace(err)
	}
	defer done()
	grant, err := r.client.Begin(ctx, task.ID)
	if err != nil {
		return errors.Trace(err)
	}
	if !grant.Granted {
		// Either it was cancelled, or an earlier connection's Begin has only now arrived.
		return r.settle(ctx, task.ID)
	}

	r.config.Logger.Infof("running task %d (%s)", task.ID, task.Name)
	result := body(wanted, Job{QueuedTask: task, Parameters: grant.Parameters, runner: r, track: func(group procgroup.Group) error {
		if held != nil {
			if err := held.SetProcesses(group); err != nil {
				return err
			}
		}
		return r.notes.write(task.ID, note{Processes: group})
	}})
	result.ID = task.ID
	return r.finish(ctx, result)
}

// whileWanted returns a context that ends with errAborted when the task is cancelled.
func (r *Runner) whileWanted(ctx context.Context, id int) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	var follower sync.WaitGroup
	follower.Go(func() {
		for ctx.Err() == nil {
			queue, changed := r.config.Queue()
			if !slices.ContainsFunc(queue, func(t agentapi.QueuedTask) bool { return t.ID == id && t.Status != agentapi.TaskAborting }) {
				cancel(errAborted)
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	})
	return ctx, func() {
		cancel(nil)
		follower.Wait()
	}
}

// LockName describes the lock that a task needs, and is empty if it needs none.
func LockName(task agentapi.QueuedTask) string {
	switch {
	case task.ExecutionGroup != "":
		return fmt.Sprintf("execution group %q", task.ExecutionGroup)
	case task.Parallel:
		return ""
	}
	return "the machine lock"
}

// acquire returns nil if the task needs no lock.
func (r *Runner) acquire(ctx context.Context, task agentapi.QueuedTask) (*machinelock.Held, error) {
	lock, name := r.lock, LockName(task)
	if name == "" {
		return nil, nil
	} else if task.ExecutionGroup != "" {
		lock = lock.Group(task.ExecutionGroup)
	}
	tag := r.config.Agent.Tag
	holder := tag.Id()
	if tag.Kind() == names.MachineTagKind {
		holder = "machine " + holder
	}
	var told string
	held, err := lock.For(holder, fmt.Sprintf("to run action %s, task %d", task.Name, task.ID)).Acquire(ctx, func(holder machinelock.Holder) error {
		message := "waiting for " + name + agentapi.HeldBy + holder.String()
		if message == told {
			return nil
		}
		told = message
		return r.client.Waiting(ctx, task.ID, message)
	})
	if err != nil {
		return nil, err
	}
	if err := held.Announce(holder, fmt.Sprintf("running action %s, task %d", task.Name, task.ID)); err != nil {
		held.Release()
		return nil, err
	}
	return held, nil
}

// finish hands in a result, or else leaves it for the agent's next connection.
func (r *Runner) finish(ctx context.Context, result agentapi.TaskResult) error {
	err := r.client.Finish(ctx, result)
	if err != nil && result.Commit != nil {
		// Its writes are not kept for later, when they could overtake a hook's.
		result.Commit, result.Status = nil, agentapi.TaskFailed
		result.Message = "cannot save the task's changes: " + err.Error()
		if ctx.Err() != nil || hookcontext.Unreachable(err) {
			result.Message = "cannot save the task's changes: " + cutShort
		} else {
			err = r.client.Finish(ctx, result)
		}
	}
	if err != nil {
		if err := r.notes.write(result.ID, note{Result: &result}); err != nil {
			r.config.Logger.Warningf("%v", err)
		}
		return errors.Trace(err)
	}
	r.config.Logger.Debugf("task %d is %s", result.ID, result.Status)
	return r.notes.remove(result.ID)
}

// settle finishes a task that this Runner did not begin. One that has finished stays as it is.
func (r *Runner) settle(ctx context.Context, id int) error {
	left := r.notes.read(id)
	if err := left.Processes.End(ctx, r.config.Clock); err != nil {
		return errors.Annotatef(err, "cannot end task %d", id)
	}
	if left.Result == nil {
		left.Result = &agentapi.TaskResult{ID: id, Status: agentapi.TaskFailed, Message: cutShort}
	}
	return r.finish(ctx, *left.Result)
}

// Recover finishes the tasks of which an earlier Runner left notes. Call it before Run.
func (r *Runner) Recover(ctx context.Context) error {
	ids, err := r.notes.list()
	for _, id := range ids {
		if err == nil {
			err = r.settle(ctx, id)
		}
	}
	if err == nil {
		err = r.notes.clear()
	}
	return errors.Annotate(err, "cannot finish the tasks that were cut short")
}
