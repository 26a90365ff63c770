package why

import (
	"cmp"
	"time"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/status"
)

// storage explains storage that will not attach or go, and the units that wait for it.
func storage(f *findings) {
	type store struct{ unit, name string }
	counts := map[store]int{}
	for _, s := range f.Storage {
		if !s.Detaching {
			counts[store{s.Unit, s.Name()}]++
		}
	}
	for _, s := range f.Storage {
		entity, unit := storageEntity(s.ID), f.unit[s.Unit]
		provisioner := machineEntity(s.Machine)
		if s.IsVolume() {
			provisioner = modelEngine()
		}
		attaching := s.Unit != "" && !s.Detaching && (s.Problem != "" || s.Placed.Path == "") && !f.leaving(unit)
		if attaching && unit.Agent.Status != status.Allocating {
			f.waits(unitEntity(s.Unit), "is waiting for its storage", s.Since, entity)
		}
		switch {
		case attaching && s.Problem != "":
			needed := counts[store{s.Unit, s.Name()}] <= f.application[unit.Application()].Charm.Meta.Storage[s.Name()].CountMin
			f.root(entity, unattachable(s, unit, needed))
		case attaching && s.Machine == "":
			f.waits(entity, "is waiting for its unit to have a machine", s.Since, unitEntity(s.Unit))
		case attaching:
			f.waits(entity, "is waiting to be attached", s.Since, provisioner, machineEntity(s.Machine))
		case s.Detaching || s.Unit != "" && s.Life != life.Alive:
			f.waits(entity, "is waiting for its unit to finish with it", time.Time{}, unitEntity(s.Unit))
		case s.Unit != "":
		case s.Problem != "":
			f.root(entity, immovable(s))
		case s.Held:
			f.waits(entity, "is being detached", s.Since, provisioner)
		case s.Life != life.Alive:
			f.waits(entity, "is being destroyed", s.Since, provisioner)
		}
	}
}

func storageProblem(s state.Storage, summary string, lastResort remedy) cause {
	c := cause{kind: "failed-storage", state: summary}
	c.Since, c.Error, c.NextRetry = s.Since, s.Problem, s.Retry
	c.remedies = []remedy{{advice: "Mend what the error names, and the next try succeeds"}, lastResort}
	return c
}

func unattachable(s state.Storage, unit state.UnitOverview, needed bool) cause {
	lastResort := run("To go on without it", "grigri detach-storage "+s.ID)
	if needed {
		lastResort = run("The charm needs it. To give the unit up", "grigri remove-unit "+cmp.Or(unit.Principal, unit.Name))
	}
	return storageProblem(s, "will not attach", lastResort)
}

func immovable(s state.Storage) cause {
	summary := "will not detach"
	if !s.Held {
		summary = "will not be destroyed"
	}
	return storageProblem(s, summary, runOnEach("To give up its data, and forget whatever cannot be destroyed", "grigri remove-storage --force --no-wait"))
}
