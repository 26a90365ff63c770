package bundle

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/yamlin"
)

// Exposure says who may reach an endpoint. The zero value is everyone.
type Exposure struct {
	Spaces []string `json:"expose-to-spaces,omitempty" yaml:"expose-to-spaces,omitempty"`
	CIDRs  []string `json:"expose-to-cidrs,omitempty" yaml:"expose-to-cidrs,omitempty"`
}

// canonical gives equal exposures equal text.
func (e Exposure) canonical() string {
	sources := slices.Compact(slices.Sorted(slices.Values(slices.Concat(e.Spaces, e.CIDRs))))
	return cmp.Or(strings.Join(sources, ","), "0.0.0.0/0,::/0")
}

func canonicalExposures(exposed map[string]Exposure) map[string]string {
	texts := map[string]string{}
	for endpoint, exposure := range exposed {
		texts[endpoint] = exposure.canonical()
	}
	return texts
}

// ExposedEndpoints is Exposed as the API takes it.
func (a *Application) ExposedEndpoints() map[string]params.ExposedEndpoint {
	endpoints := map[string]params.ExposedEndpoint{}
	for endpoint, exposure := range a.Exposed {
		endpoints[endpoint] = params.ExposedEndpoint{ExposeToSpaces: exposure.Spaces, ExposeToCIDRs: exposure.CIDRs}
	}
	return endpoints
}

// exposures is nil if the bundle does not say, and empty for "expose: false".
func (r *reader) exposures(f fields) map[string]Exposure {
	expose, endpoints := r.flag(f["expose"]), r.entries(f["exposed-endpoints"])
	if expose == nil && len(endpoints) == 0 {
		return nil
	}
	exposed := map[string]Exposure{}
	if expose != nil && *expose {
		if len(endpoints) > 0 {
			r.fail(f["expose"].Errorf(`this would open what "exposed-endpoints" limits; keep one of the two`))
		}
		exposed[""] = Exposure{}
	}
	for _, endpoint := range endpoints {
		exposed[endpoint.Key] = r.exposure(endpoint.Value)
	}
	return exposed
}

func (r *reader) exposure(n yamlin.Node) (exposure Exposure) {
	for _, e := range r.entries(n) {
		r.checkKey(e, "expose-to-spaces expose-to-cidrs")
	}
	for _, item := range r.items(n.Get("expose-to-spaces")) {
		exposure.Spaces = append(exposure.Spaces, r.text(item))
	}
	for _, item := range r.items(n.Get("expose-to-cidrs")) {
		prefix, err := netip.ParsePrefix(r.text(item))
		if err != nil || prefix != prefix.Masked() {
			r.fail(item.Errorf("want a network such as 10.0.0.0/24, got %.60q", r.text(item)))
		}
		exposure.CIDRs = append(exposure.CIDRs, prefix.String())
	}
	return exposure
}

const defaultSpace = "alpha"

// planNetwork exposes the application, and binds one that exists.
func (p *planner) planNetwork(a *Application, existing ModelApplication) error {
	meta := p.charms[a.Name].Meta
	spaces := slices.Collect(maps.Values(a.Bindings))
	for _, exposure := range a.Exposed {
		spaces = append(spaces, exposure.Spaces...)
	}
	for _, space := range spaces {
		if space != "" && space != defaultSpace && !slices.Contains(p.model.Spaces, space) {
			return a.Errorf("the model has no space %q; add it with \"grigri add-space\"", space)
		}
	}
	for _, name := range slices.Concat(sorted(a.Bindings), sorted(a.Exposed)) {
		declared := slices.ContainsFunc(meta.Endpoints(), func(e charm.Relation) bool { return e.Name == name })
		if name != "" && !declared && !slices.Contains(meta.ExtraBindings, name) {
			return a.Errorf("the charm has no endpoint %q to bind or expose", name)
		}
	}
	if existing.Charm != "" && len(diffBindings(a.Bindings, existing.Bindings)) > 0 {
		p.add(Step{Kind: Bind, Application: a}, "set bindings for %s", a.Name)
	}
	switch {
	case a.Exposed != nil && len(a.Exposed) == 0 && len(existing.Exposed) > 0:
		p.add(Step{Kind: Unexpose, Application: a}, "unexpose %s", a.Name)
	case len(changedText(canonicalExposures(a.Exposed), canonicalExposures(existing.Exposed))) > 0:
		p.add(Step{Kind: Expose, Application: a}, "expose %s", a.Name)
	}
	return nil
}

// diffBindings compares the endpoints that the bundle names.
func diffBindings(bundle, model map[string]string) map[string]*Sides[string] {
	diff := map[string]*Sides[string]{}
	for endpoint, space := range bundle {
		if sides := differ(cmp.Or(space, bundle[""], defaultSpace), cmp.Or(model[endpoint], model[""], defaultSpace)); sides != nil {
			diff[endpoint] = sides
		}
	}
	return diff
}
