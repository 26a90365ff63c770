// Package hook names the events that a charm is told about.
//
// A Hook is part of a unit's saved progress, so its JSON only gains fields.
package hook

import "fmt"

// Kind is a hook's name without its endpoint.
type Kind string

// The kinds of hook.
const (
	Install       Kind = "install"
	ConfigChanged Kind = "config-changed"
	Start         Kind = "start"
	UpgradeCharm  Kind = "upgrade-charm"
	UpdateStatus  Kind = "update-status"
	Stop          Kind = "stop"
	Remove        Kind = "remove"

	LeaderElected         Kind = "leader-elected"
	LeaderSettingsChanged Kind = "leader-settings-changed"

	RelationCreated  Kind = "relation-created"
	RelationJoined   Kind = "relation-joined"
	RelationChanged  Kind = "relation-changed"
	RelationDeparted Kind = "relation-departed"
	RelationBroken   Kind = "relation-broken"
)

// Hook is one event.
type Hook struct {
	Kind Kind `json:"kind"`
	// Relation is set in relation hooks, and only there.
	Relation Relation `json:"relation,omitzero"`
	// RemoteUnit is empty when the hook is about the relation or the remote application.
	RemoteUnit    string `json:"remote-unit,omitempty"`
	DepartingUnit string `json:"departing-unit,omitempty"`
	// Version is that of the databag or leader settings that the hook announces.
	Version int64 `json:"version,omitempty"`
	// Secret is set in secret hooks, and only there.
	Secret Secret `json:"secret,omitzero"`
	// ConfigHash identifies the configuration that config-changed announces.
	ConfigHash string `json:"config-hash,omitempty"`
	// Storage is set in storage hooks, and only there.
	Storage Storage `json:"storage,omitzero"`
}

// IsRelation reports whether h is a relation hook.
func (h Hook) IsRelation() bool { return h.Relation.Endpoint != "" }

// Name is the hook's file name, such as db-relation-joined.
func (h Hook) Name() string {
	if h.IsStorage() {
		return h.Storage.Name() + "-" + string(h.Kind)
	}
	if h.IsRelation() {
		return h.Relation.Endpoint + "-" + string(h.Kind)
	}
	return string(h.Kind)
}

// String describes the hook as status does: "db-relation-joined hook for mysql/0".
func (h Hook) String() string {
	if h.IsSecret() {
		return h.Name() + " hook for " + h.Secret.URI
	}
	if h.RemoteUnit != "" {
		return h.Name() + " hook for " + h.RemoteUnit
	}
	return h.Name() + " hook"
}

// Relation holds the facts about a relation that never change.
type Relation struct {
	ID                int    `json:"id"`
	Endpoint          string `json:"endpoint"`
	RemoteApplication string `json:"remote-application"`
	Peer              bool   `json:"peer,omitempty"`
}

// String is the id as charms see it, such as db:7.
func (r Relation) String() string { return fmt.Sprintf("%s:%d", r.Endpoint, r.ID) }
