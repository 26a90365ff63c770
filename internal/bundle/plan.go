package bundle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/grigri-dev/grigri/internal/charm"
)

// Kind is what a Step does.
type Kind int

// The kinds of Step.
const (
	Deploy Kind = iota
	Refresh
	Configure
	Constrain
	Bind
	Expose
	Unexpose
	Annotate
	AddRelation
	AddMachine
	AddUnits
)

// Step is one change to a model.
type Step struct {
	Kind Kind
	// Summary is the step in words.
	Summary     string
	Application *Application
	Base        charm.Base
	// Settings has a nil value for an option to reset, and may have "trust".
	Settings charm.Settings
	// Resources has those of the application's that the model lacks.
	Resources   map[string]string
	Annotations map[string]string
	Ends        [2]string
	// Spot is the machine to add, to annotate or to put one unit on. Whoever adds it sets its ID.
	Spot  *Spot
	Count int
}

type planner struct {
	bundle *Bundle
	model  Model
	charms map[string]Charm
	bases  map[string]charm.Base
	// labels describes the spots that a step adds.
	labels map[*Spot]string
	steps  []Step
}

// Plan returns the steps that give the model what the bundle has and it lacks.
// None removes anything. charms has the charm for each of the bundle's applications.
func (b *Bundle) Plan(model Model, charms map[string]Charm, machines MachineMap) ([]Step, error) {
	l, err := b.layOut()
	if err == nil {
		err = l.match(model, machines)
	}
	if err != nil {
		return nil, err
	}
	p := &planner{bundle: b, model: model, charms: charms, bases: map[string]charm.Base{}, labels: map[*Spot]string{}}
	for _, name := range b.Names() {
		if err := p.planApplication(b.Applications[name], l.units[name]); err != nil {
			return nil, err
		}
	}
	// Units come last, so that each starts with its config and its relations.
	if err := p.planRelations(); err != nil {
		return nil, err
	}
	for _, name := range b.Names() {
		if err := p.planUnits(b.Applications[name], l.units[name]); err != nil {
			return nil, err
		}
	}
	for _, key := range sorted(l.machines) {
		spot := l.machines[key]
		if changed := changedText(spot.declared.Annotations, model.Machines[spot.ID].Annotations); len(changed) > 0 && p.label(spot) != "" {
			p.add(Step{Kind: Annotate, Spot: spot, Annotations: changed}, "set annotations for %s", p.label(spot))
		}
	}
	return p.steps, nil
}

func (p *planner) add(step Step, format string, args ...any) {
	step.Summary = fmt.Sprintf(format, args...)
	p.steps = append(p.steps, step)
}

func (p *planner) planApplication(a *Application, spots []*Spot) error {
	ch := p.charms[a.Name]
	existing, exists := p.model.Applications[a.Name]
	settings, err := a.settings(ch.Config)
	switch {
	case err != nil:
		return err
	case ch.Meta.Subordinate && a.NumUnits > 0:
		return a.Errorf(`a subordinate gets its units from its relations; remove "num_units" and "to"`)
	case existing.Dying:
		return a.Errorf("%s is being removed from the model; try again once it has gone", a.Name)
	}
	maps.DeleteFunc(settings, func(name string, value json.RawMessage) bool { return bytes.Equal(value, existing.Config[name]) })
	if a.Trust != nil && *a.Trust != existing.Trust {
		settings["trust"] = strconv.AppendBool(nil, *a.Trust)
	}
	resources, err := a.changedResources(ch, existing.Resources)
	if err != nil {
		return err
	}
	if exists {
		err = p.planUpdate(a, existing, settings, resources)
	} else {
		base := p.chooseBase(a, spots)
		p.bases[a.Name] = base
		p.add(Step{Kind: Deploy, Application: a, Base: base, Settings: settings, Resources: resources},
			"deploy application %s from %s on %s", a.Name, ch.origin(), base)
	}
	if changed := changedText(a.Annotations, existing.Annotations); len(changed) > 0 {
		p.add(Step{Kind: Annotate, Application: a, Annotations: changed}, "set annotations for %s", a.Name)
	}
	return cmp.Or(err, p.planNetwork(a, existing))
}

func (p *planner) planUpdate(a *Application, existing ModelApplication, settings charm.Settings, resources map[string]string) error {
	ch, current := p.charms[a.Name], p.model.Charms[existing.Charm]
	switch {
	case ch.Meta.Name != current.Meta.Name:
		return a.Errorf("the model's %s runs the charm %s, not %s; choose another name, or remove it first", a.Name, current.Meta.Name, ch.Meta.Name)
	case a.Base != charm.Base{} && a.Base.String() != existing.Base:
		return a.Errorf("the model's %s is on %s, and cannot move to %s", a.Name, existing.Base, a.Base)
	case ch.SHA256 != current.SHA256 || ch.Channel != existing.Channel:
		p.add(Step{Kind: Refresh, Application: a, Settings: settings, Resources: resources}, "refresh %s to %s", a.Name, ch.origin())
	case len(resources) > 0:
		p.add(Step{Kind: Refresh, Application: a, Settings: settings, Resources: resources},
			"refresh %s with resources: %s", a.Name, strings.Join(sorted(resources), ", "))
	case len(settings) > 0:
		p.add(Step{Kind: Configure, Application: a, Settings: settings}, "set application options for %s: %s", a.Name, strings.Join(sorted(settings), ", "))
	}
	if a.Constraints != nil && a.Constraints.String() != existing.Constraints.String() {
		p.add(Step{Kind: Constrain, Application: a}, "set constraints for %s to %q", a.Name, a.Constraints)
	}
	return nil
}

func (c Charm) origin() string {
	if strings.HasPrefix(c.URL, charm.SchemaCharmhub+":") {
		return fmt.Sprintf("charm-hub charm %s, revision %d in channel %s", c.Meta.Name, c.Revision, c.Channel)
	}
	return "local charm " + c.Meta.Name
}

// changedText returns the wanted values that differ. An empty one stands for none.
func changedText(wanted, current map[string]string) map[string]string {
	changed := maps.Clone(wanted)
	maps.DeleteFunc(changed, func(key, value string) bool { return current[key] == value })
	return changed
}

func parseBase(text string) charm.Base {
	base, _ := charm.ParseBase(text)
	return base
}

func (p *planner) baseOf(application string) charm.Base {
	return cmp.Or(p.bases[application], parseBase(p.model.Applications[application].Base))
}

// spotBase is zero while nothing has settled it.
func (p *planner) spotBase(s *Spot) charm.Base {
	return cmp.Or(parseBase(p.model.Machines[s.ID].Base), s.Base)
}

// chooseBase takes the base asked for, else the first that the charm runs on
// among its machines', the bundle's, the model's and its own.
func (p *planner) chooseBase(a *Application, spots []*Spot) charm.Base {
	ch := p.charms[a.Name]
	if base := cmp.Or(a.Base, ch.Base); base != (charm.Base{}) {
		return base
	}
	var candidates []charm.Base
	for _, spot := range spots {
		candidates = append(candidates, p.spotBase(spot))
	}
	supported := ch.Bases()
	for _, base := range slices.Concat(candidates, []charm.Base{a.FallbackBase, parseBase(p.model.DefaultBase)}, supported) {
		if base != (charm.Base{}) && (len(supported) == 0 || slices.Contains(supported, base)) {
			return base
		}
	}
	return charm.Base{Name: "ubuntu", Channel: "24.04"}
}

// planUnits adds the units that are missing, on the spots that no unit has yet.
func (p *planner) planUnits(a *Application, spots []*Spot) error {
	existing := p.model.Applications[a.Name].Units
	present := map[string]int{}
	for _, id := range existing {
		present[id]++
	}
	var open []*Spot
	for _, spot := range spots {
		if spot.ID != "" && present[spot.ID] > 0 {
			present[spot.ID]--
		} else {
			open = append(open, spot)
		}
	}
	// Units that are elsewhere, or wait for a machine, count for the plain spots first.
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(open, func(a, b *Spot) int { return rank[a.isPlain()] - rank[b.isPlain()] })
	plain, base, ch := 0, p.baseOf(a.Name), p.charms[a.Name]
	for _, spot := range open[:max(0, len(spots)-len(existing))] {
		if spot.isPlain() {
			plain++
			continue
		}
		p.planMachine(spot, base)
		// The controller judges a machine that exists.
		if spot.ID == "" && spot.Base != base && len(ch.Bases()) > 0 {
			return a.Errorf("%s is for %s, but is placed on a machine with %s", a.Name, base, spot.Base)
		}
		p.add(Step{Kind: AddUnits, Application: a, Spot: spot, Count: 1}, "add a unit of %s to %s", a.Name, p.label(spot))
	}
	if plain > 0 {
		p.add(Step{Kind: AddUnits, Application: a, Count: plain}, "add %d unit(s) of %s, each on a new machine", plain, a.Name)
	}
	return nil
}

// planMachine adds the spot's machine, and its host, unless they exist or are planned.
func (p *planner) planMachine(s *Spot, base charm.Base) {
	if p.label(s) != "" {
		return
	}
	if len(s.applications) > 0 {
		base = p.baseOf(s.applications[0])
	} else if s.declared != nil {
		base = cmp.Or(s.declared.fallbackBase, base)
	}
	s.Base = cmp.Or(s.Base, base)
	switch {
	case s.Host != nil:
		p.planMachine(s.Host, base)
		p.labels[s] = fmt.Sprintf("new %s container on %s", s.Container, p.label(s.Host))
	case s.declared != nil:
		p.labels[s] = "new machine (" + s.key + " in the bundle)"
	default:
		p.labels[s] = "new machine (for " + strings.Join(slices.Concat(s.applications, s.nested), ", ") + ")"
	}
	p.add(Step{Kind: AddMachine, Spot: s}, "add %s", p.labels[s])
}

// label is empty for a spot that neither exists nor is planned.
func (p *planner) label(s *Spot) string {
	if s.ID != "" {
		return "machine " + s.ID
	}
	return p.labels[s]
}
