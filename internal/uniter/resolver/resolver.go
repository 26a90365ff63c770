// Package resolver decides what a unit does next.
//
// There is no queue of events. Next compares what the charm has been told (Local)
// with the model as it is now (Remote) and returns the first difference in Juju's
// order. It is a pure function, so a unit that restarts from its saved Local
// carries on exactly where it was.
package resolver

import "github.com/grigri-dev/grigri/internal/uniter/hook"

// Action is a kind of operation.
type Action int

// The actions.
const (
	// Wait means that nothing can be done until something changes.
	Wait Action = iota
	// UnpackCharm puts the charm on the machine.
	UnpackCharm
	// RunHook runs Hook.
	RunHook
	// SkipHook records the failed Hook as done, as "resolved --no-retry" asks.
	SkipHook
	// RequeueHook clears the failure so that the hook runs again, as "resolved" asks.
	RequeueHook
	// DropHook forgets a pending hook whose cause has gone.
	DropHook
	// IgnoreResolved notes a "resolved" command that found no failure.
	IgnoreResolved
	// Resign notes that the unit is no longer the leader.
	Resign
	// EnterRelation joins Relation.
	EnterRelation
	// LeaveRelation leaves a Relation that the charm never heard of.
	LeaveRelation
	// Die makes the unit Dead.
	Die
	// RunTask runs the next action or command.
	RunTask
	// AwaitStorage waits for Storage to be at its location.
	AwaitStorage
	// ReleaseStorage gives up Storage that the charm has finished with.
	ReleaseStorage
)

// Operation is one step of a unit's work.
type Operation struct {
	Action   Action
	Hook     hook.Hook
	Relation hook.Relation
	// Storage is an id.
	Storage string
}

// A rule returns the operation that it calls for, or the zero Operation.
type rule func(Local, Remote) Operation

// Next returns the most urgent operation.
func Next(local Local, remote Remote) Operation {
	if remote.Paused {
		return first(local, remote, resign, task)
	}
	if op := refreshCharm(local, remote); op.Action != Wait {
		return op
	}
	if local.Pending != nil && local.Pending.Failed {
		return first(local, remote, task, failedHook)
	}
	return first(local, remote,
		strayResolved,
		storageRestored,
		pendingHook,
		when(settledIn, afterRefresh),
		start,
		when(settledIn, relationCreated),
		when(settledIn, leadership),
		when(settledIn, secretHooks),
		task,
		storageHooks,
		when(dying, relationHooks, teardown),
		install,
		configChanged,
		relationHooks,
		updateStatus,
	)
}

func first(local Local, remote Remote, rules ...rule) Operation {
	for _, rule := range rules {
		if op := rule(local, remote); op.Action != Wait {
			return op
		}
	}
	return Operation{}
}

func when(applies func(Local, Remote) bool, rules ...rule) rule {
	return func(local Local, remote Remote) Operation {
		if !applies(local, remote) {
			return Operation{}
		}
		return first(local, remote, rules...)
	}
}

// resign notes a loss of leadership even during a pause, so that a unit which regains it is told.
func resign(local Local, remote Remote) Operation {
	if local.Leader && !remote.Leader {
		return Operation{Action: Resign}
	}
	return Operation{}
}

func dying(_ Local, remote Remote) bool { return remote.Dying }

func settledIn(local Local, remote Remote) bool { return local.Installed && !remote.Dying }

func run(h hook.Hook) Operation { return Operation{Action: RunHook, Hook: h} }
