package state

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/sshkeys"
)

// SSHKeys returns the keys in the model's authorized-keys.
func (v ModelView) SSHKeys() ([]sshkeys.Key, error) {
	keys, err := sshkeys.Parse(v.Config().AuthorizedKeys())
	return keys, errors.Annotatef(err, "cannot read the model's %s", config.AuthorizedKeysKey)
}

func (m *ModelState) editSSHKeys(ctx context.Context, edit func([]sshkeys.Key) ([]sshkeys.Key, error)) error {
	return m.update(ctx, func(t modelTxn) error {
		keys, err := t.SSHKeys()
		if err != nil {
			return err
		}
		if keys, err = edit(keys); err != nil {
			return err
		}
		layers := t.ConfigLayers()
		if layers.Own, err = withSSHKeys(layers.Own, keys); err != nil {
			return err
		}
		t.tx.Put(t.keys.config(), layers)
		return nil
	})
}

func withSSHKeys(settings config.Model, keys []sshkeys.Key) (config.Model, error) {
	return settings.Apply(map[string]any{config.AuthorizedKeysKey: sshkeys.Format(keys)}, nil)
}

// AddSSHKey lets one more key log in to the model's machines.
func (m *ModelState) AddSSHKey(ctx context.Context, text string) error {
	key, err := sshkeys.ParseKey(text)
	if err != nil {
		return errors.Annotate(err, "cannot add a key")
	}
	err = m.editSSHKeys(ctx, func(keys []sshkeys.Key) ([]sshkeys.Key, error) {
		if slices.ContainsFunc(keys, key.Same) {
			return nil, refuse(errors.AlreadyExists, "the model already has it")
		}
		return append(keys, key), nil
	})
	return errors.Annotatef(err, "cannot add key %s", key.Summary())
}

// RemoveSSHKey removes every key that id matches.
func (m *ModelState) RemoveSSHKey(ctx context.Context, id string) error {
	err := m.editSSHKeys(ctx, func(keys []sshkeys.Key) ([]sshkeys.Key, error) {
		var kept []sshkeys.Key
		for _, key := range keys {
			if !key.Matches(id) {
				kept = append(kept, key)
			} else if key.Internal() {
				return nil, refuse(errors.Forbidden, "\"grigri ssh\" logs in with it\nTo remove it all the same, set %s with \"grigri model-config\".", config.AuthorizedKeysKey)
			}
		}
		if len(kept) == len(keys) {
			return nil, refuse(errors.NotFound, "the model has no such key")
		}
		return kept, nil
	})
	return errors.Annotatef(err, "cannot remove key %.60q", id)
}

// keepInheritedSSHKeys returns a new model's own configuration. Clients always
// send their key, which is no reason to shut out those in the model defaults.
func keepInheritedSSHKeys(own, defaults config.Model) (config.Model, error) {
	sent, err := sshkeys.Parse(own.AuthorizedKeys())
	if err != nil || len(sent) == 0 || slices.ContainsFunc(sent, func(key sshkeys.Key) bool { return !key.Internal() }) {
		return own, err
	}
	inherited, err := sshkeys.Parse(defaults.AuthorizedKeys())
	if err != nil {
		return own, err
	}
	return withSSHKeys(own, sshkeys.Union(inherited, sent...))
}
