package why

import (
	"strconv"
	"strings"
	"time"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/state"
)

// patience is how long routine work may take before it counts as stuck.
const patience = 5 * time.Minute

// cause is a root cause at one entity.
type cause struct {
	// kind is such as "failed-hook". Scripts match it.
	kind string
	// state completes a sentence that begins with the entity's name.
	state string
	params.CauseDetails
	remedies []remedy
	// transient says that it is expected to pass unaided.
	transient bool
	// incidental says that it holds up nothing that waits for the entity.
	incidental bool

	at Entity
}

func (c cause) rank() int {
	switch {
	case c.transient:
		return 2
	case c.incidental:
		return 1
	}
	return 0
}

// remedy is a way out.
type remedy struct {
	advice, command string
	// forEach has the command followed by the entity's id, and by those of all that are alike.
	forEach bool
}

// run is a remedy with a whole command.
func run(advice, command string) remedy { return remedy{advice: advice, command: command} }

// runOnEach is a remedy whose command takes any number of ids.
func runOnEach(advice, command string) remedy {
	return remedy{advice: advice, command: command, forEach: true}
}

// node is what the rules have found about one entity.
type node struct {
	// state and since are those of the first rule that found it unsettled.
	state    string
	since    time.Time
	leaving  bool
	hasCause bool
	waitsFor []Entity
	// waiters has those that wait for it, each with its own state.
	waiters []params.CauseLink
}

// findings is a snapshot, indexed, with what the rules have made of it so far.
type findings struct {
	Snapshot
	units        []state.UnitOverview
	unit         map[string]state.UnitOverview
	machine      map[string]state.MachineOverview
	application  map[string]state.ApplicationOverview
	keepsStorage map[string]bool

	nodes map[Entity]*node
	// troubled lists the unsettled entities in the order that they were found.
	troubled []Entity
	causes   []cause
}

func newFindings(snapshot Snapshot) *findings {
	f := &findings{
		Snapshot:     snapshot,
		unit:         map[string]state.UnitOverview{},
		machine:      map[string]state.MachineOverview{},
		application:  map[string]state.ApplicationOverview{},
		keepsStorage: map[string]bool{},
		nodes:        map[Entity]*node{},
	}
	for _, application := range f.Applications {
		f.application[application.Name] = application
		f.units = append(f.units, application.Units...)
	}
	for _, unit := range f.units {
		f.unit[unit.Name] = unit
	}
	for _, machine := range f.Machines {
		f.machine[machine.ID] = machine
	}
	for _, s := range f.Storage {
		if s.Life == life.Alive && s.Used && !s.IsVolume() {
			host, _, _ := strings.Cut(s.Machine, "/")
			f.keepsStorage[s.Machine], f.keepsStorage[host] = true, true
		}
	}
	return f
}

func (f *findings) node(entity Entity) *node {
	if f.nodes[entity] == nil {
		f.nodes[entity] = &node{}
	}
	return f.nodes[entity]
}

// root notes a root cause.
func (f *findings) root(entity Entity, c cause) {
	c.at = entity
	f.causes = append(f.causes, c)
	if !c.incidental {
		f.node(entity).hasCause = true
	}
}

// waits notes that an entity is unsettled, and that any of the others may be the
// reason. Those that are settled do no harm. The time may be zero.
func (f *findings) waits(entity Entity, state string, since time.Time, others ...Entity) {
	n := f.node(entity)
	if n.state == "" {
		n.state, n.since = state, since
		f.troubled = append(f.troubled, entity)
	}
	n.waitsFor = append(n.waitsFor, others...)
	for _, other := range others {
		awaited := f.node(other)
		awaited.waiters = append(awaited.waiters, params.CauseLink{CauseEntity: entity, State: state})
	}
}

// explainTheRest makes a cause of each unsettled entity that leads to none.
func (f *findings) explainTheRest() {
	explained := map[Entity]bool{}
	var visit func(Entity) bool
	visit = func(entity Entity) bool {
		if answer, visited := explained[entity]; visited {
			return answer
		}
		explained[entity] = false
		n := f.node(entity)
		found := n.hasCause
		for _, other := range n.waitsFor {
			found = visit(other) || found
		}
		if !found && n.state != "" {
			f.root(entity, f.inProgress(entity, n))
			found = true
		}
		explained[entity] = found
		return found
	}
	for _, entity := range f.troubled {
		visit(entity)
	}
}

func (f *findings) inProgress(entity Entity, n *node) cause {
	c := cause{kind: "in-progress", state: n.state, transient: !f.overdue(n.since)}
	c.Since = n.since
	if c.transient {
		return c
	}
	target := "model"
	if unit, isUnit := f.unit[entity.ID]; entity.Kind == "unit" && isUnit && f.present(entity) {
		target = unit.Name
	} else if entity.Kind == "unit" && unit.MachineID != "" {
		target = unit.MachineID
	} else if entity.Kind == "machine" && f.present(entity) {
		target = entity.ID
	}
	c.remedies = []remedy{run("To see what the workers are doing", "grigri engine "+target)}
	return c
}

func (f *findings) overdue(since time.Time) bool {
	return !since.IsZero() && f.Now.Sub(since) >= patience
}

// present reports whether a machine's or a unit's agent is connected.
func (f *findings) present(entity Entity) bool {
	_, absent := f.Absent[entity]
	return !absent
}

// working returns the units whose agents can vouch for their status.
func (f *findings) working() []state.UnitOverview {
	var units []state.UnitOverview
	for _, unit := range f.units {
		if unit.Life != life.Dead && f.present(unitEntity(unit.Name)) {
			units = append(units, unit)
		}
	}
	return units
}

// leaving reports whether a unit is being removed, alone or with what holds it.
func (f *findings) leaving(unit state.UnitOverview) bool {
	return unit.Life != life.Alive || f.application[unit.Application()].Life != life.Alive || f.Model.Life != life.Alive
}

// giveUp is the remedy of last resort for a machine or a unit whose agent cannot help.
func (f *findings) giveUp(entity Entity, advice string) []remedy {
	const flags = " --force --no-wait"
	if entity.Kind == "unit" {
		if unit := f.unit[entity.ID]; unit.Principal != "" && !f.leaving(unit) {
			return []remedy{run(advice+", with its principal", "grigri remove-unit"+flags+" "+unit.Principal)}
		}
		return []remedy{runOnEach(advice, "grigri remove-unit"+flags)}
	}
	switch machine := f.machine[entity.ID]; {
	case entity.Kind != "machine" || machine.IsController || machine.Life == life.Dead:
		return nil
	case f.keepsStorage[machine.ID]:
		return []remedy{runOnEach(advice+", with any units and the data on it", "grigri remove-machine"+flags+" --destroy-storage")}
	}
	return []remedy{runOnEach(advice+", with any units on it", "grigri remove-machine"+flags)}
}

// parseTime and parseCount read a status's data. What is absent or garbled is zero.
func parseTime(text string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, text)
	return parsed
}

func parseCount(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}
