package params

import (
	"encoding/json"

	"github.com/juju/errors"
)

// CodeStopped is the code of a call to a watcher that has ended.
const CodeStopped = "stopped"

// AllWatcherID is the result of Client.WatchAll and Controller.WatchAllModels.
// It is valid only on the connection that asked for it.
type AllWatcherID struct {
	ID string `json:"watcher-id"`
}

// AllWatcherNextResults is the result of AllWatcher.Next and AllModelWatcher.Next.
type AllWatcherNextResults struct {
	Deltas []Delta `json:"deltas"`
}

// EntityKind is what a Delta is about.
type EntityKind string

// The kinds of entity.
const (
	KindModel       EntityKind = "model"
	KindCharm       EntityKind = "charm"
	KindMachine     EntityKind = "machine"
	KindApplication EntityKind = "application"
	KindUnit        EntityKind = "unit"
	KindRelation    EntityKind = "relation"
	KindAction      EntityKind = "action"
	KindAnnotation  EntityKind = "annotation"
)

// EntityID tells an entity from all others on its controller. It can key a map.
type EntityID struct {
	Kind      EntityKind
	ModelUUID string
	// ID is the name, id, URL or tag, as the kind has it.
	ID string
}

// EntityInfo is a pointer to a ModelDelta, CharmDelta, MachineDelta,
// ApplicationDelta, UnitDelta, RelationDelta, ActionDelta or AnnotationDelta.
type EntityInfo interface {
	EntityID() EntityID
}

// Delta says that an entity has come, changed or gone. On the wire it is a
// list of three: the kind, "change" or "remove", and the entity.
type Delta struct {
	Removed bool
	// Entity is whole, and as last seen if Removed. It is nil for a kind that this package lacks.
	Entity EntityInfo
}

const (
	deltaChange = "change"
	deltaRemove = "remove"
)

// MarshalJSON implements json.Marshaler.
func (d Delta) MarshalJSON() ([]byte, error) {
	if d.Entity == nil {
		return nil, errors.New("cannot encode a delta that has no entity")
	}
	verb := deltaChange
	if d.Removed {
		verb = deltaRemove
	}
	return json.Marshal([]any{d.Entity.EntityID().Kind, verb, d.Entity})
}

// UnmarshalJSON implements json.Unmarshaler.
func (d *Delta) UnmarshalJSON(data []byte) error {
	var kind EntityKind
	var verb string
	var body json.RawMessage
	if err := json.Unmarshal(data, &[]any{&kind, &verb, &body}); err != nil {
		return errors.Annotate(err, "cannot decode a delta")
	}
	if body == nil || verb != deltaChange && verb != deltaRemove {
		return errors.New(`cannot decode a delta: want a kind, "change" or "remove", and an entity`)
	}
	*d = Delta{Removed: verb == deltaRemove, Entity: newEntity(kind)}
	if d.Entity == nil {
		return nil
	}
	return errors.Annotatef(json.Unmarshal(body, d.Entity), "cannot decode a delta of kind %s", kind)
}

func newEntity(kind EntityKind) EntityInfo {
	switch kind {
	case KindModel:
		return &ModelDelta{}
	case KindCharm:
		return &CharmDelta{}
	case KindMachine:
		return &MachineDelta{}
	case KindApplication:
		return &ApplicationDelta{}
	case KindUnit:
		return &UnitDelta{}
	case KindRelation:
		return &RelationDelta{}
	case KindAction:
		return &ActionDelta{}
	case KindAnnotation:
		return &AnnotationDelta{}
	}
	return nil
}
