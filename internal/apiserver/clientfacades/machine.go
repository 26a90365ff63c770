package clientfacades

import (
	"cmp"
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/rpc"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func addMachines(ctx context.Context, c *facade.Context, args params.AddMachines) (params.AddMachinesResults, error) {
	return params.AddMachinesResults{Machines: each(args.MachineParams, func(arg params.AddMachineParams) params.AddMachinesResult {
		id, err := addMachine(ctx, c, arg)
		return params.AddMachinesResult{Machine: id, Error: facade.WireError(err)}
	})}, nil
}

func addMachine(ctx context.Context, c *facade.Context, arg params.AddMachineParams) (string, error) {
	otherJob := slices.ContainsFunc(arg.Jobs, func(job string) bool { return job != params.JobHostUnits })
	err := cmp.Or(checkConstraints(arg.Constraints), refuseAny(
		feature{"storage that no charm asks for", len(arg.Disks) > 0},
		feature{"adding a machine with any job but " + params.JobHostUnits, otherJob},
	))
	if err == nil && isEnrolment(arg) {
		return enrolMachine(ctx, c, arg)
	}
	placement, placementErr := machinePlacement(arg)
	if err := cmp.Or(err, placementErr); err != nil {
		return "", errors.Annotate(err, "cannot add a machine")
	}
	wanted := state.MachineArgs{Constraints: arg.Constraints, Placement: placement}
	if arg.Base != nil {
		wanted.Base = baseText(*arg.Base)
	}
	machine, err := c.Model.AddMachine(ctx, wanted)
	return machine.ID, err
}

// machinePlacement returns where a new machine goes, as state takes it. The API has two ways to ask for a container.
func machinePlacement(arg params.AddMachineParams) (string, error) {
	placement := *cmp.Or(arg.Placement, &params.Placement{})
	placed := placement != params.Placement{}
	switch kind, named := *cmp.Or(arg.Constraints.Container, new("")), arg.ContainerType != "" || arg.ParentID != ""; {
	case cloud.IsContainerType(kind):
		return "", refuse(errors.NotValid, "the constraint container=%s is for units\nUse \"grigri add-machine %[1]s\".", kind)
	case named && placed:
		return "", refuse(errors.BadRequest, "a request may have a container type or a placement, and not both")
	case named:
		return containerPlacement(arg.ContainerType, arg.ParentID)
	case cloud.IsContainerType(placement.Scope):
		return containerPlacement(placement.Scope, placement.Directive)
	case placed && !isZone(placement):
		return "", unsupportedPlacement(placement)
	}
	return placement.Directive, nil
}

func destroyMachines(ctx context.Context, c *facade.Context, args params.DestroyMachinesParams) (params.DestroyResults, error) {
	// python-libjuju listens for a machine's removal only once it has the reply.
	rpc.AfterReply(ctx, c.Watchers.Hold())
	how := destroyingIf(args.DestroyStorage, removal(args.Force, args.MaxWait, args.DryRun))
	how.KeepInstance = args.Keep
	replaced, err := state.ReadModel(ctx, c.Model, func(v state.ModelView) (map[string][]params.Entity, error) {
		return replacedOnMachines(v, args.MachineTags), nil
	})
	if err != nil {
		return params.DestroyResults{}, err
	}
	return destroyResults(args.MachineTags, func(text string) (params.DestroyInfo, error) {
		tag, err := parseTag(names.ParseMachineTag, text)
		if err != nil {
			return params.DestroyInfo{}, err
		}
		containers, err := state.ReadModel(ctx, c.Model, func(v state.ModelView) ([]params.DestroyResult, error) {
			return doomedContainers(v, tag.Id()), nil
		})
		if err != nil {
			return params.DestroyInfo{}, err
		}
		info, err := affectedStorage(ctx, c, how, func(v state.ModelView) []state.Storage { return v.MachineStorage(tag.Id()) })
		if err != nil {
			return info, err
		}
		units, err := c.Model.DestroyMachine(ctx, tag.Id(), how)
		info.MachineID, info.DestroyedUnits, info.DestroyedContainers = tag.Id(), unitEntities(units), containers
		info.ReplacedUnits = replaced[text]
		return info, err
	}), nil
}
