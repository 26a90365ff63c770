package cli

import (
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/sshkeys"
)

// authorizeClient adds this client's key to a new model's settings. The key may
// be new, so the caller must keep it, and call checkClientKey, once the model exists.
func (inv *invocation) authorizeClient(settings map[string]string) (clientstore.SSHKey, error) {
	store, err := clientstore.Locate(inv.Getenv)
	if err != nil {
		return clientstore.SSHKey{}, err
	}
	keys, err := sshkeys.Parse(settings[config.AuthorizedKeysKey])
	if err != nil {
		return clientstore.SSHKey{}, errors.Annotatef(err, "cannot set %q", config.AuthorizedKeysKey)
	}
	own, err := store.SSHKey()
	if err != nil {
		return clientstore.SSHKey{}, err
	}
	settings[config.AuthorizedKeysKey] = sshkeys.Format(sshkeys.Union(keys, own.Public))
	return own, nil
}

// checkClientKey warns if a new model was given a key that lost the race to be the client's.
func (inv *invocation) checkClientKey(given clientstore.SSHKey) {
	store, err := clientstore.Locate(inv.Getenv)
	if err != nil {
		return
	}
	if kept, err := store.SSHKey(); err == nil && !kept.Public.Same(given.Public) {
		inv.warnf("another command gave this client a new SSH key meanwhile\nFor \"grigri ssh\" to work, run: grigri add-ssh-key '%s'", kept.Public)
	}
}
