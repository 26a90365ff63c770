package hookcontext

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/status"
)

const errNotLeader = errors.ConstError("this unit is not the leader")

// Status returns the status of the unit's workload.
func (c *Context) Status(ctx context.Context) (status.Info, error) {
	info, err := c.client.WorkloadStatus(ctx)
	return info, errors.Annotate(err, "cannot read workload status")
}

// SetStatus sets the status of the unit's workload.
func (c *Context) SetStatus(ctx context.Context, info status.Info) error {
	return errors.Trace(c.client.Update(ctx, agentapi.UnitUpdate{Workload: &info}))
}

// ApplicationStatus is for the leader only.
func (c *Context) ApplicationStatus(ctx context.Context) (result agentapi.ApplicationStatus, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err = c.asLeader(ctx, errNotLeader, func() error {
		result, err = c.client.ApplicationStatus(ctx)
		return err
	})
	return result, errors.Annotate(err, "cannot read application status")
}

// SetApplicationStatus is for the leader only.
func (c *Context) SetApplicationStatus(ctx context.Context, info status.Info) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.asLeader(ctx, errNotLeader, func() error {
		return c.client.Update(ctx, agentapi.UnitUpdate{Application: &info})
	})
	return errors.Annotate(err, "cannot set application status")
}

// SetWorkloadVersion sets the version that status shows for the workload.
func (c *Context) SetWorkloadVersion(ctx context.Context, version string) error {
	return errors.Trace(c.client.Update(ctx, agentapi.UnitUpdate{WorkloadVersion: &version}))
}
