package rig

import (
	"encoding/json"
	"strings"

	gc "gopkg.in/check.v1"
)

// Status is the part of "grigri status --format json" that tests read.
type Status struct {
	Machines     map[string]Machine `json:"machines"`
	Applications map[string]struct {
		Units map[string]Unit `json:"units"`
	} `json:"applications"`
}

// Machine is a machine's status.
type Machine struct {
	Agent      State              `json:"juju-status"`
	Instance   State              `json:"machine-status"`
	Address    string             `json:"dns-name"`
	InstanceID string             `json:"instance-id"`
	Containers map[string]Machine `json:"containers"`
	Member     string             `json:"controller-member-status"`
}

// Unit is a unit's status.
type Unit struct {
	Workload State  `json:"workload-status"`
	Agent    State  `json:"juju-status"`
	Leader   bool   `json:"leader"`
	Machine  string `json:"machine"`
	Address  string `json:"public-address"`
}

// State is a status word with its message.
type State struct {
	Current string `json:"current"`
	Message string `json:"message"`
	Version string `json:"version"`
}

// Unit returns the named unit, or a zero one.
func (s Status) Unit(name string) Unit {
	application, _, _ := strings.Cut(name, "/")
	return s.Applications[application].Units[name]
}

// AwaitStatus returns the first status that done accepts. It outlasts a controller that is down.
func (o Operator) AwaitStatus(c *gc.C, what string, done func(Status) bool) Status {
	var status Status
	o.Await(c, what, func() bool {
		status = Status{}
		result := o.Try("status", "--format", "json")
		return result.Code == 0 && json.Unmarshal([]byte(result.Stdout), &status) == nil && done(status)
	})
	return status
}

// AwaitActive waits until each unit is active and idle.
func (o Operator) AwaitActive(c *gc.C, units ...string) Status {
	return o.AwaitStatus(c, strings.Join(units, " and ")+" to be active", func(s Status) bool {
		for _, name := range units {
			if unit := s.Unit(name); unit.Workload.Current != "active" || unit.Agent.Current != "idle" {
				return false
			}
		}
		return true
	})
}
