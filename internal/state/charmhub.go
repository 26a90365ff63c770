package state

import (
	"context"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/charm"
)

// Update is what Charmhub last had in a channel, when the application ran the charm From.
type Update struct {
	From    string `json:"from"`
	Channel string `json:"channel"`
	URL     string `json:"url"`
}

// CharmhubChannel is the channel that the application follows. It is empty for a local charm.
func (a Application) CharmhubChannel() string {
	if !strings.HasPrefix(a.CharmURL, charm.SchemaCharmhub+":") {
		return ""
	}
	return a.Channel
}

// CanUpgradeTo is the URL of another revision that the application's channel is known to have.
func (a Application) CanUpgradeTo() string {
	if a.Update.From != a.CharmURL || a.Update.Channel != a.Channel || a.Update.URL == a.CharmURL {
		return ""
	}
	return a.Update.URL
}

// AddCharmhubCharm records a charm under its URL on Charmhub. Its archive is in the blob store.
func (m *ModelState) AddCharmhubCharm(ctx context.Context, ch Charm) error {
	err := m.update(ctx, func(t modelTxn) error {
		if known, err := t.Charm(ch.URL); err == nil && known.SHA256 != ch.SHA256 {
			return refuse(errors.AlreadyExists, "the model has other content under that revision\nHas charmhub-url changed?")
		}
		t.pruneCharms()
		ch.Added = t.now
		t.tx.Put(t.keys.charm(ch.URL), ch)
		return t.checkModelAlive()
	})
	return errors.Annotatef(err, "cannot add charm %q", ch.URL)
}

// RecordUpdate notes what an application's channel has. An application that has gone is no error.
func (m *ModelState) RecordUpdate(ctx context.Context, name string, update Update) error {
	return m.update(ctx, func(t modelTxn) error {
		if application, err := t.Application(name); err == nil && application.Update != update {
			application.Update = update
			t.tx.Put(t.keys.application(name), application)
		}
		return nil
	})
}
