package bundle

import (
	"slices"
	"strings"

	"github.com/grigri-dev/grigri/internal/yamlin"
)

// fields is a map whose values may come from different files.
type fields map[string]yamlin.Node

// entry is an application or a machine, as far as the documents so far describe it.
type entry struct {
	at     yamlin.Node
	fields fields
	// tables has the fields that an overlay changes key by key.
	tables map[string]fields
}

// reader merges documents, and then converts them. It keeps its first error.
type reader struct {
	top          fields
	applications map[string]*entry
	machines     map[string]*entry
	relations    []Relation
	err          error
}

const (
	topKeys = "applications machines relations default-base series " +
		"name description tags type docs issues source website variables saas bundle"
	applicationKeys = "charm channel revision base series num_units to options constraints trust bindings storage " +
		"resources annotations expose exposed-endpoints offers devices"
	machineKeys = "base series constraints annotations"
	tableKeys   = "options bindings storage resources annotations"
)

func listed(list, key string) bool { return slices.Contains(strings.Fields(list), key) }

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) entries(n yamlin.Node) []yamlin.Entry {
	entries, err := n.Map()
	r.fail(err)
	return entries
}

func (r *reader) items(n yamlin.Node) []yamlin.Node {
	items, err := n.List()
	r.fail(err)
	return items
}

func (r *reader) text(n yamlin.Node) string {
	text, err := n.Text()
	r.fail(err)
	return strings.TrimSpace(text)
}

func (r *reader) checkKey(e yamlin.Entry, known string) {
	if listed(known, e.Key) {
		return
	}
	usual := map[string]string{"services": "applications", "num-units": "num_units", "scale": "num_units", "config": "options"}[e.Key]
	if listed(known, usual) {
		r.fail(e.Value.Errorf("unknown key; write %q", usual))
	}
	r.fail(e.Value.Errorf("unknown key; use one of %s", strings.ReplaceAll(known, " ", ", ")))
}

// overlay lays a document over those before it.
func (r *reader) overlay(document yamlin.Node, isFirst bool) {
	for _, e := range r.entries(document) {
		// Such keys hold anchors for the rest of the file.
		if !strings.HasPrefix(e.Key, "x-") {
			r.checkKey(e, topKeys)
		}
	}
	mergeBase(r.top, document, "default-base")
	for _, e := range r.entries(document) {
		r.top[e.Key] = e.Value
	}
	for _, e := range r.entries(document.Get("applications")) {
		if e.Value.IsNull() && !isFirst {
			r.removeApplication(e.Key)
		} else {
			r.applications[e.Key] = r.merge(r.applications[e.Key], e.Value, applicationKeys)
		}
	}
	if machines := document.Get("machines"); machines.Exists() {
		r.machines = map[string]*entry{}
		for _, e := range r.entries(machines) {
			r.machines[e.Key] = r.merge(nil, e.Value, machineKeys)
		}
	}
	for _, n := range r.items(document.Get("relations")) {
		if ends := r.items(n); len(ends) == 2 {
			r.relations = append(r.relations, Relation{Ends: [2]string{r.text(ends[0]), r.text(ends[1])}, at: n})
		} else {
			r.fail(n.Errorf("want a pair such as [web:db, mysql:server]"))
		}
	}
}

// mergeBase lets either spelling of a base replace the other.
func mergeBase(into fields, from yamlin.Node, key string) {
	if from.Get(key).Exists() || from.Get("series").Exists() {
		delete(into, key)
		delete(into, "series")
	}
}

func (r *reader) merge(into *entry, from yamlin.Node, known string) *entry {
	if into == nil {
		into = &entry{at: from, fields: fields{}, tables: map[string]fields{}}
	}
	mergeBase(into.fields, from, "base")
	for _, e := range r.entries(from) {
		r.checkKey(e, known)
		into.fields[e.Key] = e.Value
		if !listed(tableKeys, e.Key) {
			continue
		}
		if into.tables[e.Key] == nil || e.Value.IsNull() {
			into.tables[e.Key] = fields{}
		}
		for _, item := range r.entries(e.Value) {
			into.tables[e.Key][item.Key] = item.Value
		}
	}
	return into
}

func (r *reader) removeApplication(name string) {
	delete(r.applications, name)
	r.relations = slices.DeleteFunc(r.relations, func(relation Relation) bool {
		return applicationOf(relation.Ends[0]) == name || applicationOf(relation.Ends[1]) == name
	})
}

func applicationOf(end string) string {
	application, _, _ := strings.Cut(end, ":")
	return application
}
