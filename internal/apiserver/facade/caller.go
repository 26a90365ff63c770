package facade

import (
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

// ErrPermission refuses a caller. Juju's clients compare its text.
var ErrPermission = errors.NewUnauthorized(nil, "permission denied")

// Role is a set of things that a caller may be. The zero Role is nobody.
type Role uint16

// The roles. A user holds each of theirs up to the highest: an admin of the
// connection's model is also its writer and reader, and a superuser is all three.
const (
	// User is any user who has logged in.
	User Role = 1 << iota
	ModelReader
	ModelWriter
	ModelAdmin
	Superuser

	// Machine is the agent of a machine in the connection's model.
	Machine
	// Unit is the agent of a unit in the connection's model.
	Unit
	// ControllerAgent is the agent of a controller machine, on a connection to
	// any model. Only in the controller's own model is it a Machine too:
	// elsewhere its tag may equal that of an unrelated machine.
	ControllerAgent

	// Agent is any agent.
	Agent = Machine | Unit | ControllerAgent
)

// Caller is who logged in.
type Caller struct {
	Tag   names.Tag
	Roles Role
	// Source is the address that they came from.
	Source string
	// Login is zero for an agent, whose roles never change.
	Login state.Login
	// Agent is who an agent proved to be. It is zero for a user.
	Agent state.Identity
}

// Is reports whether the caller has any of the roles.
func (c Caller) Is(roles Role) bool { return c.Roles&roles != 0 }
