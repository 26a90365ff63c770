package bundle

import (
	"slices"
	"strings"

	"github.com/grigri-dev/grigri/internal/charm"
)

// endpoint is a charm's endpoint under an application's name.
type endpoint struct {
	application string
	charm.Relation
}

func (e endpoint) String() string { return e.application + ":" + e.Name }

// is reports whether a relation of the model is the one that r asks for.
func (r Relation) is(existing [2]string) bool {
	fits := func(spec, end string) bool { return spec == end || spec == applicationOf(end) }
	return fits(r.Ends[0], existing[0]) && fits(r.Ends[1], existing[1]) || fits(r.Ends[0], existing[1]) && fits(r.Ends[1], existing[0])
}

// resolve finds the one requirer and provider that r can mean.
func (r Relation) resolve(metas map[string]charm.Meta) ([2]endpoint, error) {
	var all []endpoint
	for _, spec := range r.Ends {
		application, name, _ := strings.Cut(spec, ":")
		meta, ok := metas[application]
		if !ok {
			return [2]endpoint{}, r.at.Errorf("neither the bundle nor the model has an application %q", application)
		}
		var names []string
		for _, declared := range meta.Endpoints() {
			if names = append(names, declared.Name); name == "" || name == declared.Name {
				all = append(all, endpoint{application, declared})
			}
		}
		if name != "" && !slices.Contains(names, name) {
			return [2]endpoint{}, r.at.Errorf("%s has no endpoint %q; it has %s", application, name, strings.Join(names, ", "))
		}
	}
	var found, implicit [][2]endpoint
	for _, requirer := range all {
		for _, provider := range all {
			switch {
			case requirer.Role != charm.RoleRequirer || provider.Role != charm.RoleProvider:
			case requirer.Interface != provider.Interface || requirer.application == provider.application:
			case provider.IsImplicit():
				implicit = append(implicit, [2]endpoint{requirer, provider})
			default:
				found = append(found, [2]endpoint{requirer, provider})
			}
		}
	}
	if len(found) == 0 {
		found = implicit
	}
	if len(found) == 0 {
		return [2]endpoint{}, r.at.Errorf("neither %s nor %s provides an interface that the other requires", r.Ends[0], r.Ends[1])
	} else if len(found) > 1 {
		return [2]endpoint{}, r.at.Errorf("this could be %s or %s; name the endpoints", found[0], found[1])
	}
	return found[0], nil
}

// planRelations adds a step for each relation that the model lacks.
func (p *planner) planRelations() error {
	metas := map[string]charm.Meta{}
	for name, a := range p.model.Applications {
		if !a.Dying {
			metas[name] = p.model.Charms[a.Charm].Meta
		}
	}
	for name, ch := range p.charms {
		metas[name] = ch.Meta
	}
	relations := slices.Clone(p.model.Relations)
	for _, r := range p.bundle.Relations {
		ends, err := r.resolve(metas)
		if err != nil {
			return err
		}
		pair := [2]string{ends[0].String(), ends[1].String()}
		if slices.Contains(relations, pair) {
			continue
		}
		if slices.Contains(p.model.Leaving, pair) {
			return r.at.Errorf("the last relation between %s and %s is still being removed; try again once it has gone", pair[0], pair[1])
		}
		for _, end := range ends {
			if end.Scope == charm.ScopeContainer && !metas[ends[0].application].Subordinate && !metas[ends[1].application].Subordinate {
				return r.at.Errorf("%s has container scope, which needs a subordinate application", end)
			}
			others := slices.DeleteFunc(slices.Clone(relations), func(other [2]string) bool { return !slices.Contains(other[:], end.String()) })
			if end.Limit > 0 && len(others) >= end.Limit {
				return r.at.Errorf("%s is at its charm's limit of %d relation(s)", end, end.Limit)
			}
		}
		one, other := p.baseOf(ends[0].application), p.baseOf(ends[1].application)
		subordinate := p.charms[ends[0].application]
		if ends[0].Scope == charm.ScopeContainer && one != other && len(subordinate.Bases()) > 0 {
			return r.at.Errorf("%s is for %s and %s for %s, so they cannot share machines", ends[0].application, one, ends[1].application, other)
		}
		relations = append(relations, pair)
		p.add(Step{Kind: AddRelation, Ends: pair}, "add relation %s - %s", pair[0], pair[1])
	}
	return nil
}
