package why

import (
	"slices"
	"strconv"

	"github.com/grigri-dev/grigri/internal/state"
)

// question is the part of the findings that was asked about.
type question struct {
	everything bool
	// named is what the subjects name, and within adds their parts.
	named, within map[Entity]bool
	// reached adds all that those wait for.
	reached map[Entity]bool
	missing []string
}

func (q question) covers(c cause) bool {
	return q.everything || q.within[c.at] || q.reached[c.at] && !c.incidental
}

func (f *findings) modelEntity() Entity { return Entity{Kind: "model", ID: f.Model.Name} }

func (f *findings) choose(subjects []string) question {
	q := question{named: map[Entity]bool{}, within: map[Entity]bool{}, reached: map[Entity]bool{}}
	byName, parts := f.directory()
	for _, subject := range subjects {
		entities := byName[subject]
		if len(entities) == 0 && subject != "model" {
			q.missing = append(q.missing, subject)
		}
		for _, entity := range entities {
			q.named[entity] = true
		}
	}
	if q.everything = len(subjects) == 0 || slices.Contains(subjects, "model"); q.everything {
		q.named[f.modelEntity()] = true
		return q
	}
	q.within[controllerEntity()] = true
	for entity := range q.named {
		spread(q.within, entity, func(e Entity) []Entity { return parts[e] })
	}
	for entity := range q.within {
		spread(q.reached, entity, func(e Entity) []Entity { return f.node(e).waitsFor })
	}
	return q
}

// spread adds to a set an entity and all that next leads to from it.
func spread(set map[Entity]bool, entity Entity, next func(Entity) []Entity) {
	if !set[entity] {
		set[entity] = true
		for _, other := range next(entity) {
			spread(set, other, next)
		}
	}
}

// directory returns what each name can mean, and the parts of each entity.
func (f *findings) directory() (byName map[string][]Entity, parts map[Entity][]Entity) {
	byName, parts = map[string][]Entity{}, map[Entity][]Entity{}
	add := func(entity Entity, names []string, wholes ...Entity) {
		for _, name := range names {
			byName[name] = append(byName[name], entity)
		}
		for _, whole := range wholes {
			parts[whole] = append(parts[whole], entity)
		}
	}
	for _, application := range f.Applications {
		add(applicationEntity(application.Name), []string{application.Name})
	}
	for _, unit := range f.units {
		add(unitEntity(unit.Name), []string{unit.Name}, applicationEntity(unit.Application()), machineEntity(unit.MachineID), unitEntity(unit.Principal))
	}
	for _, machine := range f.Machines {
		add(machineEntity(machine.ID), []string{machine.ID}, machineEntity(machine.Host()))
	}
	for _, s := range f.Storage {
		add(storageEntity(s.ID), []string{s.ID}, unitEntity(s.Unit))
	}
	for _, relation := range f.Relations {
		var applications []Entity
		for _, endpoint := range relation.Endpoints {
			applications = append(applications, applicationEntity(endpoint.Application))
		}
		add(relationEntity(relation.Relation), relationNames(relation.Relation), applications...)
	}
	return byName, parts
}

// relationNames has the ends in either order, each with and without its endpoint.
func relationNames(relation state.Relation) []string {
	names := []string{"relation-" + strconv.Itoa(relation.ID)}
	if relation.IsPeer() {
		return append(names, relation.Key())
	}
	first, second := relation.Endpoints[0], relation.Endpoints[1]
	for _, a := range []string{first.String(), first.Application} {
		for _, b := range []string{second.String(), second.Application} {
			names = append(names, a+" "+b, b+" "+a)
		}
	}
	return names
}
