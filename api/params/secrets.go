package params

import "time"

// SecretContentParams is a secret's content. Its values are base64 on the wire.
type SecretContentParams struct {
	Data     map[string][]byte `json:"data,omitempty"`
	ValueRef *SecretValueRef   `json:"value-ref,omitempty"`
}

// SecretValueRef points into an external backend, which Grigri refuses.
type SecretValueRef struct {
	BackendID  string `json:"backend-id"`
	RevisionID string `json:"revision-id"`
}

// UpsertSecretArg is what can be set on a secret. A user secret's label is its name.
type UpsertSecretArg struct {
	Label        *string             `json:"label,omitempty"`
	Description  *string             `json:"description,omitempty"`
	Content      SecretContentParams `json:"content,omitzero"`
	RotatePolicy string              `json:"rotate-policy,omitempty"`
	ExpireTime   *time.Time          `json:"expire-time,omitempty"`
}

// CreateSecretArg describes a new user secret.
type CreateSecretArg struct {
	UpsertSecretArg
	URI      string `json:"uri,omitempty"`
	OwnerTag string `json:"owner-tag"`
}

// CreateSecretArgs is the argument of Secrets.CreateSecrets.
type CreateSecretArgs struct {
	Args []CreateSecretArg `json:"args"`
}

// CreateSecretResult is a new secret's URI.
type CreateSecretResult struct {
	Result string `json:"result"`
	Error  *Error `json:"error,omitempty"`
}

// CreateSecretResults is the result of Secrets.CreateSecrets.
type CreateSecretResults struct {
	Results []CreateSecretResult `json:"results"`
}

// UpdateUserSecretArg changes the secret with the URI, or else with the ExistingLabel.
type UpdateUserSecretArg struct {
	UpsertSecretArg
	URI           string `json:"uri"`
	ExistingLabel string `json:"existing-label"`
	AutoPrune     *bool  `json:"auto-prune,omitempty"`
}

// UpdateUserSecretArgs is the argument of Secrets.UpdateSecrets.
type UpdateUserSecretArgs struct {
	Args []UpdateUserSecretArg `json:"args"`
}

// DeleteSecretArg removes some revisions of a secret, or with none the whole of it.
type DeleteSecretArg struct {
	URI       string `json:"uri"`
	Label     string `json:"label"`
	Revisions []int  `json:"revisions,omitempty"`
}

// DeleteSecretArgs is the argument of Secrets.RemoveSecrets.
type DeleteSecretArgs struct {
	Args []DeleteSecretArg `json:"args"`
}

// GrantRevokeUserSecretArg is the argument of Secrets.GrantSecret and RevokeSecret.
type GrantRevokeUserSecretArg struct {
	URI          string   `json:"uri"`
	Label        string   `json:"label"`
	Applications []string `json:"applications"`
}

// SecretsFilter narrows a list of secrets. Revision chooses the content that is shown.
type SecretsFilter struct {
	URI      string `json:"uri,omitempty"`
	Label    string `json:"label,omitempty"`
	OwnerTag string `json:"owner-tag,omitempty"`
	Revision int    `json:"revision,omitempty"`
}

// ListSecretsArgs is the argument of Secrets.ListSecrets.
type ListSecretsArgs struct {
	ShowSecrets bool          `json:"show-secrets"`
	Filter      SecretsFilter `json:"filter"`
}

// ListSecretResults is the result of Secrets.ListSecrets.
type ListSecretResults struct {
	Results []ListSecretResult `json:"results"`
}

// ListSecretResult describes a secret. The checksum and the value are given only with ShowSecrets.
type ListSecretResult struct {
	URI                    string             `json:"uri"`
	Version                int                `json:"version"`
	OwnerTag               string             `json:"owner-tag"`
	Label                  string             `json:"label,omitempty"`
	Description            string             `json:"description,omitempty"`
	RotatePolicy           string             `json:"rotate-policy,omitempty"`
	NextRotateTime         *time.Time         `json:"next-rotate-time,omitempty"`
	LatestRevision         int                `json:"latest-revision"`
	LatestRevisionChecksum string             `json:"latest-revision-checksum"`
	LatestExpireTime       *time.Time         `json:"latest-expire-time,omitempty"`
	CreateTime             time.Time          `json:"create-time"`
	UpdateTime             time.Time          `json:"update-time"`
	Revisions              []SecretRevision   `json:"revisions"`
	Access                 []AccessInfo       `json:"access,omitempty"`
	Value                  *SecretValueResult `json:"value,omitempty"`
}

// SecretRevision describes one revision.
type SecretRevision struct {
	Revision    int        `json:"revision"`
	BackendName string     `json:"backend-name,omitempty"`
	CreateTime  time.Time  `json:"create-time"`
	UpdateTime  time.Time  `json:"update-time"`
	ExpireTime  *time.Time `json:"expire-time,omitempty"`
}

// AccessInfo is a grant on a secret.
type AccessInfo struct {
	TargetTag string `json:"target-tag"`
	ScopeTag  string `json:"scope-tag"`
	Role      string `json:"role"`
}

// SecretValueResult is the content of a revision.
type SecretValueResult struct {
	Data  map[string][]byte `json:"data,omitempty"`
	Error *Error            `json:"error,omitempty"`
}
