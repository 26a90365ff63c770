package uniter

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/machinelock"
	"github.com/grigri-dev/grigri/internal/uniter/hook"
	"github.com/grigri-dev/grigri/internal/uniter/jujuexec"
	"github.com/grigri-dev/grigri/internal/uniter/runner"
)

const runningCommands = "running commands from juju-exec"

// serveCommands passes the commands of juju-exec to the goroutine that runs operations.
func (u *Uniter) serveCommands(ctx context.Context) error {
	return jujuexec.Server{
		AgentDir: u.config.Agent.CurrentConfig().Dir(), Commands: u.commands, Clock: u.config.Clock,
		Activity: func() string {
			u.mu.Lock()
			defer u.mu.Unlock()
			return u.activity.doing
		},
	}.Serve(ctx)
}

// taskDue reports whether a task or a command waits to be run.
func (u *Uniter) taskDue(snapshot agentapi.UnitSnapshot) bool {
	select {
	case u.command = <-u.moreCommands():
	default:
	}
	_, queued := u.nextTask(snapshot)
	return queued || u.command != nil
}

// moreCommands is nil while the uniter has a command in hand.
func (u *Uniter) moreCommands() <-chan *jujuexec.Command {
	if u.command != nil {
		return nil
	}
	return u.commands
}

// runCommand answers the command in hand. Whatever goes wrong is its caller's to hear of.
func (u *Uniter) runCommand(ctx context.Context) {
	command := u.command
	u.command = nil
	result, err := u.tryCommand(ctx, command)
	if err != nil {
		result.Status, result.Message = agentapi.TaskFailed, err.Error()
	}
	result.Commit = nil
	command.Finish(result)
}

func (u *Uniter) tryCommand(ctx context.Context, command *jujuexec.Command) (result agentapi.TaskResult, _ error) {
	h, err := u.commandRelation(command.Request)
	if err != nil {
		return result, err
	}
	// Calls to the controller outlive the caller, so that the uniter knows what it was told.
	held, err := u.lock.For(u.unit, "to run commands").Acquire(command.Wanted, func(holder machinelock.Holder) error {
		return u.announce(ctx, "waiting to run commands: the machine lock is held by "+holder.String())
	})
	if err != nil {
		return result, err
	}
	defer held.Release()
	command.Begin()
	if err := held.Announce(u.unit, runningCommands); err != nil {
		return result, err
	}
	if err := u.announce(ctx, runningCommands); err != nil {
		return result, err
	}
	result = u.outsideHook(command.Wanted, h, nil, func(ctx context.Context, p runner.Process) agentapi.TaskResult {
		p.Track = held.SetProcesses
		return u.tasks.Script(ctx, p, command.Commands)
	})
	if result.Commit != nil {
		err = agentapi.NewTasks(u.config.Controller).Commit(ctx, *result.Commit)
		u.rebootAsked = err == nil && result.Commit.RebootFrom != ""
	}
	return result, errors.Annotate(err, "cannot save the command's changes")
}

// commandRelation returns the relation and remote unit that a command asks to see.
func (u *Uniter) commandRelation(request jujuexec.Request) (hook.Hook, error) {
	if request.Relation == "" {
		return hook.Hook{}, nil
	}
	id, err := strconv.Atoi(request.Relation[strings.LastIndexByte(request.Relation, ':')+1:])
	known := u.progress.Relations[id]
	if err != nil || known == nil || !known.Created {
		return hook.Hook{}, errors.Errorf("unknown relation id %q", request.Relation)
	}
	if application := request.RemoteApplication; application != "" && application != known.RemoteApplication {
		return hook.Hook{}, errors.Errorf("relation %s is with %s, not %s", known.Relation, known.RemoteApplication, application)
	}
	h := hook.Hook{Relation: known.Relation, RemoteUnit: request.RemoteUnit}
	members := slices.Sorted(maps.Keys(known.Members))
	switch {
	case request.ForceRemoteUnit || slices.Contains(members, h.RemoteUnit):
	case h.RemoteUnit != "":
		return hook.Hook{}, errors.Errorf("unknown remote unit %s; possibilities are %q, or pass --force-remote-unit", h.RemoteUnit, members)
	case request.RemoteApplication != "" || len(members) == 0:
	case len(members) == 1:
		h.RemoteUnit = members[0]
	default:
		return hook.Hook{}, errors.Errorf("ambiguous remote unit; choose among %q with --remote-unit", members)
	}
	return h, nil
}
