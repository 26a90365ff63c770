package clientfacades

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func registerHighAvailability(r *facade.Registry) {
	f := r.Facade("HighAvailability", facade.OnController, 2)
	facade.Method(f, "EnableHA", facade.Superuser, enableHA)
}

func enableHA(ctx context.Context, c *facade.Context, args params.ControllersSpecs) (params.ControllersChangeResults, error) {
	if len(args.Specs) > 1 {
		return params.ControllersChangeResults{}, refuse(errors.BadRequest, "cannot enable high availability: want one spec, not %d", len(args.Specs))
	}
	tag := func(id string) string { return names.NewMachineTag(id).String() }
	return params.ControllersChangeResults{Results: each(args.Specs, func(spec params.ControllersSpec) params.ControllersChangeResult {
		changes, err := c.State.EnableHA(ctx, state.HAArgs{Count: spec.NumControllers, Constraints: spec.Constraints, Placements: spec.Placement})
		if err != nil {
			return params.ControllersChangeResult{Error: facade.WireError(err)}
		}
		return params.ControllersChangeResult{Result: params.ControllersChanges{
			Maintained: each(changes.Maintained, tag), Added: each(changes.Added, tag), Converted: each(changes.Converted, tag),
		}}
	})}, nil
}

// silentController is the message of a voter that this controller cannot reach, and otherwise empty.
func silentController(c *facade.Context, machine state.Machine) string {
	if machine.HasVote() && machine.ID != c.Peers.Self() && !c.Presence.Hears(machine.ID) {
		return "its controller does not answer"
	}
	return ""
}
