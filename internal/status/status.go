// Package status names the states that operators see in "grigri status".
package status

import (
	"slices"
	"time"
)

// Value is a status word.
type Value string

// Workload statuses. A charm may set the first four.
const (
	Maintenance Value = "maintenance"
	Blocked     Value = "blocked"
	Waiting     Value = "waiting"
	Active      Value = "active"
	Unknown     Value = "unknown"
	Terminated  Value = "terminated"
	Error       Value = "error"
	// Unset is an application whose leader has set no status.
	Unset Value = "unset"
)

// Unit agent statuses, beside Error.
const (
	Allocating Value = "allocating"
	Executing  Value = "executing"
	Idle       Value = "idle"
	Failed     Value = "failed"
	Rebooting  Value = "rebooting"
	Lost       Value = "lost"
)

// Machine agent statuses, beside Error.
const (
	Pending Value = "pending"
	Started Value = "started"
	Stopped Value = "stopped"
	Down    Value = "down"
)

// Instance statuses, beside Pending and Allocating.
const (
	Running           Value = "running"
	ProvisioningError Value = "provisioning error"
)

// Relation statuses.
const (
	Joining Value = "joining"
	Joined  Value = "joined"
	Broken  Value = "broken"
)

// Model statuses.
const (
	Available  Value = "available"
	Destroying Value = "destroying"
	Busy       Value = "busy"
)

// The statuses that only storage has.
const (
	Attached  Value = "attached"
	Detaching Value = "detaching"
	Detached  Value = "detached"
)

// Info is a status with its explanation.
type Info struct {
	Status  Value  `json:"status"`
	Message string `json:"message,omitempty"`
	// Data holds details, such as a failed hook's name and next retry.
	Data map[string]string `json:"data,omitempty"`
	// Since is stamped by the controller.
	Since time.Time `json:"since,omitzero"`
}

// SettableByCharm reports whether status-set accepts v.
func (v Value) SettableByCharm() bool {
	return v == Maintenance || v == Blocked || v == Waiting || v == Active
}

var mildestFirst = []Value{Unknown, Terminated, Active, Waiting, Maintenance, Blocked, Error}

// Gravest returns the status that an application takes from its units' workloads.
// Among equals the first wins.
func Gravest(units []Info) Info {
	if len(units) == 0 {
		return Info{Status: Unknown}
	}
	return slices.MaxFunc(units, func(a, b Info) int {
		return slices.Index(mildestFirst, a.Status) - slices.Index(mildestFirst, b.Status)
	})
}
