package state

import (
	"maps"
	"slices"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/network"
)

// Release is a charm with the resources that went with it. Each refresh makes one.
type Release struct {
	Serial    int64               `json:"serial"`
	CharmURL  string              `json:"charm-url"`
	Resources map[string]Resource `json:"resources,omitempty"`
	// Kept has the operator's values for the options that the application's
	// present charm lacks, or gives another type.
	Kept charm.Settings `json:"kept,omitempty"`
}

func (r Release) sameContent(other Release) bool {
	return r.CharmURL == other.CharmURL &&
		maps.EqualFunc(r.Resources, other.Resources, func(a, b Resource) bool { return a.SHA256 == b.SHA256 })
}

// Releases is what an application remembers of its refreshes.
type Releases struct {
	// Latest is the serial of the application's own charm and resources.
	Latest int64 `json:"latest,omitempty"`
	// Floor is the release of every unit that has not been given a later one.
	// It is behind Latest during a rolling refresh.
	Floor int64 `json:"floor,omitempty"`
	// Previous is the release that a rollback returns to, if Latest is not zero.
	Previous int64 `json:"previous,omitempty"`
	// Earlier holds those that a unit or a rollback still needs.
	Earlier []Release `json:"earlier,omitempty"`
	// Yielding is the unit that a rolling refresh keeps from leading.
	Yielding string `json:"yielding,omitempty"`
}

func (a Application) rolling() bool { return a.Releases.Floor != a.Releases.Latest }

func (a Application) latest() Release {
	return Release{Serial: a.Releases.Latest, CharmURL: a.CharmURL, Resources: a.Resources}
}

func (a Application) allReleases() []Release {
	return append([]Release{a.latest()}, a.Releases.Earlier...)
}

func (a Application) release(serial int64) Release {
	for _, release := range a.Releases.Earlier {
		if release.Serial == serial {
			return release
		}
	}
	return a.latest()
}

// releaseOf returns what the unit is to run.
func (a Application) releaseOf(unit Unit) Release {
	return a.release(max(unit.Release, a.Releases.Floor))
}

// charmOf returns the URL of the charm that the named unit is to run.
func (v ModelView) charmOf(unit string) string {
	application := lookup[Application](v.r, v.keys.application(applicationOf(unit)))
	if !application.rolling() {
		return application.CharmURL
	}
	return application.releaseOf(lookup[Unit](v.r, v.keys.unit(unit))).CharmURL
}

// asReleased returns the application as the units of one of its releases see it.
func (v ModelView) asReleased(application Application, release Release) Application {
	if release.Serial == application.Releases.Latest {
		return application
	}
	shared, _ := splitSettings(application.Config, v.options(application.CharmURL), v.options(release.CharmURL))
	maps.Copy(shared, release.Kept)
	application.CharmURL, application.Resources, application.Config = release.CharmURL, release.Resources, shared
	return application
}

func (v ModelView) options(charmURL string) map[string]charm.Option {
	return lookup[Charm](v.r, v.keys.charm(charmURL)).Config.Options
}

// splitSettings parts the values that mean the same to another charm from those that do not.
func splitSettings(values charm.Settings, from, to map[string]charm.Option) (shared, rest charm.Settings) {
	shared, rest = make(charm.Settings), make(charm.Settings)
	for name, value := range values {
		if option, ok := to[name]; ok && option.Type == from[name].Type {
			shared[name] = value
		} else {
			rest[name] = value
		}
	}
	return shared, rest
}

// declares reports whether a charm has the endpoint.
func declares(ch Charm, endpoint Endpoint) bool {
	return slices.ContainsFunc(ch.Meta.Endpoints(), func(declared charm.Relation) bool {
		return declared.Name == endpoint.Name && declared.Role == endpoint.Role
	})
}

// putReleases saves an application whose releases have changed. It forgets those
// that nothing needs, and gives it the peer relations of the charms still in service.
func (t modelTxn) putReleases(application Application) {
	releases := &application.Releases
	inService := map[int64]bool{releases.Latest: true, releases.Floor: true}
	if application.rolling() {
		for _, unit := range t.Units(application.Name) {
			inService[max(unit.Release, releases.Floor)] = true
		}
	}
	releases.Earlier = slices.DeleteFunc(releases.Earlier, func(release Release) bool {
		return !inService[release.Serial] && release.Serial != releases.Previous
	})
	if !application.rolling() {
		endpoints := append(t.endpointNames(application), network.AllEndpoints)
		maps.DeleteFunc(application.Bindings, func(endpoint, _ string) bool { return !slices.Contains(endpoints, endpoint) })
	}
	t.tx.Put(t.keys.application(application.Name), application)
	if application.Life != life.Alive {
		return
	}

	peers := make(map[string]charm.Relation)
	for serial := range inService {
		maps.Copy(peers, lookup[Charm](t.r, t.keys.charm(application.release(serial).CharmURL)).Meta.Peers)
	}
	for _, relation := range t.applicationRelations(application.Name) {
		name := relation.Endpoints[0].Name
		if _, wanted := peers[name]; relation.IsPeer() && wanted {
			delete(peers, name)
		} else if relation.IsPeer() {
			t.removeRelation(relation)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(peers)) {
		t.addRelation(Endpoint{Application: application.Name, Relation: peers[name]})
	}
}

// charmsInUse returns the URLs of the charms that a unit runs or is to run, or that a rollback needs.
func (v ModelView) charmsInUse() map[string]bool {
	used := make(map[string]bool)
	for _, application := range v.Applications() {
		for _, release := range application.allReleases() {
			used[release.CharmURL] = true
		}
		if application.Releases.Latest == 0 {
			continue
		}
		for _, unit := range v.Units(application.Name) {
			used[v.UnitStatus(unit.Name).CharmURL] = true
		}
	}
	return used
}
