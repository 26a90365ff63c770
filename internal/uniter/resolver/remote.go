package resolver

import (
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/uniter/hook"
)

// Remote is everything outside the unit that can cause an operation.
type Remote struct {
	Unit  string
	Dying bool
	// Paused holds back all but tasks.
	Paused bool
	// CharmURL is the charm to run, and Resources changes with the content of its resources.
	CharmURL, Resources string
	// ConfigHash changes with whatever calls for config-changed.
	ConfigHash            string
	Leader                bool
	LeaderSettingsVersion int64
	Relations             map[int]RemoteRelation
	Resolved              agentapi.Resolved
	Secrets               Secrets
	RetryDue              bool
	UpdateStatusDue       bool
	// TaskDue says that an action or a command waits to be run.
	TaskDue bool
	Storage []RemoteStorage
}

// RemoteRelation is a relation as it is now.
type RemoteRelation struct {
	hook.Relation
	Alive bool
	// Implicit relations are entered and left with no word to the charm.
	Implicit bool
	// Members maps each counterpart unit to its databag's version.
	Members            map[string]int64
	ApplicationVersion int64
}
