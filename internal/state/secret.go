package state

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/secrets"
	"github.com/grigri-dev/grigri/internal/store"
)

const (
	// revisionOverhead is charged for each revision's records, so that the budget bounds the mirror too.
	revisionOverhead = 1 << 10
)

func (k modelKeys) secrets() string         { return k.root() + "secrets/" }
func (k modelKeys) secret(id string) string { return k.secrets() + id }
func (k modelKeys) secretUsage() string     { return k.root() + "secret-usage" }

func (k modelKeys) secretRevisions(id string) string {
	return k.root() + "secret-revisions/" + id + "/"
}

// secretRevision is the key of a revision's record, and in the bulk space of its content.
func (k modelKeys) secretRevision(id string, number int) string {
	return k.secretRevisions(id) + strconv.Itoa(number)
}

// Secret is all about a secret but its revisions.
type Secret struct {
	ID          string         `json:"id"`
	Owner       party          `json:"owner"`
	Label       string         `json:"label,omitempty"`
	Description string         `json:"description,omitempty"`
	Policy      secrets.Policy `json:"policy,omitempty"`
	Rotates     time.Time      `json:"rotates,omitzero"`
	// AutoPrune removes each older revision once nobody tracks it.
	AutoPrune bool      `json:"auto-prune,omitempty"`
	Created   time.Time `json:"created"`
	Updated   time.Time `json:"updated"`
	// Latest is the newest revision that exists, and Issued the newest that ever did.
	Latest int `json:"latest"`
	Issued int `json:"issued"`
	// Serial rises whenever Latest changes.
	Serial int           `json:"serial"`
	Grants []secretGrant `json:"grants,omitempty"`
}

// URI is such as secret:ID.
func (s Secret) URI() string { return secrets.URI{ID: s.ID}.String() }

// SecretRevision is all about a revision but its content.
type SecretRevision struct {
	Number  int       `json:"number"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
	Expires time.Time `json:"expires,omitzero"`
	// Cost is what the revision takes from the model's budget.
	Cost int `json:"cost"`
}

// Secret returns the secret with the given id.
func (v ModelView) Secret(id string) (Secret, error) {
	return find[Secret](v.r, v.keys.secret(id), "secret", secrets.URI{ID: id}.String())
}

// Secrets returns the model's secrets in order of id.
func (v ModelView) Secrets() []Secret { return records[Secret](v.r, v.keys.secrets()) }

// SecretRevisions returns a secret's revisions, oldest first.
func (v ModelView) SecretRevisions(id string) []SecretRevision {
	revisions := records[SecretRevision](v.r, v.keys.secretRevisions(id))
	slices.SortFunc(revisions, func(a, b SecretRevision) int { return cmp.Compare(a.Number, b.Number) })
	return revisions
}

func (v ModelView) latestRevision(secret Secret) SecretRevision {
	return lookup[SecretRevision](v.r, v.keys.secretRevision(secret.ID, secret.Latest))
}

// SecretContent reads a revision from disk. The caller checks who is asking.
func (v ModelView) SecretContent(id string, revision int) (secrets.Content, error) {
	content, ok := store.GetBulk[secrets.Content](v.r, v.keys.secretRevision(id, revision))
	if !ok {
		return nil, errNoRevision(id, revision)
	}
	return content, nil
}

func errNoRevision(id string, revision int) error {
	return refuse(errors.NotFound, "revision %d of secret %q not found", revision, secrets.URI{ID: id})
}

// newSecret returns a secret that has yet to be given content and saved.
func (t modelTxn) newSecret(id string, owner party, content secrets.Content) (Secret, error) {
	if uri, err := secrets.ParseURI(id); err != nil || uri.ID != id {
		return Secret{}, refuse(errors.NotValid, "secret id not valid")
	}
	switch {
	case len(content) == 0:
		return Secret{}, errors.WithType(secrets.ErrEmpty, errors.NotValid)
	case store.Has(t.r, t.keys.secret(id)) || t.scheduled(removedSecret, id):
		return Secret{}, refuse(errors.AlreadyExists, "secret %q already exists", secrets.URI{ID: id})
	}
	t.link(owner, id)
	return Secret{ID: id, Owner: owner, Created: t.now, Updated: t.now}, nil
}

// updateSecret changes the secret, for the caller to save, and its revisions.
func (t modelTxn) updateSecret(secret *Secret, update secrets.Update) error {
	if err := update.Validate(); err != nil {
		return err
	}
	changed := false
	set := func(field, value *string) {
		if value != nil && *value != *field {
			*field, changed = *value, true
		}
	}
	set(&secret.Label, update.Label)
	set(&secret.Description, update.Description)
	if update.Policy != "" && update.Policy != secret.Policy {
		secret.Policy, secret.Rotates, changed = update.Policy, update.Policy.Next(t.now), true
	}
	if len(update.Content) > 0 {
		if old, err := t.SecretContent(secret.ID, secret.Latest); err != nil || !old.Equal(update.Content) {
			t.addRevision(secret, update.Content)
			changed = true
		}
	}
	if latest := t.latestRevision(*secret); !update.Expires.IsZero() && !update.Expires.Equal(latest.Expires) {
		latest.Expires, latest.Updated, changed = update.Expires.UTC(), t.now, true
		t.tx.Put(t.keys.secretRevision(secret.ID, latest.Number), latest)
	}
	if changed {
		secret.Updated = t.now
	}
	return nil
}

func (t modelTxn) addRevision(secret *Secret, content secrets.Content) {
	revision := SecretRevision{
		Number: secret.Issued + 1, Created: t.now, Updated: t.now,
		Cost: revisionOverhead + len(secret.Label) + len(secret.Description) + content.Size(),
	}
	// A revision that replaces an expired one must not be born expired, even by a unit's fast clock.
	if expires := t.latestRevision(*secret).Expires; expires.After(t.now.Add(time.Minute)) {
		revision.Expires = expires
	}
	secret.Issued, secret.Latest = revision.Number, revision.Number
	secret.Serial++
	key := t.keys.secretRevision(secret.ID, revision.Number)
	t.tx.Put(key, revision)
	t.tx.PutBulk(key, content)
	t.chargeSecrets(revision.Cost)
}

func (v ModelView) secretUsage() int { return lookup[int](v.r, v.keys.secretUsage()) }

func (t modelTxn) chargeSecrets(cost int) { t.tx.Put(t.keys.secretUsage(), t.secretUsage()+cost) }

// saveSecret writes a secret, less the given revisions. It goes with the last of them.
func (t modelTxn) saveSecret(secret Secret, remove ...int) {
	for _, number := range remove {
		t.deleteRevision(t.keys.secretRevision(secret.ID, number))
	}
	if slices.Contains(remove, secret.Latest) {
		left := t.SecretRevisions(secret.ID)
		if len(left) == 0 {
			t.removeSecret(secret.ID)
			return
		}
		secret.Latest, secret.Updated = left[len(left)-1].Number, t.now
		secret.Serial++
	}
	t.tx.Put(t.keys.secret(secret.ID), secret)
	t.schedulePruning(secret)
}

func (t modelTxn) deleteRevision(key string) {
	if revision, ok := store.Get[SecretRevision](t.r, key); ok {
		t.tx.Delete(key)
		t.tx.DeleteBulk(key)
		t.chargeSecrets(-revision.Cost)
	}
}

// untrackedRevisions returns the older revisions that no unit tracks.
func (v ModelView) untrackedRevisions(secret Secret) []int {
	tracked := map[int]bool{secret.Latest: true}
	for _, number := range records[int](v.r, v.keys.secretParties(secret.ID)) {
		tracked[number] = true
	}
	var untracked []int
	for _, revision := range v.SecretRevisions(secret.ID) {
		if !tracked[revision.Number] {
			untracked = append(untracked, revision.Number)
		}
	}
	return untracked
}

// The kinds of Cleanup for secrets.
const (
	prunedSecret  = "pruned-secret"
	removedSecret = "removed-secret"
	removedParty  = "removed-secret-party"
)

// secretBatchSize is how many revisions one transaction deletes. Each is read from disk.
const secretBatchSize = 50

func (t modelTxn) schedulePruning(secret Secret) {
	if secret.AutoPrune {
		t.schedule(prunedSecret, secret.ID, 0)
	}
}

func (t modelTxn) stepPruneSecret(id string) (done bool) {
	secret, err := t.Secret(id)
	if err != nil || !secret.AutoPrune {
		return true
	}
	untracked := t.untrackedRevisions(secret)
	for _, number := range untracked[:min(len(untracked), secretBatchSize)] {
		t.deleteRevision(t.keys.secretRevision(id, number))
	}
	return len(untracked) <= secretBatchSize
}

// removeSecret puts a secret out of reach at once. The cleaner sweeps up its content.
func (t modelTxn) removeSecret(id string) {
	t.tx.Delete(t.keys.secret(id))
	t.schedule(removedSecret, id, 0)
}

func (t modelTxn) stepRemovedSecret(id string) (done bool) {
	revisions := store.FirstKeys(t.r, t.keys.secretRevisions(id), secretBatchSize)
	for _, key := range revisions {
		t.deleteRevision(key)
	}
	parties := store.FirstKeys(t.r, t.keys.secretParties(id), batchSize)
	for _, key := range parties {
		t.unlink(party(strings.TrimPrefix(key, t.keys.secretParties(id))), id)
	}
	return len(revisions) < secretBatchSize && len(parties) < batchSize
}
