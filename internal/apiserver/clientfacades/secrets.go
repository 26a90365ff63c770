package clientfacades

import (
	"cmp"
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/secrets"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

// maxRevealed bounds the content in one answer, so that it fits in a message.
const maxRevealed = 8 * secrets.MaxSize

func registerSecrets(r *facade.Registry) {
	f := r.Facade("Secrets", facade.OnModel, 1, 2)
	facade.Method(f, "ListSecrets", facade.ModelReader, listSecrets)
	facade.Method(f, "CreateSecrets", facade.ModelWriter, createSecrets)
	facade.Method(f, "UpdateSecrets", facade.ModelWriter, updateSecrets)
	facade.Method(f, "RemoveSecrets", facade.ModelWriter, removeSecrets)
	facade.Method(f, "GrantSecret", facade.ModelWriter, changeSecretAccess((*state.ModelState).GrantUserSecret))
	facade.Method(f, "RevokeSecret", facade.ModelWriter, changeSecretAccess((*state.ModelState).RevokeUserSecret))
}

func secretUpdate(arg params.UpsertSecretArg) (secrets.Update, error) {
	return secrets.Update{Label: arg.Label, Description: arg.Description, Content: arg.Content.Data}, refuseAny(
		feature{"external secret backends", arg.Content.ValueRef != nil},
		feature{"rotation or expiry of user secrets", arg.ExpireTime != nil || arg.RotatePolicy != "" && arg.RotatePolicy != "never"},
	)
}

func createSecrets(ctx context.Context, c *facade.Context, args params.CreateSecretArgs) (params.CreateSecretResults, error) {
	return params.CreateSecretResults{Results: each(args.Args, func(arg params.CreateSecretArg) params.CreateSecretResult {
		first, err := secretUpdate(arg.UpsertSecretArg)
		err = cmp.Or(err, refuseAny(
			feature{"choosing a secret's URI", arg.URI != ""},
			feature{"adding a secret for an owner other than the model", arg.OwnerTag != "" && arg.OwnerTag != names.NewModelTag(c.ModelUUID).String()},
		))
		var uri secrets.URI
		if err == nil {
			uri.ID, err = c.Model.AddUserSecret(ctx, first)
		}
		if err != nil {
			return params.CreateSecretResult{Error: facade.WireError(err)}
		}
		return params.CreateSecretResult{Result: uri.String()}
	})}, nil
}

func updateSecrets(ctx context.Context, c *facade.Context, args params.UpdateUserSecretArgs) (params.ErrorResults, error) {
	return errorResults(args.Args, func(arg params.UpdateUserSecretArg) error {
		update, err := secretUpdate(arg.UpsertSecretArg)
		if err != nil {
			return err
		}
		if update.Label != nil && *update.Label == "" {
			// That is how python-libjuju asks for no new name.
			update.Label = nil
		}
		return c.Model.UpdateUserSecret(ctx, cmp.Or(arg.URI, arg.ExistingLabel), update, arg.AutoPrune)
	}), nil
}

func removeSecrets(ctx context.Context, c *facade.Context, args params.DeleteSecretArgs) (params.ErrorResults, error) {
	return errorResults(args.Args, func(arg params.DeleteSecretArg) error {
		return c.Model.RemoveUserSecret(ctx, cmp.Or(arg.URI, arg.Label), arg.Revisions...)
	}), nil
}

func changeSecretAccess(change func(*state.ModelState, context.Context, string, string) error) func(context.Context, *facade.Context, params.GrantRevokeUserSecretArg) (params.ErrorResults, error) {
	return func(ctx context.Context, c *facade.Context, arg params.GrantRevokeUserSecretArg) (params.ErrorResults, error) {
		return errorResults(arg.Applications, func(application string) error {
			return change(c.Model, ctx, cmp.Or(arg.URI, arg.Label), application)
		}), nil
	}
}

func listSecrets(ctx context.Context, c *facade.Context, args params.ListSecretsArgs) (params.ListSecretResults, error) {
	if args.ShowSecrets && !c.Caller.Is(facade.ModelAdmin) {
		return params.ListSecretResults{}, refuse(errors.Unauthorized, "permission denied")
	}
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.ListSecretResults, error) {
		results := []params.ListSecretResult{}
		revealed := 0
		for _, secret := range filterSecrets(v, args.Filter) {
			result := describeSecret(v, secret)
			if args.ShowSecrets {
				latest, err := v.SecretContent(secret.ID, secret.Latest)
				if err != nil {
					return params.ListSecretResults{}, err
				}
				content, err := v.SecretContent(secret.ID, cmp.Or(args.Filter.Revision, secret.Latest))
				result.LatestRevisionChecksum = latest.Checksum()
				result.Value = &params.SecretValueResult{Data: content, Error: facade.WireError(err)}
				if revealed += content.Size(); revealed > maxRevealed {
					return params.ListSecretResults{}, refuse(errors.QuotaLimitExceeded, "one call may reveal at most %d bytes: ask for one secret at a time", maxRevealed)
				}
			}
			results = append(results, result)
		}
		return params.ListSecretResults{Results: results}, nil
	})
}

func filterSecrets(v state.ModelView, filter params.SecretsFilter) []state.Secret {
	var candidates, passed []state.Secret
	if filter.URI == "" {
		candidates = v.Secrets()
	} else if secret, err := v.FindSecret(filter.URI); err == nil {
		candidates = append(candidates, secret)
	}
	for _, secret := range candidates {
		if (filter.Label == "" || filter.Label == secret.Label) && (filter.OwnerTag == "" || filter.OwnerTag == v.SecretOwner(secret)) {
			passed = append(passed, secret)
		}
	}
	return passed
}

func describeSecret(v state.ModelView, secret state.Secret) params.ListSecretResult {
	revisions := each(v.SecretRevisions(secret.ID), func(r state.SecretRevision) params.SecretRevision {
		return params.SecretRevision{
			Revision: r.Number, BackendName: "internal", CreateTime: r.Created, UpdateTime: r.Updated, ExpireTime: optionalTime(r.Expires),
		}
	})
	return params.ListSecretResult{
		URI: secret.URI(), Version: 1, OwnerTag: v.SecretOwner(secret),
		Label: secret.Label, Description: secret.Description,
		RotatePolicy: string(secret.Policy), NextRotateTime: optionalTime(secret.Rotates),
		LatestRevision: secret.Latest, LatestExpireTime: revisions[len(revisions)-1].ExpireTime,
		CreateTime: secret.Created, UpdateTime: secret.Updated, Revisions: revisions,
		Access: each(v.SecretAccess(secret), func(a agentapi.SecretAccess) params.AccessInfo {
			return params.AccessInfo{TargetTag: a.Target, ScopeTag: a.Scope, Role: "view"}
		}),
	}
}
