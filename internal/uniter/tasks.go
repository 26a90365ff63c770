package uniter

import (
	"context"
	"reflect"
	"strconv"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/taskrunner"
	"github.com/grigri-dev/grigri/internal/uniter/hook"
	"github.com/grigri-dev/grigri/internal/uniter/hookcontext"
	"github.com/grigri-dev/grigri/internal/uniter/runner"
)

func (u *Uniter) newTaskRunner() *taskrunner.Runner {
	return taskrunner.New(taskrunner.Config{
		Agent: u.config.Agent.CurrentConfig(), Controller: u.config.Controller, Clock: u.config.Clock, Logger: u.config.Logger,
		Queue: func() ([]agentapi.QueuedTask, <-chan struct{}) {
			model, changed := u.model.Get()
			return model.Snapshot.Tasks, changed
		},
	})
}

// nextTask skips the tasks that have been run, which the snapshot may not yet know.
func (u *Uniter) nextTask(snapshot agentapi.UnitSnapshot) (agentapi.QueuedTask, bool) {
	for _, task := range snapshot.Tasks {
		if task.ID > u.lastTask {
			return task, true
		}
	}
	return agentapi.QueuedTask{}, false
}

// runTask runs the oldest task or, if there is none, a command from juju-exec.
func (u *Uniter) runTask(ctx context.Context, d decision) error {
	task, ok := u.nextTask(d.Snapshot)
	if !ok {
		u.runCommand(ctx)
		return nil
	}
	if err := u.announce(ctx, "running action "+task.Name); err != nil {
		return err
	}
	u.lastTask = task.ID
	return u.tasks.Run(ctx, task, u.runAction)
}

// announce shows work that is no hook. A unit in error stays so, that it can still be resolved.
func (u *Uniter) announce(ctx context.Context, doing string) error {
	info := u.restingStatus()
	if info.Status == status.Error {
		info.Data["doing"] = doing
	} else {
		info = status.Info{Status: status.Executing, Message: doing}
	}
	return u.setAgentStatus(ctx, info, nil)
}

func (u *Uniter) runAction(ctx context.Context, job taskrunner.Job) agentapi.TaskResult {
	action := &hookcontext.Action{ID: job.ID, Parameters: job.Parameters}
	result := u.outsideHook(ctx, hook.Hook{}, action, func(ctx context.Context, p runner.Process) agentapi.TaskResult {
		p.Environment["JUJU_ACTION_NAME"] = job.Name
		p.Environment["JUJU_ACTION_UUID"] = strconv.Itoa(job.ID)
		p.Environment["JUJU_ACTION_TAG"] = "action-" + strconv.Itoa(job.ID)
		return job.Run(ctx, p)
	})
	action.Amend(&result)
	return result
}

// outsideHook has run start a process with a hook's tools and environment. Of h,
// only the relation and remote unit may be set. The result carries the buffered
// writes if the process exits 0, and only the reboot after "juju-reboot --now".
func (u *Uniter) outsideHook(
	ctx context.Context, h hook.Hook, action *hookcontext.Action, run func(context.Context, runner.Process) agentapi.TaskResult,
) agentapi.TaskResult {
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	d := u.decide()
	d.Hook = h
	hookContext, err := u.newHookContext(d, action, interrupt, nil)
	if err != nil {
		return taskrunner.Failed(err)
	}
	environment := u.environment(h, d.Snapshot)
	environment["JUJU_HOOK_NAME"] = ""
	result := run(ctx, runner.Process{CharmDir: u.paths.charm, Environment: environment, Context: hookContext})
	if changes, code := hookContext.Changes(), result.Output.Code; code != nil && *code == 0 && !reflect.ValueOf(changes).IsZero() {
		result.Commit = &changes
	}
	if errors.Is(context.Cause(ctx), hookcontext.ErrRebootNow) {
		result.Commit = &agentapi.Commit{RebootFrom: u.progress.Boot}
	}
	return result
}
