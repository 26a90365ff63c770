package clientfacades

import (
	"maps"
	"path"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
)

// Every pattern is tried against every entity, so both measures are bounded.
const (
	maxPatterns      = 1000
	maxPatternLength = 256
)

// statusFilter is the patterns of a status request. With none, it keeps everything.
type statusFilter []string

func newStatusFilter(patterns []string) (statusFilter, error) {
	if len(patterns) > maxPatterns {
		return nil, refuse(errors.NotValid, "cannot filter status by more than %d patterns", maxPatterns)
	}
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil || len(pattern) > maxPatternLength {
			return nil, refuse(errors.NotValid, "cannot filter status by %.64q: want a status, or a name or machine id with * for any text", pattern)
		}
	}
	return patterns, nil
}

func (f statusFilter) matches(words ...string) bool {
	for _, pattern := range f {
		for _, word := range words {
			if matched, _ := path.Match(pattern, word); matched && word != "" {
				return true
			}
		}
	}
	return false
}

// has takes no wildcard, so that "w*" selects web and not whatever is waiting.
func (f statusFilter) has(word string) bool { return slices.Contains(f, word) }

// selects reports whether the patterns pick a unit, or one of its subordinates.
func (f statusFilter) selects(name string, unit params.UnitStatus) bool {
	for subordinate, shown := range unit.Subordinates {
		if f.selects(subordinate, shown) {
			return true
		}
	}
	application := applicationOf(name)
	return f.matches(application, name, unit.Machine, hostOf(unit.Machine)) ||
		f.has(unit.WorkloadStatus.Status) || f.has(unit.AgentStatus.Status) || unit.Leader && f.has(application+"/leader")
}

// apply keeps what the patterns select. An application or a machine brings its
// units, a unit its application and machine, and an application its relations.
// A machine brings its containers, and a container its host.
func (f statusFilter) apply(full *params.FullStatus) {
	if len(f) == 0 {
		return
	}
	hosts := make(map[string]bool)
	subordinates := make(map[string]bool)
	for _, shown := range full.Applications {
		maps.DeleteFunc(shown.Units, func(name string, unit params.UnitStatus) bool {
			keep := f.selects(name, unit)
			hosts[unit.Machine] = hosts[unit.Machine] || keep
			for subordinate := range unit.Subordinates {
				subordinates[applicationOf(subordinate)] = subordinates[applicationOf(subordinate)] || keep
			}
			return !keep
		})
	}
	maps.DeleteFunc(full.Applications, func(application string, shown params.ApplicationStatus) bool {
		return !f.matches(application) && len(shown.Units) == 0 && !subordinates[application]
	})
	for id, machine := range full.Machines {
		if hosts[id] || f.matches(id, hostOf(id)) || f.has(machine.AgentStatus.Status) {
			hosts[id], hosts[hostOf(id)] = true, true
		}
	}
	maps.DeleteFunc(full.Machines, func(id string, _ params.MachineStatus) bool { return !hosts[id] })
	full.Relations = slices.DeleteFunc(full.Relations, func(relation params.RelationStatus) bool {
		return !slices.ContainsFunc(relation.Endpoints, func(endpoint params.EndpointStatus) bool {
			_, shown := full.Applications[endpoint.ApplicationName]
			return shown
		})
	})
}
