package clientfacades

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func registerHosts(r *facade.Registry) {
	f := r.Facade("KeyManager", facade.OnModel, 1)
	facade.Method(f, "ListKeys", facade.ModelReader, listSSHKeys)
	facade.Method(f, "AddKeys", facade.ModelWriter, modifySSHKeys((*state.ModelState).AddSSHKey))
	facade.Method(f, "DeleteKeys", facade.ModelWriter, modifySSHKeys((*state.ModelState).RemoveSSHKey))

	f = r.Facade("SSHClient", facade.OnModel, 4)
	facade.Method(f, "PublicAddress", facade.ModelAdmin, sshAddress(state.Machine.PublicAddress))
	facade.Method(f, "PrivateAddress", facade.ModelAdmin, sshAddress(state.Machine.PrivateAddress))
	facade.Method(f, "AllAddresses", facade.ModelAdmin, sshAddresses)
	facade.Method(f, "PublicKeys", facade.ModelAdmin, sshHostKeys)
	facade.Query(f, "Proxy", facade.ModelAdmin, func(context.Context, *facade.Context) (params.SSHProxyResult, error) {
		// Clients always reach machines directly.
		return params.SSHProxyResult{}, nil
	})

	facade.Query(r.Facade("Disks", facade.OnModel, 1), "List", facade.ModelReader, listDisks)
}

func listSSHKeys(ctx context.Context, c *facade.Context, args params.ListSSHKeys) (params.StringsResults, error) {
	keys, err := state.ReadModel(ctx, c.Model, state.ModelView.SSHKeys)
	var listed params.StringsResult
	for _, key := range keys {
		switch {
		case key.Internal():
		case args.Full:
			listed.Result = append(listed.Result, key.String())
		default:
			listed.Result = append(listed.Result, key.Summary())
		}
	}
	return params.StringsResults{Results: each(args.Entities.Entities, func(params.Entity) params.StringsResult { return listed })}, err
}

func modifySSHKeys(modify func(*state.ModelState, context.Context, string) error) func(context.Context, *facade.Context, params.ModifyUserSSHKeys) (params.ErrorResults, error) {
	return func(ctx context.Context, c *facade.Context, args params.ModifyUserSSHKeys) (params.ErrorResults, error) {
		return errorResults(args.Keys, func(key string) error { return modify(c.Model, ctx, key) }), nil
	}
}

// sshTarget returns the machine that a machine's or a unit's tag leads to, once it has an address.
func sshTarget(v state.ModelView, entity params.Entity) (state.Machine, error) {
	tag, err := parseTag(names.ParseTag, entity.Tag)
	if err != nil {
		return state.Machine{}, err
	}
	id := tag.Id()
	switch tag.(type) {
	case names.MachineTag:
	case names.UnitTag:
		unit, err := v.Unit(id)
		if err != nil {
			return state.Machine{}, err
		}
		if id = unit.MachineID; id == "" {
			return state.Machine{}, refuse(errors.NotYetAvailable, "unit %s has no machine yet", unit.Name)
		}
	default:
		return state.Machine{}, refuse(errors.NotValid, "%q is neither a machine nor a unit", entity.Tag)
	}
	machine, err := v.Machine(id)
	if err == nil && len(machine.Addresses()) == 0 {
		err = refuse(errors.NotYetAvailable, "machine %s has no address yet", id)
	}
	return machine, err
}

func sshAddress(choose func(state.Machine) string) func(context.Context, *facade.Context, params.Entities) (params.SSHAddressResults, error) {
	return func(ctx context.Context, c *facade.Context, args params.Entities) (params.SSHAddressResults, error) {
		return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.SSHAddressResults, error) {
			return params.SSHAddressResults{Results: each(args.Entities, func(entity params.Entity) params.SSHAddressResult {
				machine, err := sshTarget(v, entity)
				return params.SSHAddressResult{Address: choose(machine), Error: facade.WireError(err)}
			})}, nil
		})
	}
}

func sshAddresses(ctx context.Context, c *facade.Context, args params.Entities) (params.SSHAddressesResults, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.SSHAddressesResults, error) {
		return params.SSHAddressesResults{Results: each(args.Entities, func(entity params.Entity) params.SSHAddressesResult {
			machine, err := sshTarget(v, entity)
			if err != nil {
				return params.SSHAddressesResult{Addresses: []string{}, Error: facade.WireError(err)}
			}
			all := []string{machine.PublicAddress()}
			for _, address := range machine.Addresses() {
				if !slices.Contains(all, address.Value) {
					all = append(all, address.Value)
				}
			}
			return params.SSHAddressesResult{Addresses: all}
		})}, nil
	})
}

func sshHostKeys(ctx context.Context, c *facade.Context, args params.Entities) (params.SSHPublicKeysResults, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.SSHPublicKeysResults, error) {
		return params.SSHPublicKeysResults{Results: each(args.Entities, func(entity params.Entity) params.SSHPublicKeysResult {
			machine, err := sshTarget(v, entity)
			keys := v.HostKeys(machine.ID)
			if err == nil && len(keys) == 0 {
				err = refuse(errors.NotYetAvailable, "machine %s has not reported its host keys", machine.ID)
			}
			return params.SSHPublicKeysResult{PublicKeys: keys, Error: facade.WireError(err)}
		})}, nil
	})
}

func listDisks(ctx context.Context, c *facade.Context) (params.MachineDisks, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.MachineDisks, error) {
		disks := map[string][]params.Disk{}
		for _, machine := range v.Machines() {
			disks[machine.ID] = each(v.BlockDevices(machine.ID), func(device agentapi.BlockDevice) params.Disk { return params.Disk(device) })
		}
		return params.MachineDisks{Machines: disks}, nil
	})
}
