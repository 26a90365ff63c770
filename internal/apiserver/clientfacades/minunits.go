package clientfacades

import (
	"context"
	"slices"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

// registerMinUnits adds a facade of Grigri's own: Juju 3.6 reports a minimum, but has no call that sets one.
func registerMinUnits(r *facade.Registry) {
	facade.Action(r.Facade("MinUnits", facade.OnModel, 1), "Set", facade.ModelWriter, func(ctx context.Context, c *facade.Context, args params.SetMinUnitsArgs) error {
		return c.Model.SetMinUnits(ctx, args.Application, args.MinUnits)
	})
}

// replacedUnits picks, from the tags of units, those whose removal would take an application below its minimum if made in order.
func replacedUnits(v state.ModelView, tags []string) map[string]bool {
	replaced := map[string]bool{}
	for _, application := range v.Scaled() {
		alive := each(v.AliveUnits(application.Name), unitTagOf)
		for _, tag := range tags {
			if i := slices.Index(alive, tag); i >= 0 {
				alive = slices.Delete(alive, i, i+1)
				replaced[tag] = len(alive) < application.MinUnits
			}
		}
	}
	return replaced
}

// replacedOnMachines does the same for the units of machines and their containers, by each machine's tag.
func replacedOnMachines(v state.ModelView, machineTags []string) map[string][]params.Entity {
	var unitTags []string
	hosts := map[string]string{}
	for _, text := range machineTags {
		machine, err := names.ParseMachineTag(text)
		if err != nil {
			continue
		}
		for _, id := range append([]string{machine.Id()}, v.ContainerIDs(machine.Id())...) {
			for _, tag := range each(v.MachineUnits(id), unitTagOf) {
				if hosts[tag] == "" {
					unitTags, hosts[tag] = append(unitTags, tag), text
				}
			}
		}
	}
	replaced, byHost := replacedUnits(v, unitTags), map[string][]params.Entity{}
	for _, tag := range unitTags {
		if replaced[tag] {
			byHost[hosts[tag]] = append(byHost[hosts[tag]], params.Entity{Tag: tag})
		}
	}
	return byHost
}

func unitTagOf(unit state.Unit) string { return names.NewUnitTag(unit.Name).String() }
