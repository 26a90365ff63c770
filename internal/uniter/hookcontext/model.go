package hookcontext

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
)

// ModelUUID identifies the unit's model.
func (c *Context) ModelUUID() string { return c.config.Snapshot.ModelUUID }

// GoalState is read afresh each time, so that a hook can wait on it.
func (c *Context) GoalState(ctx context.Context) (agentapi.GoalState, error) {
	goal, err := c.client.GoalState(ctx)
	return goal, errors.Annotate(err, "cannot read the goal state")
}

// CloudSpec is for trusted applications only.
func (c *Context) CloudSpec(ctx context.Context) (agentapi.CloudSpec, error) {
	spec, err := c.client.CloudSpec(ctx)
	return spec, errors.Annotate(err, "cannot access cloud credentials")
}
