package clientfacades

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/clouddef"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func registerCloud(r *facade.Registry) {
	f := r.Facade("Cloud", facade.OnController, 7)
	facade.Query(f, "Clouds", facade.User, allClouds)
	facade.Method(f, "Cloud", facade.User, namedClouds)
	facade.Action(f, "AddCloud", facade.Superuser, addCloud)
	facade.Method(f, "UpdateCloud", facade.Superuser, updateClouds)
	facade.Method(f, "RemoveClouds", facade.Superuser, removeClouds)
	facade.Method(f, "UpdateCredentialsCheckModels", facade.User, updateCredentials)
	facade.Method(f, "RevokeCredentialsCheckModels", facade.User, revokeCredentials)
	facade.Method(f, "CredentialContents", facade.User, credentialContents)
}

func cloudTag(own cloud.Cloud) string { return names.NewCloudTag(own.Name).String() }

// optionalCloud returns the name in a tag, or "" for no tag.
func optionalCloud(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	tag, err := parseTag(names.ParseCloudTag, text)
	return tag.Id(), err
}

func taggedCloud(v state.View, text string) (state.NamedCloud, error) {
	tag, err := parseTag(names.ParseCloudTag, text)
	if err != nil {
		return state.NamedCloud{}, err
	}
	return v.CloudCalled(tag.Id())
}

// shownCloud leaves out model defaults, which may hold a proxy's password, unless the caller may read those.
func shownCloud(c *facade.Context, known state.NamedCloud) params.Cloud {
	if !c.Caller.Is(facade.Superuser) {
		known.Definition.Config, known.Definition.RegionConfig = nil, nil
	}
	return known.Definition
}

// allClouds writes a params.CloudsResult with the controller's own cloud
// first, since python-libjuju adds models to whichever comes first.
func allClouds(ctx context.Context, c *facade.Context) (json.RawMessage, error) {
	return state.Read(ctx, c.State, func(v state.View) (json.RawMessage, error) {
		var members []string
		for _, known := range v.Clouds() {
			definition, err := json.Marshal(shownCloud(c, known))
			if err != nil {
				return nil, errors.Trace(err)
			}
			members = append(members, fmt.Sprintf("%q:%s", names.NewCloudTag(known.Name).String(), definition))
		}
		return json.RawMessage(`{"clouds":{` + strings.Join(members, ",") + `}}`), nil
	})
}

func namedClouds(ctx context.Context, c *facade.Context, args params.Entities) (params.CloudResults, error) {
	return state.Read(ctx, c.State, func(v state.View) (params.CloudResults, error) {
		return params.CloudResults{Results: each(args.Entities, func(entity params.Entity) params.CloudResult {
			known, err := taggedCloud(v, entity.Tag)
			if err != nil {
				return params.CloudResult{Error: facade.WireError(err)}
			}
			return params.CloudResult{Cloud: new(shownCloud(c, known))}
		})}, nil
	})
}

func addCloud(ctx context.Context, c *facade.Context, args params.AddCloudArgs) error {
	return c.State.AddCloud(ctx, state.NamedCloud{Name: args.Name, Definition: args.Cloud})
}

func updateClouds(ctx context.Context, c *facade.Context, args params.UpdateCloudArgs) (params.ErrorResults, error) {
	return errorResults(args.Clouds, func(arg params.AddCloudArgs) error {
		return c.State.UpdateCloud(ctx, state.NamedCloud{Name: arg.Name, Definition: arg.Cloud})
	}), nil
}

func removeClouds(ctx context.Context, c *facade.Context, args params.Entities) (params.ErrorResults, error) {
	return errorResults(args.Entities, func(entity params.Entity) error {
		tag, err := parseTag(names.ParseCloudTag, entity.Tag)
		if err != nil {
			return err
		}
		return c.State.RemoveCloud(ctx, tag.Id())
	}), nil
}

// ownCredential reads the tag of a credential that the caller may use or
// change: one of their own, or for a superuser anybody's.
func ownCredential(c *facade.Context, text string) (names.CloudCredentialTag, error) {
	tag, err := parseTag(names.ParseCloudCredentialTag, text)
	if err == nil && tag.Owner().Id() != c.Caller.Tag.Id() && !c.Caller.Is(facade.Superuser) {
		err = facade.ErrPermission
	}
	return tag, err
}

func updateCredentials(ctx context.Context, c *facade.Context, args params.UpdateCredentialArgs) (params.UpdateCredentialResults, error) {
	return params.UpdateCredentialResults{Results: each(args.Credentials, func(arg params.TaggedCredential) params.UpdateCredentialResult {
		tag, err := ownCredential(c, arg.Tag)
		if err == nil {
			err = c.State.SetCloudCredential(ctx, tag, arg.Credential)
		}
		return params.UpdateCredentialResult{Tag: arg.Tag, Error: facade.WireError(err)}
	})}, nil
}

func revokeCredentials(ctx context.Context, c *facade.Context, args params.RevokeCredentialArgs) (params.ErrorResults, error) {
	return errorResults(args.Credentials, func(arg params.RevokeCredentialArg) error {
		tag, err := ownCredential(c, arg.Tag)
		if err != nil {
			return err
		}
		return c.State.RemoveCloudCredential(ctx, tag, arg.Force)
	}), nil
}

// credentialContents shows callers their own credentials, and nobody else's.
func credentialContents(ctx context.Context, c *facade.Context, args params.CloudCredentialArgs) (params.CredentialContentResults, error) {
	show := func(credential state.CloudCredential) params.CredentialContentResult {
		if !args.IncludeSecrets {
			credential.Content = clouddef.Redact(credential.Content)
		}
		tag := credential.Tag()
		return params.CredentialContentResult{Result: &params.ControllerCredentialInfo{
			Content: params.CredentialContent{Name: tag.Name(), Cloud: tag.Cloud().Id(), CloudCredential: credential.Content},
		}}
	}
	return state.Read(ctx, c.State, func(v state.View) (params.CredentialContentResults, error) {
		if len(args.Credentials) == 0 {
			return params.CredentialContentResults{Results: each(v.CloudCredentials(c.Caller.Tag.Id()), show)}, nil
		}
		return params.CredentialContentResults{Results: each(args.Credentials, func(arg params.CloudCredentialArg) params.CredentialContentResult {
			var credential state.CloudCredential
			tag, err := clouddef.CredentialTag(arg.CloudName, c.Caller.Tag.Id(), arg.CredentialName)
			if err == nil {
				credential, err = v.CloudCredential(tag)
			}
			if err != nil {
				return params.CredentialContentResult{Error: facade.WireError(err)}
			}
			return show(credential)
		})}, nil
	})
}

func changeModelCredentials(ctx context.Context, c *facade.Context, args params.ChangeModelCredentialsParams) (params.ErrorResults, error) {
	return errorResults(args.Models, func(arg params.ChangeModelCredentialParams) error {
		model, err := administered(ctx, c, arg.ModelTag)
		if err != nil {
			return err
		}
		tag, err := ownCredential(c, arg.CloudCredentialTag)
		if err != nil {
			return err
		}
		return model.SetCloudCredential(ctx, tag)
	}), nil
}
