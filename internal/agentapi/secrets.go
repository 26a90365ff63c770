package agentapi

import (
	"context"
	"time"

	"github.com/grigri-dev/grigri/internal/secrets"
)

// The kinds of SecretEvent, which are the names of their hooks.
const (
	SecretExpired = "secret-expired"
	SecretRotate  = "secret-rotate"
	SecretChanged = "secret-changed"
	SecretRemove  = "secret-remove"
)

// SecretEvent is a fact about a secret that calls for a hook, now or at a set
// time. It stays in the unit's snapshot for as long as it holds.
type SecretEvent struct {
	Kind string `json:"kind"`
	// URI is in the short form that add-secret prints, since charms compare it with their options.
	URI string `json:"uri"`
	// Label is this unit's name for the secret.
	Label string `json:"label,omitempty"`
	// Revision is the one that has expired, or that nobody tracks.
	Revision int `json:"revision,omitempty"`
	// Serial tells one change of a secret from the next.
	Serial int `json:"serial,omitempty"`
	// Due is set for expiry and rotation.
	Due time.Time `json:"due,omitzero"`
	// AsLeader says that the event is for whichever unit leads the application.
	AsLeader bool `json:"as-leader,omitempty"`
}

// SecretChange is all that one hook did to a secret.
type SecretChange struct {
	ID string `json:"id"`
	// Create makes the secret, for the application if ForApplication and else for the unit.
	Create         bool `json:"create,omitempty"`
	ForApplication bool `json:"for-application,omitempty"`
	secrets.Update
	// Rotating says that the hook is this secret's secret-rotate.
	Rotating bool `json:"rotating,omitempty"`
	// Track moves the unit to the revision that the change makes.
	Track bool `json:"track,omitempty"`
	// Access is applied in order.
	Access          []SecretAccessChange `json:"access,omitempty"`
	RemoveRevisions []int                `json:"remove-revisions,omitempty"`
	// Remove removes the whole secret, whatever else is set.
	Remove bool `json:"remove,omitempty"`
}

// SecretAccessChange grants or revokes the right to read.
type SecretAccessChange struct {
	Revoke bool `json:"revoke,omitempty"`
	// Target is the name of an application or a unit.
	Target string `json:"target"`
	// Relation is what a grant lasts for. A revocation without one applies to all.
	Relation *int `json:"relation,omitempty"`
}

// SecretAccess is a grant, in tags.
type SecretAccess struct {
	Target string `json:"target"`
	Scope  string `json:"scope"`
}

// SecretInfo describes a secret to its owner.
type SecretInfo struct {
	ID             string         `json:"id"`
	ForApplication bool           `json:"for-application,omitempty"`
	Revision       int            `json:"revision"`
	Label          string         `json:"label,omitempty"`
	Description    string         `json:"description,omitempty"`
	Policy         secrets.Policy `json:"policy,omitempty"`
	Expires        time.Time      `json:"expires,omitzero"`
	Rotates        time.Time      `json:"rotates,omitzero"`
	Access         []SecretAccess `json:"access,omitempty"`
}

// OwnSecrets describes the secrets of the unit and of its application.
func (u Uniter) OwnSecrets(ctx context.Context) ([]SecretInfo, error) {
	return ask[[]SecretInfo](ctx, u.facade, "OwnSecrets", nil)
}

// ReadSecretArgs names a secret by id or label. Given both, the label is attached to the secret.
type ReadSecretArgs struct {
	ID    string `json:"id,omitempty"`
	Label string `json:"label,omitempty"`
	// Peek reads the latest revision, and Refresh also tracks it from now on.
	Peek    bool `json:"peek,omitempty"`
	Refresh bool `json:"refresh,omitempty"`
}

// SecretValue is the content of one revision.
type SecretValue struct {
	ID      string          `json:"id"`
	Content secrets.Content `json:"content"`
}

// ReadSecret returns the revision that the unit tracks, which is the latest at its first read.
func (u Uniter) ReadSecret(ctx context.Context, args ReadSecretArgs) (SecretValue, error) {
	return ask[SecretValue](ctx, u.facade, "ReadSecret", args)
}
