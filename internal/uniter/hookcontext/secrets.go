package hookcontext

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/secrets"
)

// maxPendingSecrets bounds the content that one hook writes, so that its commit fits in a message.
const maxPendingSecrets = 8 * secrets.MaxSize

const errNotSecretLeader = errors.ConstError("this unit is not the leader")

// secretState is what a hook has read of secrets, and done to them.
type secretState struct {
	// own has those of the unit and its application as the controller gave them, once fetched.
	own     []agentapi.SecretInfo
	fetched bool
	changes []*agentapi.SecretChange
}

// pending returns the change to a secret. It is empty, and not kept, if there is none yet.
func (s *secretState) pending(id string) *agentapi.SecretChange {
	for _, change := range s.changes {
		if change.ID == id {
			return change
		}
	}
	return &agentapi.SecretChange{ID: id}
}

// labelled returns the id of the secret that this hook gave a label, or "".
func (s *secretState) labelled(label string) string {
	for _, change := range s.changes {
		if change.Label != nil && *change.Label == label && label != "" {
			return change.ID
		}
	}
	return ""
}

func (s *secretState) update(change *agentapi.SecretChange, update secrets.Update) error {
	size := update.Content.Size()
	for _, other := range s.changes {
		if other != change {
			size += other.Content.Size()
		}
	}
	if size > maxPendingSecrets {
		return errors.Errorf("one hook may write at most %d bytes of secrets", maxPendingSecrets)
	}
	if update.Label != nil {
		if id := s.labelled(*update.Label); id != "" && id != change.ID {
			return errors.AlreadyExistsf("secret with label %q", *update.Label)
		}
		change.Label = update.Label
	}
	change.Description = cmp.Or(update.Description, change.Description)
	change.Policy = cmp.Or(update.Policy, change.Policy)
	change.Expires = cmp.Or(update.Expires, change.Expires)
	if len(update.Content) > 0 {
		change.Content = update.Content
	}
	return nil
}

// Now is the time by the agent's clock.
func (c *Context) Now() time.Time { return c.config.Clock.Now() }

func (c *Context) ownSecrets(ctx context.Context) ([]agentapi.SecretInfo, error) {
	if !c.secrets.fetched {
		own, err := c.client.OwnSecrets(ctx)
		if err != nil {
			return nil, errors.Annotate(err, "cannot list the unit's secrets")
		}
		c.secrets.own, c.secrets.fetched = own, true
	}
	return c.secrets.own, nil
}

func (c *Context) requireSecretLeader(ctx context.Context) error {
	return c.asLeader(ctx, errNotSecretLeader, func() error { return nil })
}

// AddSecret buffers a new secret, of the application or else of the unit.
func (c *Context) AddSecret(ctx context.Context, forApplication bool, first secrets.Update) (secrets.URI, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if forApplication {
		if err := c.requireSecretLeader(ctx); err != nil {
			return secrets.URI{}, err
		}
	}
	change := &agentapi.SecretChange{ID: secrets.NewID(), Create: true, ForApplication: forApplication}
	if err := c.secrets.update(change, first); err != nil {
		return secrets.URI{}, err
	}
	c.secrets.changes = append(c.secrets.changes, change)
	return secrets.URI{Model: c.config.ModelUUID, ID: change.ID}, nil
}

// changeSecret buffers what edit does. As in Juju, it is the commit that refuses
// a change to the secret of another owner.
func (c *Context) changeSecret(ctx context.Context, uri secrets.URI, edit func(*agentapi.SecretChange) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	id, err := uri.In(c.config.ModelUUID)
	if err != nil {
		return err
	}
	own, err := c.ownSecrets(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(own, func(info agentapi.SecretInfo) bool { return info.ID == id && info.ForApplication }) {
		if err := c.requireSecretLeader(ctx); err != nil {
			return err
		}
	}
	change := c.secrets.pending(id)
	if err := edit(change); err != nil {
		return err
	}
	if !slices.Contains(c.secrets.changes, change) {
		c.secrets.changes = append(c.secrets.changes, change)
	}
	return nil
}

// UpdateSecret buffers an update. Several in one hook make one revision.
func (c *Context) UpdateSecret(ctx context.Context, uri secrets.URI, update secrets.Update) error {
	return c.changeSecret(ctx, uri, func(change *agentapi.SecretChange) error {
		if change.Remove {
			return errors.NotFoundf("secret %q", uri)
		}
		return c.secrets.update(change, update)
	})
}

// RemoveSecret buffers the removal of a revision, or with zero of the whole secret.
func (c *Context) RemoveSecret(ctx context.Context, uri secrets.URI, revision int) error {
	return c.changeSecret(ctx, uri, func(change *agentapi.SecretChange) error {
		if revision == 0 {
			*change = agentapi.SecretChange{ID: change.ID, Remove: true}
		} else {
			change.RemoveRevisions = append(change.RemoveRevisions, revision)
		}
		return nil
	})
}

// ChangeSecretAccess buffers a grant or a revocation.
func (c *Context) ChangeSecretAccess(ctx context.Context, uri secrets.URI, access agentapi.SecretAccessChange) error {
	return c.changeSecret(ctx, uri, func(change *agentapi.SecretChange) error {
		change.Access = append(change.Access, access)
		return nil
	})
}

// ReadSecret returns a secret's content. With the zero URI, args.Label finds it.
func (c *Context) ReadSecret(ctx context.Context, uri secrets.URI, args agentapi.ReadSecretArgs) (_ secrets.Content, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if args.ID, err = uri.In(c.config.ModelUUID); err != nil {
		return nil, err
	}
	if id := c.secrets.labelled(args.Label); id != "" && cmp.Or(args.ID, id) == id {
		// The label is buffered, so the controller must not hear of it yet.
		args.ID, args.Label = id, ""
	}
	if change := c.secrets.pending(args.ID); change.Create {
		if args.Label != "" {
			err = c.secrets.update(change, secrets.Update{Label: &args.Label})
		}
		return change.Content, err
	}
	value, err := c.client.ReadSecret(ctx, args)
	if err != nil {
		return nil, err
	}
	switch change := c.secrets.pending(value.ID); {
	case change.Remove:
		return nil, errors.NotFoundf("secret %q", secrets.URI{ID: value.ID})
	case len(change.Content) > 0 && (args.Peek || args.Refresh || change.Track):
		change.Track = change.Track || args.Refresh
		return change.Content, nil
	}
	if args.ID != "" && args.Label != "" {
		// The read may have changed the owner's label.
		c.secrets.fetched = false
	}
	return value.Content, nil
}

// ManagedSecrets describes the unit's secrets and, on the leader, the
// application's, with the metadata that this hook has set.
func (c *Context) ManagedSecrets(ctx context.Context) ([]agentapi.SecretInfo, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	own, err := c.ownSecrets(ctx)
	if err != nil {
		return nil, err
	}
	leader, err := c.isLeader(ctx)
	if err != nil {
		return nil, err
	}
	own = slices.Clone(own)
	for _, change := range c.secrets.changes {
		if change.Create {
			own = append(own, agentapi.SecretInfo{ID: change.ID, ForApplication: change.ForApplication, Revision: 1})
		}
	}
	var managed []agentapi.SecretInfo
	for _, info := range own {
		change := c.secrets.pending(info.ID)
		if change.Remove || info.ForApplication && !leader {
			continue
		}
		info.Label = *cmp.Or(change.Label, &info.Label)
		info.Description = *cmp.Or(change.Description, &info.Description)
		info.Expires = cmp.Or(change.Expires, info.Expires)
		if change.Policy != "" && change.Policy != info.Policy {
			info.Policy, info.Rotates = change.Policy, change.Policy.Next(c.Now())
		}
		managed = append(managed, info)
	}
	return managed, nil
}

// ManagedSecret is the one of ManagedSecrets with the URI or, if that is zero, the label.
func (c *Context) ManagedSecret(ctx context.Context, uri secrets.URI, label string) (agentapi.SecretInfo, error) {
	id, err := uri.In(c.config.ModelUUID)
	if err != nil {
		return agentapi.SecretInfo{}, err
	}
	managed, err := c.ManagedSecrets(ctx)
	if err != nil {
		return agentapi.SecretInfo{}, err
	}
	for _, info := range managed {
		if info.ID == id || id == "" && info.Label == label {
			return info, nil
		}
	}
	return agentapi.SecretInfo{}, errors.NotFoundf("secret %q", cmp.Or(id, label))
}

func (c *Context) secretChanges() []agentapi.SecretChange {
	var changes []agentapi.SecretChange
	h := c.config.Hook
	for _, change := range c.secrets.changes {
		change.Rotating = h.Kind == agentapi.SecretRotate && h.Secret.URI == secrets.URI{ID: change.ID}.String()
		changes = append(changes, *change)
	}
	return changes
}
