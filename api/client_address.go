package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
)

// SetMachineAddresses gives a machine addresses, which outrank those that its
// provider and its agent find.
func (c *Conn) SetMachineAddresses(ctx context.Context, args params.MachineAddresses) error {
	return callForErrors(ctx, c, clientFacade{"Addresses", 1}, "Set", args)
}
