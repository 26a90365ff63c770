package state

import (
	"context"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/clouddef"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

const (
	cloudCredentialsPrefix = "cloud-credentials/"

	maxCloudCredentials    = 100
	maxCloudCredentialSize = 64 << 10
)

// CloudCredential is a user's login to a cloud. No provider needs one: it is
// held for the trusted applications of the models that name it.
type CloudCredential struct {
	// ID is "cloud/owner/name".
	ID      string                 `json:"id"`
	Content params.CloudCredential `json:"content"`
}

// Tag identifies the credential.
func (c CloudCredential) Tag() names.CloudCredentialTag { return names.NewCloudCredentialTag(c.ID) }

func cloudCredentialsOf(user string) string { return cloudCredentialsPrefix + user + "/" }

func cloudCredentialKey(tag names.CloudCredentialTag) string {
	return cloudCredentialsOf(tag.Owner().Id()) + tag.Cloud().Id() + "/" + tag.Name()
}

// CloudCredentials returns a user's credentials, by cloud and name.
func (v View) CloudCredentials(user string) []CloudCredential {
	return records[CloudCredential](v.r, cloudCredentialsOf(user))
}

// CloudCredential returns one credential.
func (v View) CloudCredential(tag names.CloudCredentialTag) (CloudCredential, error) {
	return find[CloudCredential](v.r, cloudCredentialKey(v.underCloudsName(tag)), "credential", tag.Id())
}

// underCloudsName returns tag with the name by which the controller knows its cloud.
func (v View) underCloudsName(tag names.CloudCredentialTag) names.CloudCredentialTag {
	if found, err := v.CloudCalled(tag.Cloud().Id()); err == nil {
		return names.NewCloudCredentialTag(found.Name + "/" + tag.Owner().Id() + "/" + tag.Name())
	}
	return tag
}

// SetCloudCredential adds or replaces a credential.
func (st *State) SetCloudCredential(ctx context.Context, tag names.CloudCredentialTag, content params.CloudCredential) error {
	err := st.update(ctx, func(t txn) error {
		owner := tag.Owner().Id()
		if _, err := t.User(owner); err != nil {
			return err
		}
		target, err := t.CloudCalled(tag.Cloud().Id())
		if err != nil {
			return err
		}
		saved, err := clouddef.CredentialTag(target.Name, owner, tag.Name())
		if err != nil {
			return err
		}
		if !store.Has(t.r, cloudCredentialKey(saved)) && len(store.Keys(t.r, cloudCredentialsOf(owner))) >= maxCloudCredentials {
			return refuse(errors.QuotaLimitExceeded, "a user may have at most %d", maxCloudCredentials)
		}
		whole := map[string]string{"auth-type " + content.AuthType: ""}
		maps.Copy(whole, content.Attributes)
		if err := checkSize("a credential", whole, maxCloudCredentialSize); err != nil {
			return err
		}
		t.tx.Put(cloudCredentialKey(saved), CloudCredential{ID: saved.Id(), Content: content})
		return clouddef.CheckCredential(content, target.Definition)
	})
	return errors.Annotatef(err, "cannot save credential %.100q", tag.Name())
}

// RemoveCloudCredential deletes a credential. With force, the models that have it are left with none.
func (st *State) RemoveCloudCredential(ctx context.Context, tag names.CloudCredentialTag, force bool) error {
	err := st.update(ctx, func(t txn) error {
		credential, err := t.CloudCredential(tag)
		if err != nil {
			return err
		}
		if models := t.modelsWith(credential); len(models) > 0 && !force {
			return refuse(errors.Forbidden, "it is in use by %s\nPass --force to take it from there too.", listModels(models))
		}
		t.tx.Reclaims()
		t.removeCloudCredential(credential)
		return nil
	})
	return errors.Annotatef(err, "cannot remove credential %.100q", tag.Name())
}

func (v View) modelsWith(credential CloudCredential) []Model {
	return slices.DeleteFunc(v.Models(), func(m Model) bool { return m.Credential != credential.ID })
}

func (t txn) removeCloudCredential(credential CloudCredential) {
	for _, model := range t.modelsWith(credential) {
		model.Credential = ""
		t.tx.Put(modelKey(model.UUID), model)
	}
	t.tx.Delete(cloudCredentialKey(credential.Tag()))
}

// credentialFor returns the ID of a credential, if it exists and is for the named cloud.
func (v View) credentialFor(cloudName string, tag names.CloudCredentialTag) (string, error) {
	if tag.IsZero() {
		return "", nil
	}
	credential, err := v.CloudCredential(tag)
	if err == nil && credential.Tag().Cloud().Id() != cloudName {
		return "", refuse(errors.NotValid, "credential %q is not for cloud %q", tag.Id(), cloudName)
	}
	return credential.ID, err
}

// SetCloudCredential gives the model a credential for its cloud.
func (m *ModelState) SetCloudCredential(ctx context.Context, tag names.CloudCredentialTag) error {
	err := m.update(ctx, func(t modelTxn) (err error) {
		model := t.Model()
		model.Credential, err = t.credentialFor(t.Cloud().Name, tag)
		t.tx.Put(modelKey(model.UUID), model)
		return err
	})
	return errors.Annotate(err, "cannot change the model's credential")
}

func (v ModelView) cloudCredential() params.CloudCredential {
	if id := v.Model().Credential; id != "" {
		return lookup[CloudCredential](v.r, cloudCredentialKey(names.NewCloudCredentialTag(id))).Content
	}
	return params.CloudCredential{AuthType: clouddef.NoAuth}
}
