// Package life names the stages of an entity's life cycle.
//
// Life only moves forward. An operator's request makes an entity Dying, the
// worker responsible for it makes it Dead, and another removes its record.
package life

// Value is a stage of the life cycle.
type Value string

// The stages, in order.
const (
	Alive Value = "alive"
	Dying Value = "dying"
	Dead  Value = "dead"
)

// Predicate is a yes-or-no question about a Value.
type Predicate func(Value) bool

// IsNotAlive reports whether the entity is Dying or Dead.
func IsNotAlive(v Value) bool { return v != Alive }

// IsNotDead reports whether the entity is Alive or Dying.
func IsNotDead(v Value) bool { return v != Dead }
