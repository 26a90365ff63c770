package resolver_test

import (
	"slices"

	"github.com/grigri-dev/grigri/internal/uniter/hook"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
)

// This is the part of the world that concerns actions.

func (w *world) enqueueTask() {
	w.tasks++
	w.remote.TaskDue = true
}

func (w *world) runTask() {
	w.require(w.tasks > 0, "an action runs once")
	w.require(w.local.CharmURL != "" && !w.local.Unpacking, "an action has a whole charm to run in")
	w.require(w.heard[hook.Install] || w.local.Pending != nil, "an action waits for install to be tried")
	w.story = append(w.story, "action")
	w.tasks--
	w.remote.TaskDue = w.tasks > 0
}

// checkTaskNotPassedOver checks an operation that is chosen while an action waits.
func (w *world) checkTaskNotPassedOver(op resolver.Operation) {
	pending := w.local.Pending
	switch {
	case w.tasks == 0 || op.Action == resolver.RunTask || op.Action == resolver.UnpackCharm:
	case pending != nil:
		w.require(!pending.Failed, "a failed hook holds up no action")
	case !w.heard[hook.Install]:
	case op.Action == resolver.RunHook:
		urgent := []hook.Kind{hook.Start, hook.UpgradeCharm, hook.RelationCreated, hook.LeaderElected, hook.LeaderSettingsChanged}
		afterUpgrade := op.Hook.Kind == hook.ConfigChanged && w.config == "owed"
		w.require(slices.Contains(urgent, op.Hook.Kind) || op.Hook.IsSecret() || afterUpgrade, "only the urgent hooks come before an action")
	default:
		w.require(!slices.Contains([]resolver.Action{resolver.Wait, resolver.AwaitStorage, resolver.Die}, op.Action), "a unit with an action to run neither waits nor dies")
	}
}
