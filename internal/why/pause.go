package why

import "github.com/grigri-dev/grigri/core/life"

// pausedUnits explains the units whose hooks an operator holds back.
func pausedUnits(f *findings) {
	for _, unit := range f.units {
		if !unit.Pause.Holds() || unit.Life == life.Dead {
			continue
		}
		entity := unitEntity(unit.Name)
		c := cause{kind: "paused", state: "has had its hooks paused by " + unit.Pause.By}
		c.Since = unit.Pause.Since
		c.remedies = []remedy{runOnEach("To let them run", "grigri resume")}
		if f.leaving(unit) {
			c.remedies = append(c.remedies, f.giveUp(entity, "To remove it without them")...)
		}
		f.root(entity, c)
	}
}

// handovers notes what a transfer of leadership waits for.
func handovers(f *findings) {
	for _, application := range f.Applications {
		if to := application.Handover.To; to != "" && to != application.Leader {
			f.waits(applicationEntity(application.Name), "is handing its leadership to "+to, application.Handover.Since,
				unitEntity(application.Leader), unitEntity(to))
		}
	}
}
