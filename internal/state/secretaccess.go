package state

import (
	"slices"
	"strconv"
	"strings"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// party is an entity that a secret can depend on: as its owner, a reader, or the
// target or scope of a grant. No two entities are ever the same party, so one
// that is removed can be left to the cleaner without its rights passing to a namesake.
type party string

// modelParty owns the secrets of users.
const modelParty party = "model"

func unitParty(name string) party { return party(names.NewUnitTag(name).String()) }

func relationParty(id int) party { return party("relation-" + strconv.Itoa(id)) }

func (v ModelView) applicationParty(name string) party {
	generation := lookup[int](v.r, v.keys.secretGenerations()+name)
	return party(names.NewApplicationTag(name).String() + "@" + strconv.Itoa(generation))
}

// namedParty returns a unit or an application, and whether it exists.
func (v ModelView) namedParty(name string) (party, bool) {
	if names.IsValidUnit(name) {
		return unitParty(name), store.Has(v.r, v.keys.unit(name))
	}
	return v.applicationParty(name), store.Has(v.r, v.keys.application(name))
}

func (v ModelView) partyTag(p party) string {
	if p == modelParty {
		return names.NewModelTag(v.keys.uuid).String()
	}
	tag, _, _ := strings.Cut(string(p), "@")
	return tag
}

// SecretOwner returns the tag of the model, application or unit that owns a secret.
func (v ModelView) SecretOwner(secret Secret) string { return v.partyTag(secret.Owner) }

// secretGenerations counts, by name, the removed applications that were party to a secret.
func (k modelKeys) secretGenerations() string { return k.root() + "secret-generations/" }

// secretLinks holds a party's links, by secret.
func (k modelKeys) secretLinks(p party) string { return k.root() + "secret-links/" + string(p) + "/" }

// secretParties is the reverse of secretLinks. Each value repeats the revision that is tracked.
func (k modelKeys) secretParties(id string) string { return k.root() + "secret-parties/" + id + "/" }

// secretLink ties a party to a secret. Only a unit that has read it has more than the id.
type secretLink struct {
	ID       string `json:"id"`
	Revision int    `json:"revision,omitempty"`
	// Since is the secret's Serial at the first read.
	Since int    `json:"since,omitempty"`
	Label string `json:"label,omitempty"`
}

func (v ModelView) linkOf(p party, id string) secretLink {
	link := lookup[secretLink](v.r, v.keys.secretLinks(p)+id)
	link.ID = id
	return link
}

func (t modelTxn) link(p party, id string) { t.saveLink(p, t.linkOf(p, id)) }

func (t modelTxn) saveLink(p party, link secretLink) {
	t.tx.Put(t.keys.secretLinks(p)+link.ID, link)
	t.tx.Put(t.keys.secretParties(link.ID)+string(p), link.Revision)
}

func (t modelTxn) unlink(p party, id string) {
	t.tx.Delete(t.keys.secretLinks(p) + id)
	t.tx.Delete(t.keys.secretParties(id) + string(p))
}

// ownedSecrets returns the secrets of each of the owners in turn.
func (v ModelView) ownedSecrets(owners ...party) []Secret {
	var owned []Secret
	for _, owner := range owners {
		for _, id := range namesUnder(v.r, v.keys.secretLinks(owner)) {
			if secret, err := v.Secret(id); err == nil && secret.Owner == owner {
				owned = append(owned, secret)
			}
		}
	}
	return owned
}

// secretGrant lets a unit or an application read a secret.
type secretGrant struct {
	Target party `json:"target"`
	// Relation is what the grant ends with. A user's grant has none.
	Relation *int `json:"relation,omitempty"`
}

// within reports whether the grant is scoped to the relation. Every grant is within nil.
func (g secretGrant) within(relation *int) bool {
	return relation == nil || g.Relation != nil && *g.Relation == *relation
}

func (t modelTxn) grant(secret *Secret, target party, relation *int) {
	if slices.ContainsFunc(secret.Grants, func(g secretGrant) bool { return g.Target == target && g.within(relation) }) {
		return
	}
	secret.Grants = append(secret.Grants, secretGrant{Target: target, Relation: relation})
	t.link(target, secret.ID)
	if relation != nil {
		t.link(relationParty(*relation), secret.ID)
	}
}

func (s *Secret) revoke(target party, relation *int) {
	s.Grants = slices.DeleteFunc(s.Grants, func(g secretGrant) bool { return g.Target == target && g.within(relation) })
}

// SecretAccess returns the grants that are in force.
func (v ModelView) SecretAccess(secret Secret) []agentapi.SecretAccess {
	var access []agentapi.SecretAccess
	for _, grant := range secret.Grants {
		scope := v.partyTag(modelParty)
		if grant.Relation != nil {
			relation, err := v.Relation(*grant.Relation)
			if err != nil {
				continue
			}
			scope = names.RelationTagKind + "-" + strings.NewReplacer(":", ".", " ", "#").Replace(relation.Key())
		}
		access = append(access, agentapi.SecretAccess{Target: v.partyTag(grant.Target), Scope: scope})
	}
	return access
}

// secretReader is a unit, as the two parties that it can act for.
type secretReader struct {
	name              string
	unit, application party
}

func (v ModelView) secretReader(unit string) secretReader {
	return secretReader{name: unit, unit: unitParty(unit), application: v.applicationParty(applicationOf(unit))}
}

func (r secretReader) is(p party) bool { return p == r.unit || p == r.application }

func (v ModelView) mayRead(reader secretReader, secret Secret) bool {
	return reader.is(secret.Owner) || slices.ContainsFunc(secret.Grants, func(g secretGrant) bool {
		return reader.is(g.Target) && (g.Relation == nil || store.Has(v.r, v.keys.relation(*g.Relation)))
	})
}

// releaseSecrets has the cleaner remove what a removed entity owned, tracked or
// was granted. It reports whether there is any.
func (t modelTxn) releaseSecrets(p party) bool {
	linked := store.Any(t.r, t.keys.secretLinks(p))
	if linked {
		t.schedule(removedParty, string(p), 0)
	}
	return linked
}

func (t modelTxn) releaseApplicationSecrets(name string) {
	if t.releaseSecrets(t.applicationParty(name)) {
		key := t.keys.secretGenerations() + name
		t.tx.Put(key, lookup[int](t.r, key)+1)
	}
}

func (t modelTxn) stepRemovedParty(p party) (done bool) {
	keys := store.FirstKeys(t.r, t.keys.secretLinks(p), secretBatchSize)
	for _, key := range keys {
		id := strings.TrimPrefix(key, t.keys.secretLinks(p))
		t.unlink(p, id)
		switch secret, err := t.Secret(id); {
		case err != nil:
		case secret.Owner == p:
			t.removeSecret(id)
		default:
			secret.Grants = slices.DeleteFunc(secret.Grants, func(g secretGrant) bool {
				return g.Target == p || g.Relation != nil && relationParty(*g.Relation) == p
			})
			t.saveSecret(secret)
		}
	}
	return len(keys) < secretBatchSize
}
