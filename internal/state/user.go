package state

import (
	"slices"
	"time"
)

// AdminUser is the user made at bootstrap.
const AdminUser = "admin"

// Access is a level of access to the controller or to a model.
type Access string

// The levels, weakest first.
const (
	NoAccess Access = ""

	LoginAccess     Access = "login"
	SuperuserAccess Access = "superuser"

	ReadAccess  Access = "read"
	WriteAccess Access = "write"
	AdminAccess Access = "admin"
)

func controllerLevels() []Access { return []Access{LoginAccess, SuperuserAccess} }
func modelLevels() []Access      { return []Access{ReadAccess, WriteAccess, AdminAccess} }

// Allows reports whether a is want or a stronger level of the same kind.
func (a Access) Allows(want Access) bool {
	for _, levels := range [][]Access{controllerLevels(), modelLevels()} {
		if i := slices.Index(levels, want); i >= 0 {
			return slices.Contains(levels[i:], a)
		}
	}
	return false
}

// User is someone who may log in to the controller.
type User struct {
	Name        string `json:"name"`
	DisplayName string `json:"display-name,omitempty"`
	// Access is to the controller.
	Access  Access    `json:"access"`
	Created time.Time `json:"created"`
	// CreatedBy is empty for the user made at bootstrap.
	CreatedBy string `json:"created-by,omitempty"`
	Disabled  bool   `json:"disabled,omitempty"`
	// Stamp changes whenever the user's logins so far are to end.
	Stamp string `json:"stamp,omitempty"`
	// Spared is the ID of the one earlier Login that outlasts that change.
	Spared string `json:"spared,omitempty"`
}

// User returns the named user.
func (v View) User(name string) (User, error) {
	return find[User](v.r, usersPrefix+name, "user", name)
}

// Users returns every user, by name.
func (v View) Users() []User { return records[User](v.r, usersPrefix) }

// ModelAccess returns a user's access to a model. A superuser administers every model.
func (v View) ModelAccess(user, modelUUID string) Access {
	if lookup[User](v.r, usersPrefix+user).Access == SuperuserAccess {
		return AdminAccess
	}
	return lookup[Model](v.r, modelKey(modelUUID)).Users[user]
}
