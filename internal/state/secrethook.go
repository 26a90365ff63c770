package state

import (
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/store"
)

// secretEvents returns the causes of the unit's secret hooks.
func (v ModelView) secretEvents(unit string) []agentapi.SecretEvent {
	reader := v.secretReader(unit)
	var events []agentapi.SecretEvent
	for _, link := range records[secretLink](v.r, v.keys.secretLinks(reader.unit)) {
		secret, err := v.Secret(link.ID)
		if err != nil || link.Revision == 0 || secret.Serial == link.Since || !v.mayRead(reader, secret) {
			continue
		}
		if link.Label == "" && reader.is(secret.Owner) {
			link.Label = secret.Label
		}
		events = append(events, agentapi.SecretEvent{Kind: agentapi.SecretChanged, URI: secret.URI(), Label: link.Label, Serial: secret.Serial})
	}
	managed := []party{reader.unit}
	// In this order, so that a change of leader wakes nobody in an application with no secrets.
	if len(v.ownedSecrets(reader.application)) > 0 && v.Leader(applicationOf(unit)) == unit {
		managed = append(managed, reader.application)
	}
	for _, secret := range v.ownedSecrets(managed...) {
		add := func(event agentapi.SecretEvent) {
			event.URI, event.Label, event.AsLeader = secret.URI(), secret.Label, secret.Owner == reader.application
			events = append(events, event)
		}
		if !secret.Rotates.IsZero() {
			add(agentapi.SecretEvent{Kind: agentapi.SecretRotate, Due: secret.Rotates})
		}
		for _, revision := range v.SecretRevisions(secret.ID) {
			if !revision.Expires.IsZero() {
				add(agentapi.SecretEvent{Kind: agentapi.SecretExpired, Revision: revision.Number, Due: revision.Expires})
			}
		}
		// A charm that ignores secret-remove must not make its snapshot grow without end.
		untracked := v.untrackedRevisions(secret)
		for _, number := range untracked[max(0, len(untracked)-batchSize):] {
			add(agentapi.SecretEvent{Kind: agentapi.SecretRemove, Revision: number})
		}
	}
	return events
}

// OwnSecrets describes the secrets of a unit and of its application.
func (v ModelView) OwnSecrets(unit string) ([]agentapi.SecretInfo, error) {
	if _, err := v.liveUnit(unit); err != nil {
		return nil, err
	}
	reader := v.secretReader(unit)
	var infos []agentapi.SecretInfo
	for _, secret := range v.ownedSecrets(reader.unit, reader.application) {
		infos = append(infos, agentapi.SecretInfo{
			ID: secret.ID, ForApplication: secret.Owner == reader.application, Revision: secret.Latest,
			Label: secret.Label, Description: secret.Description, Policy: secret.Policy,
			Expires: v.latestRevision(secret).Expires, Rotates: secret.Rotates, Access: v.SecretAccess(secret),
		})
	}
	return infos, nil
}

// applySecretChanges commits what a hook did to secrets. Labels and the budget
// are checked last, so that a hook may replace one secret with another.
func (t modelTxn) applySecretChanges(unit Unit, changes []agentapi.SecretChange) error {
	if len(changes) == 0 {
		return nil
	}
	reader := t.secretReader(unit.Name)
	hasContent := slices.ContainsFunc(changes, func(c agentapi.SecretChange) bool { return len(c.Content) > 0 })
	var usage int
	if hasContent {
		usage = t.secretUsage()
	}
	for _, change := range changes {
		if err := t.applySecretChange(reader, change); err != nil {
			return errors.Annotatef(err, "cannot change secret %.20q", change.ID)
		}
	}
	for _, change := range changes {
		if change.Label != nil && !change.Remove {
			if err := t.claimLabel(reader, change.ID, *change.Label); err != nil {
				return err
			}
		}
	}
	if hasContent && t.secretUsage() > usage {
		return t.checkSecretBudget()
	}
	return nil
}

func (t modelTxn) applySecretChange(reader secretReader, change agentapi.SecretChange) error {
	secret, err := t.Secret(change.ID)
	switch {
	case change.Create && change.ForApplication:
		secret, err = t.newSecret(change.ID, reader.application, change.Content)
	case change.Create:
		secret, err = t.newSecret(change.ID, reader.unit, change.Content)
	case errors.Is(err, errors.NotFound) && (change.Remove || len(change.Content) == 0):
		// It is gone already, and no content is lost by saying nothing.
		return nil
	}
	if err != nil {
		return err
	}
	if err := t.requireManager(reader, secret); err != nil {
		return err
	}
	if change.Remove {
		t.removeSecret(secret.ID)
		return nil
	}

	before := secret
	if err := t.updateSecret(&secret, change.Update); err != nil {
		return err
	}
	if change.Rotating && secret.Issued > before.Issued && secret.Policy == before.Policy {
		// The unit's clock may be ahead of this one.
		last := t.now
		if before.Rotates.After(last) {
			last = before.Rotates
		}
		secret.Rotates = secret.Policy.Next(last)
	}
	for _, access := range change.Access {
		if err := t.applyAccessChange(reader, &secret, access); err != nil {
			return err
		}
	}
	if change.Track {
		t.track(reader, secret)
	}
	t.saveSecret(secret, change.RemoveRevisions...)
	return nil
}

// requireManager makes the transaction apply only while the unit may change the secret.
func (t modelTxn) requireManager(reader secretReader, secret Secret) error {
	switch secret.Owner {
	case reader.unit:
		return nil
	case reader.application:
		return t.requireLeader(reader.name)
	}
	return refuse(errors.Forbidden, "permission denied: it belongs to another owner")
}

// applyAccessChange drops a grant whose relation or target has been removed meanwhile.
func (t modelTxn) applyAccessChange(reader secretReader, secret *Secret, change agentapi.SecretAccessChange) error {
	target, exists := t.namedParty(change.Target)
	if change.Revoke {
		secret.revoke(target, change.Relation)
		return nil
	}
	if change.Relation == nil {
		return refuse(errors.NotValid, "a grant needs a relation")
	}
	relation, related := store.Get[Relation](t.r, t.keys.relation(*change.Relation))
	if !related || !exists {
		return nil
	}
	if _, other, ok := relation.Ends(applicationOf(reader.name)); !ok || other.Application != applicationOf(change.Target) {
		return refuse(errors.Forbidden, "permission denied: %s is not at the other end of relation %d", change.Target, relation.ID)
	}
	t.grant(secret, target, change.Relation)
	return nil
}
