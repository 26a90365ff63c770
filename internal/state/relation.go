package state

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/store"
)

// Endpoint is one end of a relation.
type Endpoint struct {
	Application string `json:"application"`
	charm.Relation
}

// String is such as "web:db".
func (e Endpoint) String() string { return e.Application + ":" + e.Name }

// answersTo reports whether spec, "web" or "web:db", can mean this endpoint.
func (e Endpoint) answersTo(spec string) bool { return spec == e.Application || spec == e.String() }

// Relation joins two applications, or the units of one as peers.
type Relation struct {
	ID      int        `json:"id"`
	Life    life.Value `json:"life"`
	Created time.Time  `json:"created,omitzero"`
	// Endpoints is a peer endpoint alone, or the requirer and then the provider.
	Endpoints []Endpoint `json:"endpoints"`
}

// Key is such as "web:db mysql:server".
func (r Relation) Key() string {
	ends := make([]string, len(r.Endpoints))
	for i, endpoint := range r.Endpoints {
		ends[i] = endpoint.String()
	}
	return strings.Join(ends, " ")
}

// IsPeer reports whether the relation is among the units of one application.
func (r Relation) IsPeer() bool { return len(r.Endpoints) == 1 }

// Ends returns an application's own end of the relation and the other one,
// which for peers is the same. It reports whether the application is in it.
func (r Relation) Ends(application string) (own, other Endpoint, ok bool) {
	for i, endpoint := range r.Endpoints {
		if endpoint.Application == application {
			return endpoint, r.Endpoints[len(r.Endpoints)-1-i], true
		}
	}
	return Endpoint{}, Endpoint{}, false
}

// Relation returns the relation with the given id.
func (v ModelView) Relation(id int) (Relation, error) {
	relation, ok := store.Get[Relation](v.r, v.keys.relation(id))
	if !ok {
		return Relation{}, errNoRelation(id)
	}
	return relation, nil
}

// errNoRelation ends with the words that charm libraries look for.
func errNoRelation(id int) error { return refuse(errors.NotFound, "id %d: relation not found", id) }

// Relations returns the model's relations in order of id.
func (v ModelView) Relations() []Relation {
	relations := records[Relation](v.r, v.keys.relations())
	slices.SortFunc(relations, func(a, b Relation) int { return cmp.Compare(a.ID, b.ID) })
	return relations
}

// applicationRelations returns an application's relations in order of id.
func (v ModelView) applicationRelations(application string) []Relation {
	var relations []Relation
	for _, id := range v.relationIDs(application) {
		relations = append(relations, lookup[Relation](v.r, v.keys.relation(id)))
	}
	return relations
}

func (v ModelView) relationIDs(application string) []int {
	ids := records[int](v.r, v.keys.related(application))
	slices.Sort(ids)
	return ids
}

// FindRelation returns the one relation between a and b, each "web" or "web:db".
func (v ModelView) FindRelation(a, b string) (Relation, error) {
	var found []Relation
	for _, spec := range []string{a, b} {
		if _, err := v.endpoints(spec); err != nil {
			return Relation{}, err
		}
	}
	application, _, _ := strings.Cut(a, ":")
	for _, relation := range v.applicationRelations(application) {
		if own, other, _ := relation.Ends(application); own.answersTo(a) && other.answersTo(b) {
			found = append(found, relation)
		}
	}
	if len(found) == 0 {
		return Relation{}, notFound("relation", a+" "+b)
	}
	return onlyRelation(found)
}

func onlyRelation(candidates []Relation) (Relation, error) {
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	keys := make([]string, len(candidates))
	for i, candidate := range candidates {
		keys[i] = strconv.Quote(candidate.Key())
	}
	return Relation{}, refuse(errors.NotValid, "ambiguous relation: it could be %s\nName the endpoints, as in %s.",
		strings.Join(keys, " or "), keys[0])
}

// endpoints returns those that spec, "web" or "web:db", can mean.
func (v ModelView) endpoints(spec string) ([]Endpoint, error) {
	name, endpointName, _ := strings.Cut(spec, ":")
	application, err := v.Application(name)
	if err != nil {
		return nil, err
	}
	ch, err := v.Charm(application.CharmURL)
	if err != nil {
		return nil, err
	}
	var matching []Endpoint
	var all []string
	for _, declared := range ch.Meta.Endpoints() {
		all = append(all, declared.Name)
		if endpoint := (Endpoint{Application: name, Relation: declared}); endpoint.answersTo(spec) {
			matching = append(matching, endpoint)
		}
	}
	if len(matching) == 0 {
		return nil, refuse(errors.NotFound, "application %q has no endpoint %q\nIts endpoints are %s.", name, endpointName, strings.Join(all, ", "))
	}
	return matching, nil
}

// inferRelation finds the one way in which a and b can be related.
func (v ModelView) inferRelation(a, b string) (Relation, error) {
	left, err := v.endpoints(a)
	if err != nil {
		return Relation{}, err
	}
	right, err := v.endpoints(b)
	if err != nil {
		return Relation{}, err
	}
	if left[0].Application == right[0].Application {
		return Relation{}, refuse(errors.NotValid, "an application relates to itself only through its peer endpoints, which need no command")
	}
	var declared, implicit []Relation
	all := slices.Concat(left, right)
	for _, requirer := range all {
		for _, provider := range all {
			if requirer.Role != charm.RoleRequirer || provider.Role != charm.RoleProvider ||
				requirer.Interface != provider.Interface || requirer.Application == provider.Application {
				continue
			}
			candidate := Relation{Endpoints: []Endpoint{requirer, provider}}
			if provider.IsImplicit() {
				implicit = append(implicit, candidate)
			} else {
				declared = append(declared, candidate)
			}
		}
	}
	switch {
	case len(declared) > 0:
		return onlyRelation(declared)
	case len(implicit) > 0:
		return onlyRelation(implicit)
	}
	return Relation{}, refuse(errors.NotFound, "no relations found: neither provides an interface that the other requires")
}

// AddRelation relates a and b, each "web" or "web:db". An endpoint may be left
// out if there is only one choice.
func (m *ModelState) AddRelation(ctx context.Context, a, b string) (Relation, error) {
	relation, err := change(ctx, m, func(t modelTxn) (Relation, error) {
		wanted, err := t.inferRelation(a, b)
		if err != nil {
			return Relation{}, err
		}
		for _, endpoint := range wanted.Endpoints {
			if err := t.checkRoomFor(wanted, endpoint); err != nil {
				return Relation{}, err
			}
		}
		if err := t.checkScope(wanted); err != nil {
			return Relation{}, err
		}
		return t.addRelation(wanted.Endpoints...), nil
	})
	return relation, errors.Annotatef(err, "cannot relate %q and %q", a, b)
}

// checkRoomFor says why one of a relation's endpoints cannot take it.
func (v ModelView) checkRoomFor(wanted Relation, endpoint Endpoint) error {
	if _, err := v.aliveApplication(endpoint.Application); err != nil {
		return err
	}
	established := 0
	for _, relation := range v.applicationRelations(endpoint.Application) {
		switch own, _, _ := relation.Ends(endpoint.Application); {
		case relation.Key() == wanted.Key() && relation.Life == life.Alive:
			return refuse(errors.AlreadyExists, "%s: relation already exists", wanted.Key())
		case relation.Key() == wanted.Key():
			return refuse(ErrNotAlive, "their last relation is still being removed\nTry again once its units have left it.")
		case own.Name == endpoint.Name:
			established++
		}
	}
	if endpoint.Limit > 0 && established >= endpoint.Limit {
		return refuse(errors.QuotaLimitExceeded, "%s is at its charm's limit of %d\nRemove one of its relations first with \"grigri remove-relation\".",
			endpoint, endpoint.Limit)
	}
	return nil
}

func (t modelTxn) addRelation(endpoints ...Endpoint) Relation {
	relation := Relation{ID: t.reserve("relation", 1), Life: life.Alive, Created: t.now, Endpoints: endpoints}
	t.tx.Put(t.keys.relation(relation.ID), relation)
	for _, endpoint := range endpoints {
		t.tx.Put(t.keys.related(endpoint.Application)+strconv.Itoa(relation.ID), relation.ID)
	}
	return relation
}

// DestroyRelation starts the removal of a relation. One that no unit is in goes at once.
func (m *ModelState) DestroyRelation(ctx context.Context, id int, how Removal) error {
	err := m.remove(ctx, func(t modelTxn) error {
		relation, err := t.Relation(id)
		switch {
		case err != nil:
			return err
		case relation.IsPeer():
			return refuse(errors.Forbidden, "%s is a peer relation, which lasts as long as its application", relation.Key())
		case !how.DryRun:
			t.scheduleForce(how, forceRelation, strconv.Itoa(id))
			t.destroyRelation(relation)
		}
		return nil
	})
	return errors.Annotate(err, "cannot remove the relation")
}

func (t modelTxn) destroyRelation(relation Relation) {
	t.releaseSubordinates(relation)
	if !store.Any(t.r, t.keys.members(relation.ID)) {
		t.removeRelation(relation)
		return
	}
	relation.Life = life.Dying
	t.tx.Put(t.keys.relation(relation.ID), relation)
}

// removeRelation deletes a relation, whoever is in it, and moves on the
// applications that waited for it. The cleaner sweeps up its databags.
func (t modelTxn) removeRelation(relation Relation) {
	id := strconv.Itoa(relation.ID)
	t.tx.Delete(t.keys.relation(relation.ID))
	t.unschedule(forceRelation, id)
	t.releaseSecrets(relationParty(relation.ID))
	if store.Any(t.r, t.keys.databags(relation.ID)) {
		t.schedule(removedRelation, id, 0)
	}
	for _, endpoint := range relation.Endpoints {
		t.tx.Delete(t.keys.related(endpoint.Application) + id)
		t.removeApplicationIfDone(endpoint.Application)
	}
}
