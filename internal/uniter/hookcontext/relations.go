package hookcontext

import (
	"context"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/uniter/hook"
)

// maxDatabag is the controller's limit, checked here so that the tool that exceeds it fails.
const maxDatabag = 4 << 20

// ErrRelationNotFound has the words by which ops knows a relation that has gone.
const ErrRelationNotFound = errors.ConstError("relation not found")

// Relation is a relation as the charm has been told of it.
type Relation struct {
	hook.Relation
	// Members is sorted.
	Members []string
	// Broken relations can be named by id, but are not listed.
	Broken bool
}

// Relation returns the relation with the given id.
func (c *Context) Relation(id int) (Relation, error) {
	for _, relation := range c.config.Relations {
		if relation.ID == id {
			return relation, nil
		}
	}
	return Relation{}, ErrRelationNotFound
}

// RelationIDs lists an endpoint's relations in string order.
func (c *Context) RelationIDs(endpoint string) []string {
	ids := []string{}
	for _, relation := range c.config.Relations {
		if relation.Endpoint == endpoint && !relation.Broken {
			ids = append(ids, relation.String())
		}
	}
	slices.Sort(ids)
	return ids
}

// databag holds a bag as it was first read, and the hook's writes to it.
type databag struct{ read, written map[string]string }

// changes returns the writes, or nil if there are none. Those that repeat what
// was read are left out unless repeats is set.
func (b *databag) changes(repeats bool) map[string]string {
	if b == nil {
		return nil
	}
	changes := maps.Clone(b.written)
	maps.DeleteFunc(changes, func(key, value string) bool { return !repeats && value == b.read[key] })
	if len(changes) == 0 {
		return nil
	}
	return changes
}

func (c *Context) databag(ctx context.Context, relation Relation, owner string) (*databag, error) {
	name := agentapi.DatabagArgs{Relation: relation.ID, Owner: owner}
	if c.databags[name] == nil {
		settings, err := c.client.Databag(ctx, relation.ID, owner)
		if err != nil {
			return nil, errors.Trace(err)
		}
		c.databags[name] = &databag{read: settings.Values, written: map[string]string{}}
	}
	return c.databags[name], nil
}

// Databag returns the bag of a unit or application, with this hook's writes.
func (c *Context) Databag(ctx context.Context, relation Relation, owner string) (values map[string]string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	read := func() error {
		bag, err := c.databag(ctx, relation, owner)
		if err == nil {
			values = merged(bag.read, bag.written)
		}
		return err
	}
	if owner == c.config.Application && !relation.Peer {
		err = c.asLeader(ctx, "permission denied", read)
	} else {
		err = read()
	}
	return values, err
}

// SetDatabag buffers a merge into the unit's bag, or its application's; an empty value deletes its key.
func (c *Context) SetDatabag(ctx context.Context, relation Relation, application bool, values map[string]string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !application {
		return c.setDatabag(ctx, relation, c.config.Unit, values)
	}
	return c.asLeader(ctx, "cannot write relation settings", func() error {
		return c.setDatabag(ctx, relation, c.config.Application, values)
	})
}

func (c *Context) setDatabag(ctx context.Context, relation Relation, owner string, values map[string]string) error {
	bag, err := c.databag(ctx, relation, owner)
	if err != nil {
		return err
	}
	size := 0
	for key, value := range merged(merged(bag.read, bag.written), values) {
		size += len(key) + len(value)
	}
	if size > maxDatabag {
		return errors.Errorf("cannot update settings for %q in relation %s: %d bytes is over the limit of %d MiB", owner, relation, size, maxDatabag>>20)
	}
	maps.Copy(bag.written, values)
	return nil
}

func (c *Context) relationChanges() []agentapi.RelationChange {
	// The commit of config-changed resets the address keys, so a charm's own values must be sent again.
	repeats := c.config.Hook.Kind == hook.ConfigChanged
	var all []agentapi.RelationChange
	for _, relation := range c.config.Relations {
		change := agentapi.RelationChange{
			ID:          relation.ID,
			Unit:        c.databags[agentapi.DatabagArgs{Relation: relation.ID, Owner: c.config.Unit}].changes(repeats),
			Application: c.databags[agentapi.DatabagArgs{Relation: relation.ID, Owner: c.config.Application}].changes(false),
		}
		if change.Unit != nil || change.Application != nil {
			all = append(all, change)
		}
	}
	return all
}
