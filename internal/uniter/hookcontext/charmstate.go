package hookcontext

import (
	"context"
	"maps"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
)

// charmState holds the unit's state as it was first read, and the hook's writes to it.
type charmState struct {
	read    agentapi.CharmState
	written agentapi.StateChanges
}

// changes returns the writes that change something, or nil.
func (s charmState) changes() agentapi.StateChanges {
	changes := maps.Clone(s.written)
	maps.DeleteFunc(changes, func(key string, value *string) bool {
		old, existed := s.read[key]
		return existed == (value != nil) && (value == nil || *value == old)
	})
	if len(changes) == 0 {
		return nil
	}
	return changes
}

// CharmState returns what the charm has stored, with this hook's writes.
func (c *Context) CharmState(ctx context.Context) (agentapi.CharmState, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.currentState(ctx)
}

func (c *Context) currentState(ctx context.Context) (agentapi.CharmState, error) {
	if c.state.written == nil {
		read, err := c.client.CharmState(ctx)
		if err != nil {
			return nil, errors.Annotate(err, "cannot read the unit's state")
		}
		c.state = charmState{read: read, written: agentapi.StateChanges{}}
	}
	return c.state.read.With(c.state.written), nil
}

// ChangeCharmState buffers all of the changes, or none if the result would be too large.
func (c *Context) ChangeCharmState(ctx context.Context, changes agentapi.StateChanges) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	current, err := c.currentState(ctx)
	if err != nil {
		return err
	}
	if err := current.With(changes).CheckSize(); err != nil {
		return errors.Annotate(err, "cannot set the unit's state")
	}
	maps.Copy(c.state.written, changes)
	return nil
}
