package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
)

// ProvisioningScript returns the installer of a machine that AddMachines added
// with an instance id. It holds a password, and replaces any earlier script's.
func (c *Conn) ProvisioningScript(ctx context.Context, args params.ProvisioningScriptParams) (string, error) {
	result, err := callFor[params.ProvisioningScriptResult](ctx, c, machineManagerFacade, "ProvisioningScript", args)
	return result.Script, err
}
