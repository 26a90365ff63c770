package state

import (
	"context"
	"path"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// Identity is who a login proved to be.
type Identity struct {
	Tag names.Tag
	// ModelUUID is the model that holds the agent's entity; it is empty for a user.
	ModelUUID string
	// IsController marks a controller's machine agent, which may act in any model.
	IsController bool
	// Stamp is the user's, as it was beside the password that matched.
	Stamp string
	// Reissues is the count that the agent's credentials had.
	Reissues int
}

// credentials prove that an agent is its entity's. Only machines have a nonce.
type credentials struct {
	PasswordHash string `json:"password-hash"`
	Nonce        string `json:"nonce,omitempty"`
	// Expires is set while the password is one that was handed to the operator.
	Expires time.Time `json:"expires,omitzero"`
	// Reissues counts the times that an operator has replaced them.
	Reissues int `json:"reissues,omitempty"`
}

func (c credentials) match(secret, nonce string) bool {
	return password.MatchesAgent(secret, c.PasswordHash) && (c.Nonce == "" || c.Nonce == nonce)
}

// tombstone lets the agent of a removed entity learn that it may stop for good.
type tombstone struct {
	Credentials credentials `json:"credentials"`
	Removed     time.Time   `json:"removed"`
}

// A model keeps its newest tombstones, for long enough that a machine which
// was switched off can come back and hear of its removal.
const (
	tombstoneLifetime = 90 * 24 * time.Hour
	maxTombstones     = 10_000
	// maxAllTombstones is for a controller whose models come and go.
	maxAllTombstones = 100_000
)

// Authenticate checks a login to a model, or to the controller if modelUUID is
// empty. It leaves a user's access to the caller. It fails with:
//
//   - ErrDead if the credentials are those of a Dead or removed entity, even in a removed model;
//   - ErrModelNotFound;
//   - errors.NotProvisioned if they are those of a machine whose instance is not yet recorded;
//   - errors.Unauthorized otherwise.
func (st *State) Authenticate(ctx context.Context, modelUUID string, tag names.Tag, secret, nonce string) (Identity, error) {
	if _, ok := tag.(names.UserTag); ok {
		return st.authenticateUser(ctx, modelUUID, tag, secret)
	}
	now := st.clock.Now()
	return Read(ctx, st, func(v View) (Identity, error) {
		controller, err := v.Controller()
		if err != nil {
			return Identity{}, err
		}
		if modelUUID == "" || modelUUID == controller.ModelUUID {
			return v.authenticateAgent(controller.ModelUUID, tag, secret, nonce, now)
		}
		identity, err := v.authenticateAgent(modelUUID, tag, secret, nonce, now)
		if errors.Is(err, errors.Unauthorized) {
			if visitor, err := v.authenticateAgent(controller.ModelUUID, tag, secret, nonce, now); err == nil && visitor.IsController {
				return visitor, nil
			}
		}
		if err := v.redirectAgent(modelUUID, tag, secret, nonce, err); err != nil {
			return Identity{}, err
		}
		return identity, nil
	})
}

func (st *State) authenticateUser(ctx context.Context, modelUUID string, tag names.Tag, secret string) (Identity, error) {
	var user User
	var moved Migration
	hash, err := Read(ctx, st, func(v View) (string, error) {
		user = lookup[User](v.r, usersPrefix+tag.Id())
		if modelUUID != "" {
			moved = v.Migration(modelUUID)
			if _, err := v.In(modelUUID); err != nil && moved.Phase != params.PhaseDone {
				return "", err
			}
		}
		return lookup[string](v.r, userHashesPrefix+tag.Id()), nil
	})
	if err != nil {
		return Identity{}, err
	}
	if !st.passwords.Matches(secret, hash) || user.Disabled {
		return Identity{}, errBadLogin()
	}
	if moved.Phase == params.PhaseDone {
		return Identity{}, moved.Target.Redirect()
	}
	return Identity{Tag: tag, Stamp: user.Stamp}, nil
}

func (v View) authenticateAgent(modelUUID string, tag names.Tag, secret, nonce string, now time.Time) (Identity, error) {
	keys := modelKeys{modelUUID}
	if lookup[tombstone](v.r, keys.tombstone(tag.String())).Credentials.match(secret, nonce) {
		return Identity{}, refuse(ErrDead, "%s %s has been removed", tag.Kind(), tag.Id())
	}
	model, err := v.In(modelUUID)
	if err != nil {
		return Identity{}, err
	}
	creds := lookup[credentials](v.r, keys.credentials(tag.String()))
	if !creds.match(secret, nonce) || !creds.Expires.IsZero() && !now.Before(creds.Expires) {
		return Identity{}, errBadLogin()
	}
	if err := model.checkAgent(tag); err != nil {
		return Identity{}, err
	}
	identity := Identity{Tag: tag, ModelUUID: modelUUID, Reissues: creds.Reissues}
	if _, ok := tag.(names.MachineTag); ok {
		machine := lookup[Machine](v.r, keys.machine(tag.Id()))
		if !machine.Provisioned() {
			return Identity{}, refuse(errors.NotProvisioned, "machine %s not provisioned", machine.ID)
		}
		identity.IsController = machine.IsController
	}
	return identity, nil
}

// errBadLogin has the words that clients compare.
func errBadLogin() error { return refuse(errors.Unauthorized, "invalid entity name or password") }

// Life returns the life of a machine or unit.
func (v ModelView) Life(tag names.Tag) (life.Value, error) {
	switch tag.(type) {
	case names.MachineTag:
		machine, err := v.Machine(tag.Id())
		return machine.Life, err
	case names.UnitTag:
		unit, err := v.Unit(tag.Id())
		return unit.Life, err
	}
	return "", refuse(errors.NotValid, "%s is not a machine or a unit", tag)
}

// checkAgent fails unless the tag is that of a machine or unit that is not Dead.
func (v ModelView) checkAgent(tag names.Tag) error {
	stage, err := v.Life(tag)
	if err == nil && stage == life.Dead {
		return refuse(ErrDead, "%s %s is dead", tag.Kind(), tag.Id())
	}
	return err
}

// SetPassword sets the password of a machine's or unit's agent.
func (m *ModelState) SetPassword(ctx context.Context, tag names.Tag, secret string) error {
	err := m.update(ctx, func(t modelTxn) error {
		if err := t.checkAgent(tag); err != nil {
			return err
		}
		return t.setCredentials(tag, secret, lookup[credentials](t.r, t.keys.credentials(tag.String())).Nonce)
	})
	return errors.Annotatef(err, "cannot set the password of %s %s", tag.Kind(), tag.Id())
}

func (t modelTxn) setCredentials(tag names.Tag, secret, nonce string) error {
	if err := password.CheckAgent(secret); err != nil {
		return err
	}
	if _, ok := tag.(names.MachineTag); ok && nonce == "" {
		return refuse(errors.NotValid, "a machine needs a nonce")
	}
	key := t.keys.credentials(tag.String())
	t.tx.Put(key, credentials{PasswordHash: password.AgentHash(secret), Nonce: nonce, Reissues: lookup[credentials](t.r, key).Reissues})
	return nil
}

// bury turns a removed entity's credentials, if it had any, into a tombstone.
func (t modelTxn) bury(tag names.Tag) {
	t.tx.Delete(t.keys.failing() + tag.String())
	key := t.keys.credentials(tag.String())
	if creds, ok := store.Get[credentials](t.r, key); ok {
		t.tx.Delete(key)
		t.tx.Put(t.keys.tombstone(tag.String()), tombstone{Credentials: creds, Removed: t.now})
	}
}

// pruneTombstones deletes those that are too old, or beyond their model's budget or the controller's.
func (st *State) pruneTombstones(ctx context.Context) error {
	entries, err := Read(ctx, st, func(v View) ([]store.Entry[tombstone], error) {
		return store.List[tombstone](v.r, tombstonesPrefix), nil
	})
	if err != nil {
		return err
	}
	slices.SortFunc(entries, func(a, b store.Entry[tombstone]) int { return b.Value.Removed.Compare(a.Value.Removed) })
	oldest := st.clock.Now().Add(-tombstoneLifetime)
	perModel := make(map[string]int)
	var spent []string
	for i, entry := range entries {
		model := path.Dir(entry.Key)
		perModel[model]++
		if perModel[model] > maxTombstones || i-len(spent) >= maxAllTombstones || entry.Value.Removed.Before(oldest) {
			spent = append(spent, entry.Key)
		}
	}
	for batch := range slices.Chunk(spent, batchSize) {
		err := st.update(ctx, func(t txn) error {
			for _, key := range batch {
				t.tx.Delete(key)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
