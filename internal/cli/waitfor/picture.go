package waitfor

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

type entity struct {
	kind Kind
	// name is empty for the model.
	name  string
	life  life.Value
	delta any
}

func (e entity) String() string { return strings.TrimSpace(string(e.kind) + " " + e.name) }

// Picture is a model as its deltas have described it. The zero value is empty.
type Picture struct {
	entities map[Kind]map[string]entity
}

// Apply takes in what a watcher's Next returned.
func (p *Picture) Apply(deltas []params.Delta) {
	if p.entities == nil {
		p.entities = map[Kind]map[string]entity{Model: {}, Application: {}, Unit: {}, Machine: {}}
	}
	for _, delta := range deltas {
		var e entity
		switch d := delta.Entity.(type) {
		case *params.ModelDelta:
			e = entity{Model, "", d.Life, d}
		case *params.ApplicationDelta:
			e = entity{Application, d.Name, d.Life, d}
		case *params.UnitDelta:
			e = entity{Unit, d.Name, d.Life, d}
		case *params.MachineDelta:
			e = entity{Machine, d.ID, d.Life, d}
		default:
			continue
		}
		if delta.Removed {
			delete(p.entities[e.kind], e.name)
		} else {
			p.entities[e.kind][e.name] = e
		}
	}
}

func (p *Picture) all(kind Kind) []entity {
	return slices.SortedFunc(maps.Values(p.entities[kind]), func(a, b entity) int { return strings.Compare(a.name, b.name) })
}

func (p *Picture) unitsOf(application entity) []entity {
	var units []entity
	for name, unit := range p.entities[Unit] {
		if owner, _, _ := strings.Cut(name, "/"); owner == application.name {
			units = append(units, unit)
		}
	}
	slices.SortFunc(units, func(a, b entity) int { return strings.Compare(a.name, b.name) })
	return units
}

func (p *Picture) hosts(units ...entity) []entity {
	var machines []entity
	listed := map[string]bool{}
	for _, unit := range units {
		id := unit.delta.(*params.UnitDelta).MachineID
		if machine, ok := p.entities[Machine][id]; ok && !listed[id] {
			listed[id], machines = true, append(machines, machine)
		}
	}
	return machines
}

// Outcome is a query's answer at one moment.
type Outcome struct {
	Met, Exists bool
	// Properties are the subject's fields that the query read. A list is given by its length.
	Properties map[string]any
	// Others are those of other entities, by "units" and the like, and then by name.
	Others map[string]map[string]map[string]any
	// Printed is what the query passed to print.
	Printed []string
}

// Summary is what the query read, for printing as YAML.
func (o Outcome) Summary() map[string]any {
	summary := map[string]any{"properties": o.Properties}
	for kind, entities := range o.Others {
		summary[kind] = entities
	}
	return summary
}

// String gives the properties on one line.
func (o Outcome) String() string {
	if !o.Exists {
		return "it does not exist"
	}
	var parts []string
	for _, name := range terminal.SortedKeys(o.Properties) {
		parts = append(parts, fmt.Sprintf("%s=%v", name, o.Properties[name]))
	}
	return strings.Join(parts, ", ")
}

type evaluation struct {
	Outcome
	model     *Picture
	subject   entity
	variables [maxLoops]entity
}

func (e *evaluation) note(owner entity, field string, value any) {
	switch whole := value.(type) {
	case map[string]any:
		return
	case []entity:
		value = len(whole)
	}
	if owner.kind == e.subject.kind && owner.name == e.subject.name {
		e.Properties[field] = value
		return
	}
	kind := string(owner.kind) + "s"
	if e.Others[kind] == nil {
		e.Others[kind] = map[string]map[string]any{}
	}
	if e.Others[kind][owner.name] == nil {
		e.Others[kind][owner.name] = map[string]any{}
	}
	e.Others[kind][owner.name][field] = value
}

// Check puts the query to the named entity. A model's name is ignored.
//
// One that does not exist counts as dead, and has no other field: it meets only
// a query that can be answered from its life alone.
func (q *Query) Check(model *Picture, name string) Outcome {
	if q.kind == Model {
		name = ""
	}
	subject, exists := model.entities[q.kind][name]
	if !exists {
		blank := map[Kind]any{Model: &params.ModelDelta{}, Application: &params.ApplicationDelta{}, Unit: &params.UnitDelta{}, Machine: &params.MachineDelta{}}
		subject = entity{q.kind, name, life.Dead, blank[q.kind]}
	}
	e := &evaluation{model: model, subject: subject}
	e.Outcome = Outcome{Exists: exists, Properties: map[string]any{}, Others: map[string]map[string]map[string]any{}}
	if e.Met = q.goal.holds(e); !exists {
		dead := map[string]any{"life": string(life.Dead)}
		return Outcome{Met: e.Met && len(e.Properties) == 1 && e.Properties["life"] != nil, Properties: dead}
	}
	return e.Outcome
}
