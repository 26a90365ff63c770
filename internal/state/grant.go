package state

import (
	"context"
	"slices"

	"github.com/juju/errors"
)

// AccessChange grants a level of access, or revokes it with all those above.
type AccessChange struct {
	User   string
	Level  Access
	Revoke bool
}

// apply returns what becomes of held. Revoking a level that is not held changes nothing.
func (c AccessChange) apply(held Access, levels []Access) (Access, error) {
	i := slices.Index(levels, c.Level)
	switch {
	case i < 0:
		return held, refuse(errors.NotValid, "%.64q is not one of the levels of access %q", c.Level, levels)
	case !c.Revoke && held.Allows(c.Level):
		// python-libjuju looks for these words.
		return held, errors.Errorf("user already has %q access or greater", c.Level)
	case !c.Revoke:
		return c.Level, nil
	case !held.Allows(c.Level):
		return held, nil
	case i == 0:
		return NoAccess, nil
	}
	return levels[i-1], nil
}

// ChangeControllerAccess changes a user's access to the controller.
func (st *State) ChangeControllerAccess(ctx context.Context, change AccessChange) error {
	err := st.changeUser(ctx, change.User, func(_ txn, user *User) (err error) {
		user.Access, err = change.apply(user.Access, controllerLevels())
		return err
	})
	if change.Revoke {
		return errors.Annotatef(err, "cannot revoke the access of user %q", change.User)
	}
	return err
}

// ChangeAccess changes a user's access to the model.
func (m *ModelState) ChangeAccess(ctx context.Context, change AccessChange) error {
	return m.update(ctx, func(t modelTxn) error {
		if _, err := t.User(change.User); err != nil {
			return err
		}
		model := t.Model()
		access, err := change.apply(model.Users[change.User], modelLevels())
		if err != nil {
			return err
		}
		if change.Revoke {
			t.tx.Reclaims()
		}
		if model.Users[change.User] = access; access == NoAccess {
			delete(model.Users, change.User)
		}
		t.tx.Put(modelKey(model.UUID), model)
		return nil
	})
}
