package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
)

var userDataFacade = clientFacade{"UserData", 1}

// ReserveMachine adds a machine for a host that the caller starts, and returns its user-data.
func (c *Conn) ReserveMachine(ctx context.Context, args params.ReserveMachine) (params.ReservedMachine, error) {
	return callFor[params.ReservedMachine](ctx, c, userDataFacade, "Reserve", args)
}

// RetryProvisioning tries again to start machines that failed to.
func (c *Conn) RetryProvisioning(ctx context.Context, args params.RetryProvisioningArgs) error {
	return callForErrors(ctx, c, machineManagerFacade, "RetryProvisioning", args)
}
