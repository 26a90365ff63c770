package clientfacades

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/cloudconfig"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/internal/state"
)

const (
	maxInstanceID    = 300
	maxHostAddresses = 100
)

// isEnrolment reports whether a request describes a host that exists.
func isEnrolment(arg params.AddMachineParams) bool {
	return arg.InstanceID != "" || arg.Nonce != "" || len(arg.Addresses) > 0
}

// enrolMachine leaves the nonce to provisioningScript, which is given it again.
func enrolMachine(ctx context.Context, c *facade.Context, arg params.AddMachineParams) (string, error) {
	host, err := describedHost(arg)
	if err != nil {
		return "", errors.Annotate(err, "cannot add a machine")
	}
	wanted := state.MachineArgs{Constraints: arg.Constraints}
	if arg.Base != nil {
		wanted.Base = baseText(*arg.Base)
	}
	machine, err := c.Model.EnrolMachine(ctx, wanted, host)
	return machine.ID, err
}

func describedHost(arg params.AddMachineParams) (cloud.Instance, error) {
	hardware := constraints.Value{Arch: arg.Hardware.Arch, CPUCores: arg.Hardware.CPUCores, Mem: arg.Hardware.Mem}
	switch {
	case arg.InstanceID == "" || arg.Nonce == "":
		return cloud.Instance{}, errors.NewNotValid(nil, "a host that exists needs both an instance id and a nonce")
	case len(arg.InstanceID) > maxInstanceID || len(arg.Addresses) > maxHostAddresses:
		return cloud.Instance{}, errors.NotValidf("an instance id over %d bytes, or more than %d addresses,", maxInstanceID, maxHostAddresses)
	case arg.ContainerType != "" || arg.ParentID != "" || arg.Placement != nil && *arg.Placement != (params.Placement{}):
		return cloud.Instance{}, errors.NewNotValid(nil, "a host that exists takes no placement")
	}
	host := cloud.Instance{ID: arg.InstanceID, Hardware: hardware.String()}
	for _, address := range arg.Addresses {
		value, err := cloud.ParseAddress(address.Value)
		if err != nil {
			return cloud.Instance{}, err
		}
		scope := cloud.ScopePublic
		if address.Scope == cloud.ScopePrivate {
			scope = cloud.ScopePrivate
		}
		host.Addresses = append(host.Addresses, cloud.Address{Value: value, Scope: scope})
	}
	return host, hardware.Validate()
}

func provisioningScript(ctx context.Context, c *facade.Context, args params.ProvisioningScriptParams) (params.ProvisioningScriptResult, error) {
	otherDir := args.DataDir != "" && args.DataDir != agent.PathsUnder("/").DataDir
	if err := refuseAny(feature{"choosing the agent's data directory", otherDir}); err != nil {
		return params.ProvisioningScriptResult{}, err
	}
	secret := password.Random()
	info, err := c.Model.PrepareInstaller(ctx, args.MachineID, secret, args.Nonce)
	if err != nil {
		return params.ProvisioningScriptResult{}, err
	}
	icfg, err := info.InstanceConfig(secret, args.Nonce)
	if err != nil {
		return params.ProvisioningScriptResult{}, errors.Trace(err)
	}
	if args.DisablePackageCommands {
		icfg.EnableOSRefreshUpdate, icfg.EnableOSUpgrade = false, false
	}
	script, err := cloudconfig.Script(icfg)
	return params.ProvisioningScriptResult{Script: string(script)}, errors.Trace(err)
}
