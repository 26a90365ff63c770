package state

import (
	"cmp"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/store"
)

// unrelatedSubordinates is the cleanup that ends the units of a subordinate
// application which no relation ties to their principals any more.
const unrelatedSubordinates = "unrelated-subordinates"

// subordinateRoom is the share of a cleanup's transaction that a subordinate takes along with its principal.
const subordinateRoom = 8

// subordinates indexes the names of a principal's subordinates by application.
func (k modelKeys) subordinates(principal string) string {
	return k.root() + "subordinates/" + principal + "/"
}

// Subordinates names the units that a principal has beside it, Dead ones included.
func (v ModelView) Subordinates(principal string) []string {
	if !store.Any(v.r, v.keys.subordinates(principal)) {
		return nil
	}
	return records[string](v.r, v.keys.subordinates(principal))
}

// Scope is the narrower of the endpoints' scopes.
func (r Relation) Scope() charm.Scope {
	if slices.ContainsFunc(r.Endpoints, func(e Endpoint) bool { return e.Scope == charm.ScopeContainer }) {
		return charm.ScopeContainer
	}
	return charm.ScopeGlobal
}

func (v ModelView) isSubordinate(application string) bool {
	return lookup[Application](v.r, v.keys.application(application)).Subordinate
}

// attachment returns the applications of a relation that gives each unit of a
// principal application a subordinate, and reports whether it is one.
func (v ModelView) attachment(relation Relation) (principal, subordinate string, ok bool) {
	if relation.IsPeer() || relation.Scope() != charm.ScopeContainer {
		return "", "", false
	}
	principal, subordinate = relation.Endpoints[0].Application, relation.Endpoints[1].Application
	if v.isSubordinate(principal) {
		principal, subordinate = subordinate, principal
	}
	return principal, subordinate, !v.isSubordinate(principal)
}

// takesPart reports whether a relation is one of the unit's. That which attaches
// its application to another principal application is not.
func (v ModelView) takesPart(relation Relation, unit Unit) bool {
	if _, _, involved := relation.Ends(unit.Application()); !involved || unit.Principal == "" {
		return involved
	}
	principal, _, attaches := v.attachment(relation)
	return !attaches || principal == applicationOf(unit.Principal)
}

// unitRelations returns the relations that a unit takes part in, in order of id.
func (v ModelView) unitRelations(unit Unit) []Relation {
	return slices.DeleteFunc(v.applicationRelations(unit.Application()), func(r Relation) bool { return !v.takesPart(r, unit) })
}

// companion names the unit of an application that is, or shares, a unit's
// principal: all that the unit sees of it in container scope. It may be empty.
func (v ModelView) companion(unit Unit, application string) string {
	principal := cmp.Or(unit.Principal, unit.Name)
	if applicationOf(principal) == application {
		return principal
	}
	return lookup[string](v.r, v.keys.subordinates(principal)+application)
}

// counterparts returns the units at the far end of a relation that a unit can see.
func (v ModelView) counterparts(relation Relation, unit Unit) []Unit {
	_, other, _ := relation.Ends(unit.Application())
	if relation.Scope() != charm.ScopeContainer {
		return v.Units(other.Application)
	}
	if companion, err := v.Unit(v.companion(unit, other.Application)); err == nil {
		return []Unit{companion}
	}
	return nil
}

// visibleMembers returns the members at the far end of a relation that a unit can see.
func (v ModelView) visibleMembers(relation Relation, unit Unit) []store.Entry[member] {
	_, other, _ := relation.Ends(unit.Application())
	members := v.keys.members(relation.ID)
	if relation.Scope() != charm.ScopeContainer {
		return store.List[member](v.r, members+other.Application+"/")
	}
	key := members + v.companion(unit, other.Application)
	if record, ok := store.Get[member](v.r, key); ok {
		return []store.Entry[member]{{Key: key, Value: record}}
	}
	return nil
}

// inScope is false for a unit that container scope hides from the reader. One
// that has been removed is not hidden, since its departure may yet be announced.
func (v ModelView) inScope(relation Relation, reader Unit, owner string) bool {
	return relation.Scope() != charm.ScopeContainer || !store.Has(v.r, v.keys.unit(owner)) ||
		v.companion(reader, applicationOf(owner)) == owner
}

// checkScope says why a relation in container scope cannot be made.
func (v ModelView) checkScope(wanted Relation) error {
	principal, subordinate, attaches := v.attachment(wanted)
	switch {
	case !attaches:
		return nil
	case !v.isSubordinate(subordinate):
		return refuse(errors.NotSupported, "%q has container scope, which needs a subordinate application", wanted.Key())
	}
	return v.checkAttachable(lookup[Application](v.r, v.keys.application(subordinate)), principal)
}

// attachSubordinates gives a principal the subordinates that its relations call
// for. One that is still being removed is replaced once it has gone.
func (t modelTxn) attachSubordinates(principal Unit) {
	if principal.Principal != "" || t.effectiveLife(principal) != life.Alive {
		return
	}
	for _, relation := range t.applicationRelations(principal.Application()) {
		_, application, attaches := t.attachment(relation)
		if !attaches || relation.Life != life.Alive || !t.isMember(relation.ID, principal.Name) || t.companion(principal, application) != "" {
			continue
		}
		machine := lookup[Machine](t.r, t.keys.machine(principal.MachineID))
		if machine.Life != life.Alive {
			return
		}
		number := t.reserve("unit/"+application, 1)
		name := unitName(application, number)
		t.createUnits(application, number, number+1)
		t.assign(name, machine)
		unit := lookup[Unit](t.r, t.keys.unit(name))
		unit.Principal = principal.Name
		t.tx.Put(t.keys.unit(name), unit)
		t.tx.Put(t.keys.subordinates(principal.Name)+application, name)
	}
}

// detachSubordinate forgets a unit that has been removed, if it was a subordinate.
func (t modelTxn) detachSubordinate(unit Unit) {
	if unit.Principal != "" {
		t.tx.Delete(t.keys.subordinates(unit.Principal) + unit.Application())
		t.attachSubordinates(lookup[Unit](t.r, t.keys.unit(unit.Principal)))
	}
}

func (t modelTxn) eachSubordinate(principal string, fn func(Unit)) {
	for _, name := range t.Subordinates(principal) {
		fn(lookup[Unit](t.r, t.keys.unit(name)))
	}
}

// releaseSubordinates has the cleaner look at the subordinates of a relation that is ending.
func (t modelTxn) releaseSubordinates(relation Relation) {
	if _, application, attaches := t.attachment(relation); attaches && store.Any(t.r, t.keys.units(application)) {
		t.schedule(unrelatedSubordinates, application, 0)
	}
}

// attachedTo names the applications at the far end of an application's live attachments.
func (v ModelView) attachedTo(application string) []string {
	var others []string
	for _, relation := range v.applicationRelations(application) {
		if _, _, attaches := v.attachment(relation); attaches && relation.Life == life.Alive {
			_, other, _ := relation.Ends(application)
			others = append(others, other.Application)
		}
	}
	slices.Sort(others)
	return slices.Compact(others)
}

// unrelatedUnits returns a subordinate application's live units that have lost their reason to be.
func (v ModelView) unrelatedUnits(application string) []Unit {
	principals := v.attachedTo(application)
	return slices.DeleteFunc(aliveUnits(v.Units(application)), func(unit Unit) bool {
		return slices.Contains(principals, applicationOf(unit.Principal))
	})
}

func (v ModelView) checkNoSubordinates(principal string) error {
	if units := v.Subordinates(principal); len(units) > 0 {
		return refuse(ErrTooEarly, "unit has subordinates: it waits for %s", enumerate("unit", units))
	}
	return nil
}

func errSubordinateUnits(application string) error {
	return refuse(errors.NotValid, "it is a subordinate, and has a unit beside each unit of its principals\n"+
		"Give it a principal with \"grigri integrate %s APPLICATION\".", application)
}

// checkRemovable lets a subordinate be named in a removal only to hurry one that has begun.
func (v ModelView) checkRemovable(unit Unit) error {
	if unit.Principal == "" || v.effectiveLife(unit) != life.Alive {
		return nil
	}
	return refuse(errors.NotValid, "it is a subordinate of %s\nRemove that unit, or the relation with \"grigri remove-relation %s %s\".",
		unit.Principal, unit.Application(), applicationOf(unit.Principal))
}
