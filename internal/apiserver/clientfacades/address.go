package clientfacades

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
)

func setMachineAddresses(ctx context.Context, c *facade.Context, args params.MachineAddresses) error {
	return c.Model.GiveAddresses(ctx, args.Machine, args.Public, args.Private)
}
