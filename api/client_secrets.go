package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
)

var secretsFacade = clientFacade{"Secrets", 2}

// CreateSecret adds a user secret, and returns its URI.
func (c *Conn) CreateSecret(ctx context.Context, secret params.UpsertSecretArg) (string, error) {
	args := params.CreateSecretArgs{Args: []params.CreateSecretArg{{UpsertSecretArg: secret}}}
	answer, err := callFor[params.CreateSecretResults](ctx, c, secretsFacade, "CreateSecrets", args)
	if _, err := expectResults(answer.Results, 1, err); err != nil {
		return "", err
	}
	return answer.Results[0].Result, errorOrNil(answer.Results[0].Error)
}

// UpdateSecret changes a user secret.
func (c *Conn) UpdateSecret(ctx context.Context, arg params.UpdateUserSecretArg) error {
	return callForErrors(ctx, c, secretsFacade, "UpdateSecrets", params.UpdateUserSecretArgs{Args: []params.UpdateUserSecretArg{arg}})
}

// RemoveSecret removes a user secret, or some of its revisions.
func (c *Conn) RemoveSecret(ctx context.Context, arg params.DeleteSecretArg) error {
	return callForErrors(ctx, c, secretsFacade, "RemoveSecrets", params.DeleteSecretArgs{Args: []params.DeleteSecretArg{arg}})
}

// GrantSecret lets applications read a user secret.
func (c *Conn) GrantSecret(ctx context.Context, arg params.GrantRevokeUserSecretArg) error {
	return callForErrors(ctx, c, secretsFacade, "GrantSecret", arg)
}

// RevokeSecret undoes GrantSecret.
func (c *Conn) RevokeSecret(ctx context.Context, arg params.GrantRevokeUserSecretArg) error {
	return callForErrors(ctx, c, secretsFacade, "RevokeSecret", arg)
}

// ListSecrets describes the secrets that pass the filter.
func (c *Conn) ListSecrets(ctx context.Context, args params.ListSecretsArgs) ([]params.ListSecretResult, error) {
	answer, err := callFor[params.ListSecretResults](ctx, c, secretsFacade, "ListSecrets", args)
	return answer.Results, err
}
