package bundle

import (
	"strconv"
	"strings"

	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/yamlin"
	"github.com/grigri-dev/grigri/names"
)

const newMachine = "new"

// placement is an item of "to".
type placement struct {
	container string
	// target is a machine of the bundle, a unit, an application or "new".
	target string
	at     yamlin.Node
}

func (r *reader) placements(n yamlin.Node) []placement {
	items := []yamlin.Node{n}
	if n.IsList() || n.IsNull() {
		items = r.items(n)
	}
	var placements []placement
	for _, item := range items {
		p := placement{target: r.text(item), at: item}
		if container, target, ok := strings.Cut(p.target, ":"); ok {
			p.container, p.target = container, target
		} else if p.target == "lxd" {
			p.container, p.target = p.target, newMachine
		}
		valid := isNumber(p.target) || names.IsValidUnit(p.target) || names.IsValidApplication(p.target)
		if !valid || p.container != "" && p.container != "lxd" {
			r.fail(item.Errorf("%.60q is not a placement: want one such as 0, lxd:0, db/0, db or new", r.text(item)))
		}
		placements = append(placements, p)
	}
	return placements
}

// Spot is a machine or container that the bundle's units go on.
type Spot struct {
	// ID is the machine's in the model. It is empty until there is one.
	ID string
	// Host is set for a container, whose type is Container.
	Host        *Spot
	Container   string
	Base        charm.Base
	Constraints constraints.Value

	// key and declared are set for an entry of "machines".
	key      string
	declared *Machine
	// applications has an item for each unit here, and nested one for each in its containers.
	applications, nested []string
}

// isPlain reports whether the spot is any new machine, which the controller can choose.
func (s *Spot) isPlain() bool {
	return s.ID == "" && s.declared == nil && s.Host == nil && len(s.applications) == 1 && len(s.nested) == 0
}

// layout is where a bundle puts its units.
type layout struct {
	bundle   *Bundle
	machines map[string]*Spot
	units    map[string][]*Spot
	// placing has the units whose placement is being followed.
	placing map[string]bool
}

func (b *Bundle) layOut() (*layout, error) {
	l := &layout{bundle: b, machines: map[string]*Spot{}, units: map[string][]*Spot{}, placing: map[string]bool{}}
	for key, machine := range b.Machines {
		l.machines[key] = &Spot{key: key, declared: machine, Base: machine.Base, Constraints: machine.Constraints}
	}
	for name, a := range b.Applications {
		l.units[name] = make([]*Spot, a.NumUnits)
	}
	for _, name := range b.Names() {
		for i := range l.units[name] {
			if _, err := l.place(b.Applications[name], i); err != nil {
				return nil, err
			}
		}
	}
	for _, key := range sorted(l.machines) {
		if spot := l.machines[key]; len(spot.applications)+len(spot.nested) == 0 {
			return nil, spot.declared.at.Errorf(`no unit is placed on this machine; name it in a "to", or remove it`)
		}
	}
	return l, nil
}

func (l *layout) place(a *Application, i int) (*Spot, error) {
	if spot := l.units[a.Name][i]; spot != nil {
		return spot, nil
	}
	p := placement{target: newMachine}
	if len(a.to) > 0 {
		p = a.to[min(i, len(a.to)-1)]
	}
	unit := unitName(a.Name, i)
	if l.placing[unit] {
		return nil, p.at.Errorf("the placements go round in a circle, back to %s", unit)
	}
	l.placing[unit] = true
	spot, err := l.follow(a, i, p)
	if err != nil {
		return nil, err
	}
	if p.container != "" {
		if spot.Host != nil {
			spot = spot.Host
		}
		spot = &Spot{Host: spot, Container: p.container, Constraints: a.constraints()}
	}
	spot.applications = append(spot.applications, a.Name)
	if spot.Host != nil {
		spot.Host.nested = append(spot.Host.nested, a.Name)
	}
	l.units[a.Name][i] = spot
	return spot, nil
}

// follow finds the target of the placement of a's unit i.
func (l *layout) follow(a *Application, i int, p placement) (*Spot, error) {
	if p.target == newMachine {
		return &Spot{Constraints: a.constraints()}, nil
	}
	if isNumber(p.target) {
		if l.machines[p.target] == nil {
			return nil, p.at.Errorf(`machine %s is not under "machines"`, p.target)
		}
		return l.machines[p.target], nil
	}
	name, number, isUnit := strings.Cut(p.target, "/")
	other := l.bundle.Applications[name]
	if other == nil {
		return nil, p.at.Errorf("the bundle has no application %q", name)
	}
	// An application's name steps through its units, and then gives new machines.
	index := max(0, i-len(a.to))
	for _, earlier := range a.to[:min(i, len(a.to))] {
		if earlier.target == name {
			index++
		}
	}
	if isUnit {
		var err error
		if index, err = strconv.Atoi(number); err != nil || index >= other.NumUnits {
			return nil, p.at.Errorf("%s has %d unit(s) in the bundle, so there is no %s", name, other.NumUnits, p.target)
		}
	} else if index >= other.NumUnits {
		return &Spot{Constraints: a.constraints()}, nil
	}
	return l.place(other, index)
}

func (a *Application) constraints() constraints.Value {
	if a.Constraints == nil {
		return constraints.Value{}
	}
	return *a.Constraints
}

// unitName numbers units as a bundle does, from 0 whatever the model has had.
func unitName(application string, i int) string { return application + "/" + strconv.Itoa(i) }
