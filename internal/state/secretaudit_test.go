package state

import (
	"strconv"
	"strings"

	"github.com/grigri-dev/grigri/internal/store"
)

const SecretBudget = 64 << 20

func (a *audit) secrets() {
	a.allow(a.keys.secretUsage())
	a.allowAll(a.keys.secretGenerations(), a.keys.cleanup(prunedSecret, ""))
	parties := map[party]bool{modelParty: true}
	for _, application := range a.Applications() {
		parties[a.applicationParty(application.Name)] = true
		for _, unit := range a.Units(application.Name) {
			parties[unitParty(unit.Name)] = true
		}
	}
	for _, relation := range a.Relations() {
		parties[relationParty(relation.ID)] = true
	}
	var ids []string
	for _, cleanup := range a.Cleanups() {
		switch cleanup.Kind {
		case removedParty:
			parties[party(cleanup.Target)] = true
		case removedSecret:
			ids = append(ids, cleanup.Target)
		default:
			continue
		}
		a.allow(a.keys.cleanup(cleanup.Kind, cleanup.Target))
	}
	for _, secret := range a.Secrets() {
		ids = append(ids, secret.ID)
		a.require(a.keys.secret(secret.ID), a.keys.secretRevision(secret.ID, secret.Latest), a.keys.secretParties(secret.ID)+string(secret.Owner))
		for _, grant := range secret.Grants {
			a.require(a.keys.secretParties(secret.ID) + string(grant.Target))
		}
	}

	usage, revisions := 0, 0
	for _, id := range ids {
		for _, revision := range a.SecretRevisions(id) {
			a.allow(a.keys.secretRevisions(id) + strconv.Itoa(revision.Number))
			usage += revision.Cost
			revisions++
		}
		for _, entry := range store.List[int](a.r, a.keys.secretParties(id)) {
			p := party(strings.TrimPrefix(entry.Key, a.keys.secretParties(id)))
			a.require(entry.Key, a.keys.secretLinks(p)+id)
			a.check(parties[p], "%s outlives its party", entry.Key)
			a.check(a.linkOf(p, id).Revision == entry.Value, "%s has a stale revision", entry.Key)
		}
	}
	a.check(usage == a.secretUsage(), "secrets take %d bytes, but are charged %d", usage, a.secretUsage())
	if store.Has(a.r, a.keys.secretUsage()) {
		stored := store.BulkKeys(a.r, a.keys.root()+"secret-revisions/")
		a.check(len(stored) == revisions, "there are %d revisions, but content for %d", revisions, len(stored))
	}
}
