package why

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/status"
)

// minimums explains applications that have fewer working units than their minimum.
func minimums(f *findings) {
	for _, application := range f.Applications {
		if application.MinUnits > 0 && application.Life == life.Alive && f.Model.Life == life.Alive {
			f.minimum(application)
		}
	}
}

func (f *findings) minimum(application state.ApplicationOverview) {
	var alive []state.Unit
	var awaited []Entity
	lost := map[string]bool{}
	for _, unit := range application.Units {
		if entity := unitEntity(unit.Name); unit.Life == life.Alive {
			alive = append(alive, unit.Unit)
			starting := unit.Agent.Status == status.Allocating
			if lost[unit.Name] = !starting && !f.present(entity); starting || lost[unit.Name] {
				awaited = append(awaited, entity)
			}
		}
	}
	working := len(alive) - len(awaited)
	if working >= application.MinUnits {
		return
	}
	entity := applicationEntity(application.Name)
	below := fmt.Sprintf("is below its minimum, with %d of %d units running", working, application.MinUnits)
	short := state.ShortfallOf(application.MinUnits, alive, func(unit string) bool { return lost[unit] && f.LostUnitTimeout > 0 })
	c := cause{kind: "below-minimum"}
	giveUp := run("To do without the minimum", "grigri set-min-units "+application.Name+" 0")

	switch {
	case application.ScalingProblem != "" && short.Missing+len(short.Replaceable) > 0:
		c.state = below + ", and no unit can be added"
		c.Error, _, _ = strings.Cut(application.ScalingProblem, "\n")
		c.remedies = []remedy{run("To ask for no container", "grigri set-constraints "+application.Name+" container=none"), giveUp}
		f.root(entity, c)
	case len(short.Stranded) > 0:
		c.state = below + ", and gets no more stand-ins while the units that were lost before remain"
		gone := slices.DeleteFunc(unitNames(alive), func(unit string) bool { return !lost[unit] })
		c.remedies = []remedy{run("If they are gone for good, remove them", "grigri remove-unit --force --no-wait "+strings.Join(gone, " ")), giveUp}
		f.root(entity, c)
	case len(short.Replaceable) > 0:
		f.waits(entity, fmt.Sprintf("%s, and replaces a unit that stays lost for %v", below, f.LostUnitTimeout), time.Time{}, append(awaited, modelEngine())...)
	case short.Missing > 0:
		f.waits(entity, below, time.Time{}, append(awaited, modelEngine())...)
	default:
		f.waits(entity, below, time.Time{}, awaited...)
	}
}

func unitNames(units []state.Unit) []string {
	names := make([]string, len(units))
	for i, unit := range units {
		names[i] = unit.Name
	}
	return names
}
