package state

import (
	"context"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/secrets"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// FindSecret returns the user secret with the given name, or else the secret with that URI or id.
func (v ModelView) FindSecret(ref string) (Secret, error) {
	if !strings.HasPrefix(ref, "secret:") {
		for _, secret := range v.ownedSecrets(modelParty) {
			if secret.Label == ref && ref != "" {
				return secret, nil
			}
		}
	}
	uri, err := secrets.ParseURI(ref)
	if err != nil {
		return Secret{}, refuse(errors.NotFound, "secret %q not found\nList the secrets with \"grigri secrets\".", ref)
	}
	id, err := uri.In(v.keys.uuid)
	if err != nil {
		return Secret{}, err
	}
	return v.Secret(id)
}

// changeUserSecret runs a transaction on a secret that no charm owns.
func (m *ModelState) changeUserSecret(ctx context.Context, verb, ref string, fn func(modelTxn, Secret) error) error {
	err := m.update(ctx, func(t modelTxn) error {
		secret, err := t.FindSecret(ref)
		if err != nil {
			return err
		}
		if secret.Owner != modelParty {
			return refuse(errors.Forbidden, "it belongs to %s, and only its charm may change it", t.SecretOwner(secret))
		}
		return fn(t, secret)
	})
	return errors.Annotatef(err, "cannot %s the secret", verb)
}

// AddUserSecret adds a secret that the model owns, and returns its id. Its label is its name.
func (m *ModelState) AddUserSecret(ctx context.Context, first secrets.Update) (string, error) {
	id := secrets.NewID()
	err := m.update(ctx, func(t modelTxn) error {
		if err := t.checkModelAlive(); err != nil {
			return err
		}
		secret, err := t.newSecret(id, modelParty, first.Content)
		if err != nil {
			return err
		}
		return t.updateUserSecret(secret, first)
	})
	if err != nil {
		return "", errors.Annotate(err, "cannot add the secret")
	}
	return id, nil
}

// UpdateUserSecret changes a user secret. A nil autoPrune is left as it is.
func (m *ModelState) UpdateUserSecret(ctx context.Context, ref string, update secrets.Update, autoPrune *bool) error {
	return m.changeUserSecret(ctx, "update", ref, func(t modelTxn, secret Secret) error {
		if autoPrune != nil {
			secret.AutoPrune = *autoPrune
		}
		return t.updateUserSecret(secret, update)
	})
}

func (t modelTxn) updateUserSecret(secret Secret, update secrets.Update) error {
	before := secret
	if err := t.updateSecret(&secret, update); err != nil {
		return err
	}
	if secret.Label != before.Label && secret.Label != "" {
		if strings.HasPrefix(secret.Label, "secret:") {
			return refuse(errors.NotValid, `a name may not start with "secret:", as a URI does`)
		}
		if other, err := t.FindSecret(secret.Label); err == nil && other.ID != secret.ID {
			return refuse(errors.AlreadyExists, "secret with name %q already exists\nChoose another name, or change that one with \"grigri update-secret\".", secret.Label)
		}
	}
	t.saveSecret(secret)
	if secret.Issued > before.Issued {
		return t.checkSecretBudget()
	}
	return nil
}

// RemoveUserSecret removes the given revisions of a user secret, or with none the whole of it.
func (m *ModelState) RemoveUserSecret(ctx context.Context, ref string, revisions ...int) error {
	return m.changeUserSecret(ctx, "remove", ref, func(t modelTxn, secret Secret) error {
		t.tx.Reclaims()
		if len(revisions) == 0 {
			t.removeSecret(secret.ID)
			return nil
		}
		for _, number := range revisions {
			if !store.Has(t.r, t.keys.secretRevision(secret.ID, number)) {
				return errNoRevision(secret.ID, number)
			}
		}
		t.saveSecret(secret, revisions...)
		return nil
	})
}

// GrantUserSecret lets the units of an application read a user secret.
func (m *ModelState) GrantUserSecret(ctx context.Context, ref, application string) error {
	return m.changeUserSecret(ctx, "grant", ref, func(t modelTxn, secret Secret) error {
		if _, err := t.aliveApplication(application); err != nil {
			return err
		}
		t.grant(&secret, t.applicationParty(application), nil)
		t.saveSecret(secret)
		return nil
	})
}

// RevokeUserSecret undoes GrantUserSecret. As in Juju, the application need not exist.
func (m *ModelState) RevokeUserSecret(ctx context.Context, ref, application string) error {
	return m.changeUserSecret(ctx, "revoke", ref, func(t modelTxn, secret Secret) error {
		if !names.IsValidApplication(application) {
			return notFound("application", application)
		}
		t.tx.Reclaims()
		secret.revoke(t.applicationParty(application), nil)
		t.saveSecret(secret)
		return nil
	})
}
