package state

import (
	"fmt"
	"strings"

	"github.com/juju/errors"
)

// The kinds of refusal that juju/errors has no name for. Test with errors.Is.
const (
	// ErrModelNotFound is also errors.NotFound.
	ErrModelNotFound = errors.ConstError("model not found")
	// ErrDead means that the entity is Dead. From Authenticate it also means
	// removed, and it is given only to one who proved to be that entity's agent.
	ErrDead = errors.ConstError("dead")
	// ErrNotAlive refuses to add to something that is being removed.
	ErrNotAlive = errors.ConstError("not alive")
	// ErrTooEarly refuses a step of the life cycle before the one it follows.
	ErrTooEarly = errors.ConstError("too early in the life cycle")
	// ErrHasUnits means that a machine still hosts units.
	ErrHasUnits = errors.ConstError("machine has assigned units")
	// ErrModelNotEmpty means that a model still has applications or machines.
	ErrModelNotEmpty = errors.ConstError("model not empty")
	// ErrHasHostedModels means that destroying the controller would destroy workloads.
	ErrHasHostedModels = errors.ConstError("controller has hosted models")
	// ErrNotLeader means that the unit does not hold its application's Leadership.
	ErrNotLeader = errors.ConstError("not the leader")
	// ErrNotResponsible means that the controller does not hold the model's Responsibility.
	ErrNotResponsible = errors.ConstError("not responsible for the model")
	// ErrStaleCommit refuses the writes of a hook run that was abandoned or overtaken.
	ErrStaleCommit = errors.ConstError("stale commit")
)

// refuse returns an error of the given kind that reads exactly as formatted.
func refuse(kind errors.ConstError, format string, args ...any) error {
	return errors.WithType(fmt.Errorf(format, args...), kind)
}

func notFound(kind, name string) error {
	return refuse(errors.NotFound, "%s %q not found", kind, name)
}

func unknownModel(uuid string) error {
	return errors.WithType(refuse(ErrModelNotFound, "unknown model: %q", uuid), errors.NotFound)
}

// enumerate names some things of one kind for a message: "unit a/0", "units a/0, a/1".
func enumerate(kind string, names []string) string {
	const most = 5
	switch {
	case len(names) == 1:
		return kind + " " + names[0]
	case len(names) > most:
		return fmt.Sprintf("%ss %s and %d more", kind, strings.Join(names[:most], ", "), len(names)-most)
	}
	return kind + "s " + strings.Join(names, ", ")
}
