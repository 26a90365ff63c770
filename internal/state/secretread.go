package state

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/secrets"
)

// ReadSecret returns a revision to a unit that may read it. It writes only if
// the unit's label or the revision that it tracks changes.
func (m *ModelState) ReadSecret(ctx context.Context, unit string, args agentapi.ReadSecretArgs) (agentapi.SecretValue, error) {
	return change(ctx, m, func(t modelTxn) (value agentapi.SecretValue, err error) {
		if _, err := t.liveUnit(unit); err != nil {
			return value, err
		}
		reader := t.secretReader(unit)
		secret, err := t.secretToRead(reader, args)
		if err != nil {
			return value, err
		}
		revision := t.linkOf(reader.unit, secret.ID).Revision
		if revision == 0 || args.Refresh {
			t.track(reader, secret)
		}
		if revision == 0 || args.Refresh || args.Peek {
			revision = secret.Latest
		}
		content, err := t.SecretContent(secret.ID, revision)
		if err != nil {
			return value, refuse(errors.NotFound, "%v: it was removed, and --refresh moves to the latest", err)
		}
		return agentapi.SecretValue{ID: secret.ID, Content: content}, nil
	})
}

func (t modelTxn) secretToRead(reader secretReader, args agentapi.ReadSecretArgs) (Secret, error) {
	if args.ID == "" {
		if found := t.labelled(reader, args.Label); len(found) > 0 {
			return found[0], nil
		}
		return Secret{}, notFound("consumer label", args.Label)
	}
	secret, err := t.Secret(args.ID)
	if err != nil {
		return Secret{}, err
	}
	if !t.mayRead(reader, secret) {
		// Not Unauthorized, which would tell the agent that its login has lapsed.
		return Secret{}, refuse(errors.Forbidden, "permission denied")
	}
	return secret, t.attachLabel(reader, &secret, args.Label)
}

// track moves a unit to a secret's latest revision.
func (t modelTxn) track(reader secretReader, secret Secret) {
	link := t.linkOf(reader.unit, secret.ID)
	if link.Revision == secret.Latest {
		return
	}
	if link.Revision == 0 {
		link.Since = secret.Serial
	}
	link.Revision = secret.Latest
	t.saveLink(reader.unit, link)
	t.schedulePruning(secret)
}

// labelled returns the secrets that a unit can read and knows by a label: its
// own, its application's, and then those that it labelled as a consumer.
func (v ModelView) labelled(reader secretReader, label string) []Secret {
	if label == "" {
		return nil
	}
	var found []Secret
	for _, secret := range v.ownedSecrets(reader.unit, reader.application) {
		if secret.Label == label {
			found = append(found, secret)
		}
	}
	for _, link := range records[secretLink](v.r, v.keys.secretLinks(reader.unit)) {
		if link.Label != label {
			continue
		}
		if secret, err := v.Secret(link.ID); err == nil && v.mayRead(reader, secret) {
			found = append(found, secret)
		}
	}
	return found
}

// attachLabel sets the owner's label if the unit manages the secret, and else the unit's own.
func (t modelTxn) attachLabel(reader secretReader, secret *Secret, label string) error {
	link := t.linkOf(reader.unit, secret.ID)
	if label == "" || label == link.Label || label == secret.Label && reader.is(secret.Owner) {
		return nil
	}
	update := secrets.Update{Label: &label}
	if err := update.Validate(); err != nil {
		return err
	}
	if err := t.claimLabel(reader, secret.ID, label); err != nil {
		return err
	}
	if secret.Owner == reader.unit || secret.Owner == reader.application && t.Leader(applicationOf(reader.name)) == reader.name {
		secret.Label, secret.Updated = label, t.now
		t.saveSecret(*secret)
		return t.requireManager(reader, *secret)
	}
	link.Label = label
	t.saveLink(reader.unit, link)
	return nil
}

// claimLabel refuses a label by which the unit knows another secret. One that
// the unit can no longer read gives its label up.
func (t modelTxn) claimLabel(reader secretReader, id, label string) error {
	for _, other := range t.labelled(reader, label) {
		if other.ID != id {
			return refuse(errors.AlreadyExists, "secret with label %q already exists", label)
		}
	}
	for _, link := range records[secretLink](t.r, t.keys.secretLinks(reader.unit)) {
		if link.Label == label && link.ID != id {
			link.Label = ""
			t.saveLink(reader.unit, link)
		}
	}
	return nil
}
