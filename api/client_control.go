package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
)

// PauseHooks keeps the named units from starting any hook. It does not wait for one that is running.
func (c *Conn) PauseHooks(ctx context.Context, units ...string) error {
	return callForErrors(ctx, c, clientFacade{"Hooks", 1}, "Pause", params.UnitNames{Units: units})
}

// ResumeHooks undoes PauseHooks.
func (c *Conn) ResumeHooks(ctx context.Context, units ...string) error {
	return callForErrors(ctx, c, clientFacade{"Hooks", 1}, "Resume", params.UnitNames{Units: units})
}

// TransferLeadership asks an application's leader to hand over, and returns without waiting.
func (c *Conn) TransferLeadership(ctx context.Context, args params.TransferLeadershipArgs) (params.LeadershipTransfer, error) {
	return callFor[params.LeadershipTransfer](ctx, c, clientFacade{"Leaders", 1}, "Transfer", args)
}

// SetMinUnits has the controller add units to an application whenever it has fewer than a minimum.
func (c *Conn) SetMinUnits(ctx context.Context, args params.SetMinUnitsArgs) error {
	return callForErrors(ctx, c, clientFacade{"MinUnits", 1}, "Set", args)
}

// DescribeAgent says where a machine's or a unit's agent runs, and whether it is logged in.
func (c *Conn) DescribeAgent(ctx context.Context, tag string) (params.AgentStanding, error) {
	return callFor[params.AgentStanding](ctx, c, clientFacade{"AgentCredentials", 1}, "Describe", params.Entity{Tag: tag})
}

// ReissueCredentials revokes an agent's credentials and ends its connections.
func (c *Conn) ReissueCredentials(ctx context.Context, args params.ReissueArgs) error {
	return callForErrors(ctx, c, clientFacade{"AgentCredentials", 1}, "Reissue", args)
}
