package waitfor

import (
	"slices"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/internal/status"
)

// Kind is what can be waited for.
type Kind string

// The kinds.
const (
	Model       Kind = "model"
	Application Kind = "application"
	Unit        Kind = "unit"
	Machine     Kind = "machine"
)

// valueType is what an expression gives. Those up to setting can be compared.
type valueType int

const (
	truth valueType = iota
	number
	text
	// setting is a value from config, whose type is not known beforehand.
	setting
	settings
	one
	list
)

type shape struct {
	is valueType
	// of is the kind of one entity, or of a list's.
	of Kind
	// values, if text has only a few, are those with spaces between.
	values string
}

func (s shape) String() string {
	return [...]string{
		truth: "true or false", number: "a number", text: "text", setting: "a setting", settings: "config",
		one: "the " + string(s.of), list: "a list of " + string(s.of) + "s",
	}[s.is]
}

const (
	lives     = "alive dying dead"
	workloads = "active blocked error maintenance terminated unknown waiting"
)

type field struct {
	shape
	get func(*Picture, entity) any
}

func textField[D any](values string, get func(*D) string) field {
	return field{shape{is: text, values: values}, func(_ *Picture, e entity) any { return get(e.delta.(*D)) }}
}

func truthField[D any](get func(*D) bool) field {
	return field{shape{is: truth}, func(_ *Picture, e entity) any { return get(e.delta.(*D)) }}
}

func listField(of Kind, get func(*Picture, entity) []entity) field {
	return field{shape{is: list, of: of}, func(p *Picture, e entity) any { return get(p, e) }}
}

func every(kind Kind) field {
	return listField(kind, func(p *Picture, _ entity) []entity { return p.all(kind) })
}

// Fields returns the names that a query about the kind may use.
func Fields(kind Kind) []string { return terminal.SortedKeys(fields(kind)) }

func fields(kind Kind) map[string]field {
	all := map[Kind]func() map[string]field{Model: modelFields, Application: applicationFields, Unit: unitFields, Machine: machineFields}[kind]()
	all["life"] = field{shape{is: text, values: lives}, func(_ *Picture, e entity) any { return string(e.life) }}
	return all
}

func modelFields() map[string]field {
	type d = params.ModelDelta
	return map[string]field{
		"name":          textField("", func(m *d) string { return m.Name }),
		"status":        textField("", func(m *d) string { return m.Status.Current }),
		"is-controller": truthField(func(m *d) bool { return m.IsController }),
		"config":        {shape{is: settings}, func(_ *Picture, e entity) any { return e.delta.(*d).Config }},
		"applications":  every(Application),
		"machines":      every(Machine),
		"units":         every(Unit),
	}
}

func applicationFields() map[string]field {
	type d = params.ApplicationDelta
	return map[string]field{
		"name":             textField("", func(a *d) string { return a.Name }),
		"charm-url":        textField("", func(a *d) string { return a.CharmURL }),
		"workload-version": textField("", func(a *d) string { return a.WorkloadVersion }),
		"exposed":          truthField(func(a *d) bool { return a.Exposed }),
		"subordinate":      truthField(func(a *d) bool { return a.Subordinate }),
		"min-units":        {shape{is: number}, func(_ *Picture, e entity) any { return float64(e.delta.(*d).MinUnits) }},
		"status":           {shape{is: text, values: workloads}, applicationStatus},
		"units":            listField(Unit, (*Picture).unitsOf),
		"machines":         listField(Machine, func(p *Picture, e entity) []entity { return p.hosts(p.unitsOf(e)...) }),
	}
}

// applicationStatus is the one that "grigri status" shows.
func applicationStatus(p *Picture, e entity) any {
	if own := e.delta.(*params.ApplicationDelta).Status.Current; own != "unset" {
		return own
	}
	var units []status.Info
	for _, unit := range p.unitsOf(e) {
		units = append(units, status.Info{Status: status.Value(unit.delta.(*params.UnitDelta).WorkloadStatus.Current)})
	}
	return string(status.Gravest(units).Status)
}

func unitFields() map[string]field {
	type d = params.UnitDelta
	workload := textField(workloads, func(u *d) string { return u.WorkloadStatus.Current })
	return map[string]field{
		"name":             textField("", func(u *d) string { return u.Name }),
		"application":      textField("", func(u *d) string { return u.Application }),
		"base":             textField("", func(u *d) string { return u.Base }),
		"charm-url":        textField("", func(u *d) string { return u.CharmURL }),
		"public-address":   textField("", func(u *d) string { return u.PublicAddress }),
		"private-address":  textField("", func(u *d) string { return u.PrivateAddress }),
		"machine-id":       textField("", func(u *d) string { return u.MachineID }),
		"principal":        textField("", func(u *d) string { return u.Principal }),
		"subordinate":      truthField(func(u *d) bool { return u.Subordinate }),
		"status":           workload,
		"workload-status":  workload,
		"workload-message": textField("", func(u *d) string { return u.WorkloadStatus.Message }),
		"agent-status":     textField("", func(u *d) string { return u.AgentStatus.Current }),
		"agent-message":    textField("", func(u *d) string { return u.AgentStatus.Message }),
		"machines":         listField(Machine, func(p *Picture, e entity) []entity { return p.hosts(e) }),
	}
}

func machineFields() map[string]field {
	type d = params.MachineDelta
	agent := textField("", func(m *d) string { return m.AgentStatus.Current })
	return map[string]field{
		"id":              textField("", func(m *d) string { return m.ID }),
		"base":            textField("", func(m *d) string { return m.Base }),
		"container-type":  textField("", func(m *d) string { return m.ContainerType }),
		"hostname":        textField("", func(m *d) string { return m.Hostname }),
		"instance-id":     textField("", func(m *d) string { return m.InstanceID }),
		"instance-status": textField("", func(m *d) string { return m.InstanceStatus.Current }),
		"status":          agent,
		"agent-status":    agent,
		"units": listField(Unit, func(p *Picture, e entity) []entity {
			return slices.DeleteFunc(p.all(Unit), func(u entity) bool { return u.delta.(*params.UnitDelta).MachineID != e.name })
		}),
	}
}
