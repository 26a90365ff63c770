package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/charm"
)

// checkRefresh says why an application cannot change to a charm.
func (v ModelView) checkRefresh(application Application, ch Charm, force bool) error {
	old, err := v.Charm(application.CharmURL)
	if err != nil || old.URL == ch.URL {
		return err
	}
	if old.Meta.Subordinate != ch.Meta.Subordinate {
		return refuse(errors.NotValid, "an application cannot change between principal and subordinate")
	}
	if err := v.checkAssumptions(ch, force); err != nil {
		return err
	}
	application.Forced = force
	own := platform{what: "the application runs", base: application.Base}
	if application.Subordinate {
		own.base = ""
	}
	if err := cmp.Or(v.checkPlatforms("refresh", application, ch), checkRunsOn("refresh", application, ch, own)); err != nil {
		return err
	}
	if err := v.checkRelationsSurvive(application.Name, ch); err != nil {
		return err
	}
	if err := cmp.Or(checkStorageSurvives(old, ch), v.checkStorageFits(application.Name, ch)); err != nil {
		return err
	}
	return v.checkConfinement(ch)
}

func (v ModelView) checkRelationsSurvive(application string, ch Charm) error {
	const wayOut = "\nRemove the relation first with \"grigri remove-relation\"."
	established := make(map[string]int)
	for _, relation := range v.applicationRelations(application) {
		if relation.IsPeer() {
			continue
		}
		own, _, _ := relation.Ends(application)
		established[own.Name]++
		found := false
		for _, declared := range ch.Meta.Endpoints() {
			if declared.Name != own.Name || declared.Role != own.Role || declared.Interface != own.Interface {
				continue
			}
			found = declared.Scope == own.Scope || declared.Scope == charm.ScopeGlobal && !ch.Meta.Subordinate
			if declared.Limit > 0 && established[own.Name] > declared.Limit {
				return refuse(errors.NotValid, "it would break relation %q: the charm limits %s to %d%s", relation.Key(), own, declared.Limit, wayOut)
			}
		}
		if !found {
			return refuse(errors.NotValid, "it would break relation %q: the charm has no %s endpoint %q with interface %q and %s scope%s",
				relation.Key(), own.Role, own.Name, own.Interface, own.Scope, wayOut)
		}
	}
	return nil
}

// checkStorageSurvives refuses a charm whose stores the existing units could not match.
func checkStorageSurvives(old, ch Charm) error {
	for _, name := range slices.Sorted(maps.Keys(old.Meta.Storage)) {
		was := old.Meta.Storage[name]
		switch now, kept := ch.Meta.Storage[name]; {
		case !kept && was.CountMin > 0:
			return refuse(errors.NotValid, "the charm lacks the storage %q, which every unit has\nUse a charm that has it, or deploy this one as a new application.", name)
		case kept && (now.Type != was.Type || now.Location != was.Location || now.ReadOnly != was.ReadOnly || now.Shared != was.Shared):
			return refuse(errors.NotValid, "the charm changes the type, location or access of storage %q", name)
		}
	}
	return nil
}
