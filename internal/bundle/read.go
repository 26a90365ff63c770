package bundle

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/yamlin"
	"github.com/grigri-dev/grigri/names"
)

// maxUnits bounds the units of a whole bundle.
const maxUnits = 10_000

// FileName is the bundle in a directory or an archive.
const FileName = "bundle.yaml"

// Is reports whether path names a bundle, and not a charm: a YAML file, or a directory with a bundle.yaml.
func Is(path string) bool {
	exists := func(name string) bool {
		_, err := os.Stat(filepath.Join(path, name))
		return err == nil
	}
	extension := strings.ToLower(filepath.Ext(path))
	return (extension == ".yaml" || extension == ".yml" || exists(FileName)) && !exists("metadata.yaml")
}

// Read reads a bundle, and lays over it its own later documents and then the overlays.
func Read(path string, overlays ...string) (*Bundle, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, FileName)
	}
	return readOver(nil, append([]string{path}, overlays...))
}

func readOver(documents []yamlin.Node, files []string) (*Bundle, error) {
	for _, file := range files {
		more, err := yamlin.ReadDocuments(file)
		if err != nil {
			return nil, errors.Annotate(err, "cannot read the bundle")
		}
		documents = append(documents, more...)
	}
	b, err := fromDocuments(documents)
	return b, errors.Annotate(err, "cannot read the bundle")
}

func fromDocuments(documents []yamlin.Node) (*Bundle, error) {
	r := reader{top: fields{}, applications: map[string]*entry{}}
	for i, document := range documents {
		r.overlay(document, i == 0)
	}
	r.refuse(r.top["saas"], "Grigri does not relate across models")
	r.refuse(r.top["bundle"], "Grigri does not run Kubernetes bundles")
	if len(r.applications) == 0 {
		r.fail(errors.NewNotValid(nil, `it has no "applications"`))
	}

	b := &Bundle{Applications: map[string]*Application{}, Machines: map[string]*Machine{}, Relations: r.relations}
	fallback := r.base(r.top, "default-base")
	units := 0
	for _, name := range sorted(r.applications) {
		a := r.application(name, r.applications[name])
		if units += a.NumUnits; units > maxUnits {
			r.fail(a.Errorf("the bundle has more than the limit of %d units", maxUnits))
		}
		a.FallbackBase, b.Applications[name] = fallback, a
	}
	for _, id := range sorted(r.machines) {
		e := r.machines[id]
		if !isNumber(id) {
			r.fail(e.at.Errorf(`a machine's key is a number, such as "0"`))
		}
		b.Machines[id] = &Machine{
			Base: r.base(e.fields, "base"), Constraints: r.constraints(e.fields["constraints"]),
			Annotations: r.annotations(e), fallbackBase: fallback, at: e.at,
		}
	}
	if r.err != nil {
		return nil, r.err
	}
	if _, err := b.layOut(); err != nil {
		return nil, err
	}
	return b, nil
}

func isNumber(text string) bool {
	n, err := strconv.Atoi(text)
	return err == nil && n >= 0 && strconv.Itoa(n) == text
}

// refuse fails if a key asks for anything.
func (r *reader) refuse(n yamlin.Node, reason string) {
	entries, err := n.Map()
	if err != nil || len(entries) > 0 {
		r.fail(n.Errorf("%s; remove this key", reason))
	}
}

func (r *reader) application(name string, e *entry) *Application {
	f := e.fields
	a := &Application{
		Name: name, Channel: r.text(f["channel"]), Base: r.base(f, "base"), Trust: r.flag(f["trust"]),
		Bindings: r.table(e, "bindings"), Storage: r.table(e, "storage"), Resources: r.table(e, "resources"),
		Annotations: r.annotations(e), options: e.tables["options"], at: f["charm"],
	}
	if !names.IsValidApplication(name) {
		r.fail(e.at.Errorf("this is not an application's name: want one such as web"))
	}
	if a.Charm = r.text(f["charm"]); a.Charm == "" {
		r.fail(e.at.Errorf(`it needs a "charm": a path such as ./web, or a name on Charmhub`))
	}
	// -1 is how Juju writes no revision.
	if !f["revision"].IsNull() && r.text(f["revision"]) != "-1" {
		a.Revision = new(r.count(f["revision"], 1<<30))
	}
	r.locate(a)
	if !f["num_units"].IsNull() {
		a.NumUnits = r.count(f["num_units"], maxUnits)
	}
	if !f["constraints"].IsNull() {
		a.Constraints = new(r.constraints(f["constraints"]))
	}
	for name, value := range a.Resources {
		if !isNumber(value) {
			a.Resources[name] = beside(e.tables["resources"][name], value)
		}
	}
	if a.to = r.placements(f["to"]); len(a.to) > a.NumUnits {
		r.fail(f["to"].Errorf("there are %d placements for %d unit(s); set num_units", len(a.to), a.NumUnits))
	}
	a.Exposed = r.exposures(f)
	r.refuse(f["offers"], "Grigri does not relate across models")
	r.refuse(f["devices"], "Grigri does not manage devices")
	return a
}

func isLocalURL(text string) bool { return strings.HasPrefix(text, charm.SchemaLocal+":") }

// locate tells a path from a name as deploy does.
func (r *reader) locate(a *Application) {
	switch {
	case strings.HasPrefix(a.Charm, "cs:"):
		r.fail(a.Errorf("the charm store is closed; give the charm's name on Charmhub"))
	case strings.Contains(a.Charm, `\`):
		r.fail(a.Errorf("write a path with / and not with a backslash"))
	case isLocalURL(a.Charm):
	case charm.IsPath(a.Charm):
		a.Charm = beside(a.at, a.Charm)
		if a.Channel != "" || a.Revision != nil {
			r.fail(a.Errorf(`a charm on disk takes no "channel" or "revision"`))
		}
	default:
		a.Charm = strings.TrimPrefix(a.Charm, charm.SchemaCharmhub+":")
	}
}

func (r *reader) flag(n yamlin.Node) *bool {
	if n.IsNull() {
		return nil
	}
	value, err := n.Bool()
	r.fail(err)
	return &value
}

func (r *reader) count(n yamlin.Node, limit int64) int {
	value, err := n.Int()
	if err != nil || value < 0 || value > limit {
		r.fail(cmp.Or(err, n.Errorf("want a number from 0 to %d, got %d", limit, value)))
		return 0
	}
	return int(value)
}

func (r *reader) constraints(n yamlin.Node) constraints.Value {
	value, err := constraints.Parse(r.text(n))
	if err != nil {
		r.fail(n.Errorf("%v", err))
	}
	return value
}

func (r *reader) base(f fields, key string) charm.Base {
	series := r.text(f["series"])
	named, known := charm.SeriesBase(strings.ToLower(series))
	if series != "" && !known {
		r.fail(f["series"].Errorf("%.40q is not an Ubuntu series; write a line such as \"%s: ubuntu@24.04\"", series, key))
	}
	text := r.text(f[key])
	if text == "" {
		return named
	}
	base, err := charm.ParseBase(text)
	if err != nil {
		r.fail(f[key].Errorf("%v", err))
	} else if known && base != named {
		r.fail(f[key].Errorf("%s is not the series %s; keep one of the two", base, series))
	}
	return base
}

func (r *reader) table(e *entry, key string) map[string]string {
	values := map[string]string{}
	for _, name := range sorted(e.tables[key]) {
		if n := e.tables[key][name]; !n.IsNull() {
			values[name] = r.text(n)
		}
	}
	return values
}

func (r *reader) annotations(e *entry) map[string]string {
	values := map[string]string{}
	for _, name := range sorted(e.tables["annotations"]) {
		text, _, err := include(e.tables["annotations"][name])
		r.fail(err)
		values[name] = text
	}
	if data, err := json.Marshal(values); err != nil || len(data) > params.MaxAnnotationsSize {
		r.fail(e.fields["annotations"].Errorf("they are larger than the limit of 64 KiB"))
	}
	return values
}
