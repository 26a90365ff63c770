package why

import (
	"time"

	"github.com/grigri-dev/grigri/core/life"
)

// removals notes what each removal waits for.
func removals(f *findings) {
	leaves := func(entity Entity, others ...Entity) {
		f.waits(entity, "is being removed", time.Time{}, others...)
		f.node(entity).leaving = true
	}
	// with notes that a whole, if it is being removed, waits for a part.
	with := func(whole, part Entity) {
		if n := f.nodes[whole]; n != nil && n.leaving {
			f.waits(whole, n.state, time.Time{}, part)
		}
	}

	model := f.modelEntity()
	if f.Model.Life != life.Alive {
		f.waits(model, "is being destroyed", f.Model.Since, modelEngine())
		f.node(model).leaving = true
	}
	for _, application := range f.Applications {
		if entity := applicationEntity(application.Name); application.Life != life.Alive || f.Model.Life != life.Alive {
			leaves(entity, modelEngine())
			with(model, entity)
		}
	}
	for _, machine := range f.Machines {
		if entity := machineEntity(machine.ID); machine.Life != life.Alive {
			leaves(entity, modelEngine())
			with(model, entity)
			with(machineEntity(machine.Host()), entity)
		}
	}
	for _, unit := range f.units {
		if unit.Life == life.Dead {
			// Its machine's agent deletes its files, and then its record.
			leaves(unitEntity(unit.Name), machineEntity(unit.MachineID))
		} else if f.leaving(unit) {
			leaves(unitEntity(unit.Name))
		}
	}
	for _, unit := range f.units {
		entity := unitEntity(unit.Name)
		with(applicationEntity(unit.Application()), entity)
		with(machineEntity(unit.MachineID), entity)
		with(unitEntity(unit.Principal), entity)
	}
	for _, relation := range f.Relations {
		if relation.Life == life.Alive {
			continue
		}
		entity := relationEntity(relation.Relation)
		leaves(entity)
		for _, member := range f.Members[relation.ID] {
			with(entity, unitEntity(member))
		}
		for _, endpoint := range relation.Endpoints {
			with(applicationEntity(endpoint.Application), entity)
		}
	}
	for _, s := range f.Storage {
		with(model, storageEntity(s.ID))
		if !s.IsVolume() {
			with(machineEntity(s.Machine), storageEntity(s.ID))
		}
	}
}
