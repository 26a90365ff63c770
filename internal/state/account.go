package state

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/registration"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

const (
	invitationsPrefix = "user-invitations/"
	lastLoginsPrefix  = "user-logins/"

	// lastLoginPrecision keeps a client that polls from writing at each login.
	lastLoginPrecision = time.Hour
)

// invitation lets a user who has no password choose one.
type invitation struct {
	Key     []byte    `json:"key"`
	Expires time.Time `json:"expires"`
}

// Login is one occasion on which a user proved who they are.
type Login struct {
	// ID is random, and Stamp is from the user's Identity.
	ID, Stamp string
}

// Honours reports whether a login of the user's still holds.
func (u User) Honours(login Login) bool {
	return !u.Disabled && (u.Stamp == login.Stamp || u.Spared != "" && u.Spared == login.ID)
}

func (u *User) endLogins(spared string) { u.Stamp, u.Spared = rand.Text(), spared }

// UserArgs describes a new user.
type UserArgs struct {
	Name, DisplayName, CreatedBy string
	// PasswordHash is empty for a user who is to register.
	PasswordHash string
}

// AddUser adds a user who may log in to the controller. It returns the key with
// which to register, if they have no password.
func (st *State) AddUser(ctx context.Context, args UserArgs) (key []byte, _ error) {
	err := st.update(ctx, func(t txn) error {
		switch {
		case len(args.Name) > maxNameLength || len(args.DisplayName) > maxNameLength:
			return refuse(errors.NotValid, "a name may have at most %d characters", maxNameLength)
		case !names.IsValidUserName(args.Name):
			return refuse(errors.NotValid, "a user's name has two or more letters and digits, which dots, hyphens and plus signs may separate")
		case store.Has(t.r, usersPrefix+args.Name):
			return refuse(errors.AlreadyExists, "user already exists")
		}
		user := User{Name: args.Name, DisplayName: args.DisplayName, Access: LoginAccess, Created: t.now, CreatedBy: args.CreatedBy}
		// A removed user of the same name may still be connected.
		user.endLogins("")
		t.tx.Put(usersPrefix+user.Name, user)
		if args.PasswordHash == "" {
			key = t.invite(user.Name)
		} else {
			t.setPasswordHash(user.Name, args.PasswordHash)
		}
		return nil
	})
	if err != nil {
		return nil, errors.Annotatef(err, "cannot add user %.64q", args.Name)
	}
	return key, nil
}

func (t txn) invite(name string) []byte {
	key := registration.NewKey()
	t.tx.Delete(userHashesPrefix + name)
	t.tx.Put(invitationsPrefix+name, invitation{Key: key, Expires: t.now.Add(registration.Lifetime)})
	return key
}

func (t txn) setPasswordHash(name, hash string) {
	t.tx.Delete(invitationsPrefix + name)
	t.tx.Put(userHashesPrefix+name, hash)
}

// changeUser saves what change does to a user, unless that leaves the controller with nobody to run it.
func (st *State) changeUser(ctx context.Context, name string, change func(txn, *User) error) error {
	return st.update(ctx, func(t txn) error {
		user, err := t.User(name)
		if err != nil {
			return err
		}
		// Shutting somebody out must work even when the store is full.
		t.tx.Reclaims()
		if err := change(t, &user); err != nil {
			return err
		}
		t.tx.Put(usersPrefix+name, user)
		return t.checkSuperuserRemains()
	})
}

func (t txn) checkSuperuserRemains() error {
	if slices.ContainsFunc(t.Users(), func(user User) bool {
		return user.Access == SuperuserAccess && !user.Disabled && store.Has(t.r, userHashesPrefix+user.Name)
	}) {
		return nil
	}
	return refuse(errors.Forbidden, "no other superuser can log in\nMake one first, with \"grigri grant USER superuser\".")
}

// SetUserPassword gives a user a password, and ends their logins but for the one with the spared ID.
func (st *State) SetUserPassword(ctx context.Context, name, hash, spared string) error {
	err := st.changeUser(ctx, name, func(t txn, user *User) error {
		user.endLogins(spared)
		t.setPasswordHash(name, hash)
		return nil
	})
	return errors.Annotatef(err, "cannot set the password of user %q", name)
}

// ResetUserPassword ends a user's password and logins, and returns the key with which to register again.
func (st *State) ResetUserPassword(ctx context.Context, name string) (key []byte, _ error) {
	err := st.changeUser(ctx, name, func(t txn, user *User) error {
		user.endLogins("")
		key = t.invite(name)
		return nil
	})
	if err != nil {
		return nil, errors.Annotatef(err, "cannot reset the password of user %q", name)
	}
	return key, nil
}

// RegistrationKey returns the key with which a user may register at that time, or nil.
func (v View) RegistrationKey(name string, now time.Time) []byte {
	invited := lookup[invitation](v.r, invitationsPrefix+name)
	if !now.Before(invited.Expires) || lookup[User](v.r, usersPrefix+name).Disabled {
		return nil
	}
	return invited.Key
}

// RegisterUser spends a user's registration key on a password.
func (st *State) RegisterUser(ctx context.Context, name string, key []byte, hash string) error {
	return st.update(ctx, func(t txn) error {
		if want := t.RegistrationKey(name, t.now); want == nil || subtle.ConstantTimeCompare(want, key) != 1 {
			return registration.ErrRefused
		}
		t.setPasswordHash(name, hash)
		return nil
	})
}

// DisableUser ends a user's logins and refuses new ones. Their access is kept for EnableUser.
func (st *State) DisableUser(ctx context.Context, name string) error {
	err := st.changeUser(ctx, name, func(_ txn, user *User) error {
		user.Disabled = true
		user.endLogins("")
		return nil
	})
	return errors.Annotatef(err, "cannot disable user %q", name)
}

// EnableUser lets a disabled user log in again.
func (st *State) EnableUser(ctx context.Context, name string) error {
	err := st.changeUser(ctx, name, func(_ txn, user *User) error {
		user.Disabled = false
		return nil
	})
	return errors.Annotatef(err, "cannot enable user %q", name)
}

// RemoveUser deletes a user with their access and cloud credentials, so that a later
// user of that name inherits none. The models that they own keep their names.
func (st *State) RemoveUser(ctx context.Context, name string) error {
	err := st.update(ctx, func(t txn) error {
		if _, err := t.User(name); err != nil {
			return err
		}
		t.tx.Reclaims()
		for _, prefix := range []string{usersPrefix, userHashesPrefix, invitationsPrefix, lastLoginsPrefix} {
			t.tx.Delete(prefix + name)
		}
		for _, credential := range t.CloudCredentials(name) {
			t.removeCloudCredential(credential)
		}
		for _, credential := range t.CloudCredentials(name) {
			t.removeCloudCredential(credential)
		}
		for _, model := range t.Models() {
			if model.Users[name] != NoAccess {
				delete(model.Users, name)
				t.tx.Put(modelKey(model.UUID), model)
			}
		}
		return t.checkSuperuserRemains()
	})
	return errors.Annotatef(err, "cannot remove user %q", name)
}

// LastLogin returns when a user last logged in, to within an hour. It is zero if they never have.
func (v View) LastLogin(name string) time.Time { return lookup[time.Time](v.r, lastLoginsPrefix+name) }

// NoteLogin records that a user has just logged in.
func (st *State) NoteLogin(ctx context.Context, name string) error {
	return st.update(ctx, func(t txn) error {
		// A login must not wait for a migration, which the user may be there to see.
		if !store.Paused(t.r) && store.Has(t.r, usersPrefix+name) && t.now.Sub(t.LastLogin(name)) >= lastLoginPrecision {
			t.tx.Put(lastLoginsPrefix+name, t.now)
		}
		return nil
	})
}
