package state

import (
	"maps"

	"github.com/dustin/go-humanize"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/store"
)

// maxSettingsSize bounds a databag, the leader's settings and an application's configuration.
const maxSettingsSize = 4 << 20

func checkSize[V ~string | ~[]byte](what string, values map[string]V, limit int) error {
	size := 0
	for key, value := range values {
		size += len(key) + len(value)
	}
	if size > limit {
		return refuse(errors.QuotaLimitExceeded, "%s may hold at most %s", what, humanize.IBytes(uint64(limit)))
	}
	return nil
}

// settings is a databag, or the leader's settings.
type settings struct {
	Values map[string]string `json:"values,omitempty"`
	// Version rises only when Values changes, or charms that write in every hook would never rest.
	Version int64 `json:"version"`
}

// merge applies changes, in which an empty value deletes its key, and returns
// the resulting version.
func (t modelTxn) merge(what, key string, changes map[string]string) (int64, error) {
	old := lookup[settings](t.r, key)
	values := make(map[string]string, len(old.Values)+len(changes))
	maps.Copy(values, old.Values)
	maps.Copy(values, changes)
	maps.DeleteFunc(values, func(_, value string) bool { return value == "" })
	if maps.Equal(values, old.Values) {
		return old.Version, nil
	}
	if err := checkSize(what, values, maxSettingsSize); err != nil {
		return 0, err
	}
	t.tx.Put(key, settings{Values: values, Version: old.Version + 1})
	return old.Version + 1, nil
}

// member is a unit that has entered a relation and not left it. It repeats what
// the unit's counterparts watch, so that they need read neither unit nor databag.
type member struct {
	// Version is that of the unit's databag.
	Version int64 `json:"version"`
	// Departing says that the unit is no longer alive.
	Departing bool `json:"departing,omitempty"`
}

func (v ModelView) isMember(id int, unit string) bool { return store.Has(v.r, v.keys.members(id)+unit) }

// Members names the units that are in a relation.
func (v ModelView) Members(id int) []string { return namesUnder(v.r, v.keys.members(id)) }

// enteredRelations returns the ids of the relations that the unit is in.
func (v ModelView) enteredRelations(unit string) []int {
	var ids []int
	for _, id := range v.relationIDs(applicationOf(unit)) {
		if v.isMember(id, unit) {
			ids = append(ids, id)
		}
	}
	return ids
}

func (t modelTxn) editMember(id int, unit string, edit func(*member)) {
	key := t.keys.members(id) + unit
	record := lookup[member](t.r, key)
	edit(&record)
	t.tx.Put(key, record)
}

// writeUnitDatabag changes a unit's databag, which makes the unit a member.
func (t modelTxn) writeUnitDatabag(id int, unit string, changes map[string]string) error {
	key := t.keys.databags(id) + unit
	if !store.Has(t.r, key) {
		t.tx.Put(key, settings{})
	}
	version, err := t.merge("a databag", key, changes)
	if err != nil {
		return err
	}
	t.editMember(id, unit, func(m *member) { m.Version = version })
	return nil
}

// leaveRelation takes a unit out of a relation. Its databag stays for the
// others to read. The last to leave a Dying relation removes it.
func (t modelTxn) leaveRelation(id int, unit string) {
	relation, err := t.Relation(id)
	if err != nil || !t.isMember(id, unit) {
		return
	}
	t.tx.Delete(t.keys.members(id) + unit)
	if relation.Life != life.Alive && !store.Any(t.r, t.keys.members(id)) {
		t.removeRelation(relation)
	}
}

func (t modelTxn) leaveRelations(unit string) {
	for _, id := range t.relationIDs(applicationOf(unit)) {
		t.leaveRelation(id, unit)
	}
}

// Databag returns the databag of owner, a unit or an application, if the
// relation shows it to the reading unit.
func (v ModelView) Databag(reader string, id int, owner string) (agentapi.Settings, error) {
	relation := lookup[Relation](v.r, v.keys.relation(id))
	application := applicationOf(reader)
	self := lookup[Unit](v.r, v.keys.unit(reader))
	if !v.takesPart(relation, self) {
		return agentapi.Settings{}, errNoRelation(id)
	}
	if owner == application && !relation.IsPeer() && v.Leader(application) != reader {
		return agentapi.Settings{}, refuse(errors.Unauthorized, "permission denied")
	}
	bag, ok, err := v.findDatabag(id, owner)
	if err != nil {
		return agentapi.Settings{}, err
	}
	ok = ok && v.inScope(relation, self, owner)
	if _, _, isApplication := relation.Ends(owner); !ok && !isApplication && owner != reader {
		return agentapi.Settings{}, refuse(errors.NotFound, "cannot read settings for %q in relation %q: settings not found", owner, relation.Key())
	}
	return agentapi.Settings(bag), nil
}

// LeaderSettings returns what an application's leaders have set.
func (v ModelView) LeaderSettings(application string) agentapi.Settings {
	return agentapi.Settings(lookup[settings](v.r, v.keys.leaderSettings(application)))
}
