package clientfacades

import (
	"cmp"
	"context"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/names"
)

func addUnits(ctx context.Context, c *facade.Context, args params.AddApplicationUnits) (params.AddApplicationUnitsResults, error) {
	placement, err := placedMachines(args.Placement)
	attached, badStorage := parseStorageTags(args.AttachStorage)
	err = cmp.Or(err, badStorage, refuseAny(feature{"assignment policies", args.Policy != ""}))
	if err != nil {
		return params.AddApplicationUnitsResults{}, errors.Annotatef(err, "cannot add units to %q", args.ApplicationName)
	}
	units, err := c.Model.AddUnitsWithStorage(ctx, args.ApplicationName, args.NumUnits, placement, attached)
	return params.AddApplicationUnitsResults{Units: units}, err
}

// placedMachines returns each placement's zone, container or machine id, or "" for a new machine.
func placedMachines(placements []params.Placement) ([]string, error) {
	ids := make([]string, len(placements))
	for i, placement := range placements {
		switch {
		case placement == params.Placement{}:
		case cloud.IsContainerType(placement.Scope):
			var err error
			if ids[i], err = containerPlacement(placement.Scope, placement.Directive); err != nil {
				return nil, err
			}
		case isZone(placement):
			ids[i] = placement.Directive
		case placement.Scope != params.MachineScope:
			return nil, unsupportedPlacement(placement)
		case !names.IsValidMachine(placement.Directive):
			return nil, refuse(errors.NotValid, "%q is not a machine id", placement.Directive)
		default:
			ids[i] = placement.Directive
		}
	}
	return ids, nil
}

// isZone takes any model for the scope, which clients give as a name or a UUID.
func isZone(placement params.Placement) bool {
	return strings.HasPrefix(placement.Directive, state.ZonePrefix) && placement.Scope != params.MachineScope
}

func unsupportedPlacement(placement params.Placement) error {
	if placement.Scope == "lxc" {
		return refuse(errors.NotSupported, "this controller does not support lxc containers\nUse lxd:%s.", placement.Directive)
	}
	return refuse(errors.NotSupported, "this controller does not support the placement %q", placement.Directive)
}

func destroyUnits(ctx context.Context, c *facade.Context, args params.DestroyUnitsParams) (params.DestroyResults, error) {
	tags := each(args.Units, func(arg params.DestroyUnitParams) string { return arg.UnitTag })
	replaced, err := state.ReadModel(ctx, c.Model, func(v state.ModelView) (map[string]bool, error) { return replacedUnits(v, tags), nil })
	if err != nil {
		return params.DestroyResults{}, err
	}
	return destroyResults(args.Units, func(arg params.DestroyUnitParams) (params.DestroyInfo, error) {
		tag, err := parseTag(names.ParseUnitTag, arg.UnitTag)
		if err != nil {
			return params.DestroyInfo{}, err
		}
		subordinates, err := state.ReadModel(ctx, c.Model, func(v state.ModelView) ([]string, error) { return v.Subordinates(tag.Id()), nil })
		if err != nil {
			return params.DestroyInfo{}, err
		}
		how := destroyingIf(arg.DestroyStorage, removal(arg.Force, arg.MaxWait, arg.DryRun))
		info, err := affectedStorage(ctx, c, how, func(v state.ModelView) []state.Storage { return v.UnitStorage(append(subordinates, tag.Id())...) })
		if err != nil {
			return info, err
		}
		info.DestroyedUnits, info.Replaced = unitEntities(subordinates), replaced[arg.UnitTag]
		return info, c.Model.DestroyUnit(ctx, tag.Id(), how)
	}), nil
}

func resolveUnits(ctx context.Context, c *facade.Context, args params.UnitsResolved) (params.ErrorResults, error) {
	if !args.All {
		return errorResults(args.Tags.Entities, func(entity params.Entity) error {
			tag, err := parseTag(names.ParseUnitTag, entity.Tag)
			if err != nil {
				return err
			}
			return c.Model.Resolve(ctx, tag.Id(), args.Retry)
		}), nil
	}
	if len(args.Tags.Entities) > 0 {
		return params.ErrorResults{}, refuse(errors.BadRequest, "cannot resolve both all units and named ones")
	}
	failed, err := state.ReadModel(ctx, c.Model, func(v state.ModelView) (failed []string, _ error) {
		for _, application := range v.Applications() {
			for _, unit := range v.Units(application.Name) {
				if v.UnitStatus(unit.Name).Agent.Status == status.Error {
					failed = append(failed, unit.Name)
				}
			}
		}
		return failed, nil
	})
	return errorResults(failed, func(unit string) error {
		err := c.Model.Resolve(ctx, unit, args.Retry)
		if errors.Is(err, errors.NotValid) || errors.Is(err, errors.NotFound) {
			// It has left its error by itself since the read.
			return nil
		}
		return err
	}), err
}
