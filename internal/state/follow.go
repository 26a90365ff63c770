package state

import (
	"context"
	"path"
	"strconv"
	"strings"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// recentTaskIDs is how far back a Follower looks for tasks that finished before it began.
const recentTaskIDs = 200

// Follower tells which of a model's entities may look different than they did,
// at a cost in proportion to their number. Refresh and Close must not overlap.
type Follower struct {
	*store.Follower
	keys modelKeys
	// kinds is by the prefix of the entities' keys.
	kinds map[string]params.EntityKind
}

// Follow returns a Follower, which the caller must Close. It follows the model itself,
// and its charms, machines, applications, units, relations and unfinished tasks.
func (m *ModelState) Follow() *Follower {
	k := modelKeys{m.uuid}
	f := &Follower{keys: k, kinds: map[string]params.EntityKind{
		k.charms():       params.KindCharm,
		k.machines():     params.KindMachine,
		k.applications(): params.KindApplication,
		k.allUnits():     params.KindUnit,
		k.relations():    params.KindRelation,
		k.taskQueues():   params.KindAction,
	}}
	prefixes := []string{modelKey(m.uuid)}
	for prefix := range f.kinds {
		prefixes = append(prefixes, prefix)
	}
	f.Follower = m.st.store.Follow(prefixes, func(r store.Reader) (recent []string) {
		last := lookup[int](r, k.counter("task"))
		for id := last; id > max(0, last-recentTaskIDs); id-- {
			recent = append(recent, k.taskQueues()+strconv.Itoa(id))
		}
		return recent
	})
	return f
}

// TouchAgent has a machine or a unit visited again.
func (f *Follower) TouchAgent(agent names.Tag) {
	if agent.Kind() == names.UnitTagKind {
		f.Touch(f.keys.unit(agent.Id()))
	} else {
		f.Touch(f.keys.machine(agent.Id()))
	}
}

// Refresh is store.Follower's, by entity. Neither the entity nor the model need exist.
func (f *Follower) Refresh(ctx context.Context, visit func(ModelView, params.EntityID)) error {
	return f.Follower.Refresh(ctx, func(key string, r store.Reader) {
		visit(ModelView{View: View{r}, keys: f.keys}, f.entityAt(key))
	})
}

func (f *Follower) entityAt(key string) params.EntityID {
	for prefix, kind := range f.kinds {
		if id, ok := strings.CutPrefix(key, prefix); ok {
			if kind == params.KindAction {
				id = path.Base(id)
			}
			return params.EntityID{Kind: kind, ModelUUID: f.keys.uuid, ID: id}
		}
	}
	return params.EntityID{Kind: params.KindModel, ModelUUID: f.keys.uuid, ID: f.keys.uuid}
}

// UnitOverview returns one unit as operators see it.
func (v ModelView) UnitOverview(name string) (UnitOverview, error) {
	unit, err := v.Unit(name)
	if err != nil {
		return UnitOverview{}, err
	}
	return v.unitOverview(unit), nil
}

// OwnStatus returns the status that an application's leader set, else status.Unset.
func (v ModelView) OwnStatus(application Application) status.Info {
	if set, ok := store.Get[status.Info](v.r, v.keys.applicationStatus(application.Name)); ok {
		return set
	}
	return status.Info{Status: status.Unset, Since: application.Created}
}

// WorkloadVersion returns the leader's, or failing that the first unit's.
func (v ModelView) WorkloadVersion(application string) string {
	if version := v.UnitStatus(v.Leader(application)).WorkloadVersion; version != "" {
		return version
	}
	if first := store.FirstKeys(v.r, v.keys.units(application), 1); len(first) > 0 {
		return v.UnitStatus(strings.TrimPrefix(first[0], v.keys.allUnits())).WorkloadVersion
	}
	return ""
}

// SupportedContainers returns the types that a machine can run, and whether its agent has said.
func (v ModelView) SupportedContainers(host string) (kinds []string, known bool) {
	for _, kind := range []string{"lxd", "kvm"} {
		obstacle, said := store.Get[string](v.r, v.keys.containerSupport(host, kind))
		if said && obstacle == "" {
			kinds = append(kinds, kind)
		}
		known = known || said
	}
	return kinds, known
}
