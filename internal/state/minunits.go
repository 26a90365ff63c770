package state

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/store"
)

// SetMinUnits sets the number of units below which Scale adds to an application. Zero is no minimum.
func (m *ModelState) SetMinUnits(ctx context.Context, name string, n int) error {
	err := m.update(ctx, func(t modelTxn) error {
		application, err := t.aliveApplication(name)
		switch {
		case err != nil:
			return err
		case n < 0:
			return refuse(errors.NotValid, "it cannot be negative")
		case n > MaxUnitsAtOnce:
			return refuse(errors.QuotaLimitExceeded, "it may be at most %d", MaxUnitsAtOnce)
		case n > 0 && application.Subordinate:
			return errSubordinateUnits(name)
		case n > application.MinUnits:
			if err := t.checkContainerConstraint(application); err != nil {
				return err
			}
		}
		application.MinUnits = n
		t.tx.Put(t.keys.application(name), application)
		return nil
	})
	return errors.Annotatef(err, "cannot set the minimum number of units of %q", name)
}

// Scaled returns the applications whose minimum is in force.
func (v ModelView) Scaled() []Application {
	return slices.DeleteFunc(v.Applications(), func(application Application) bool {
		return application.MinUnits == 0 || application.Life != life.Alive || v.Model().Life != life.Alive
	})
}

// AliveUnits returns those of an application's units that are not being removed.
func (v ModelView) AliveUnits(application string) []Unit { return aliveUnits(v.Units(application)) }

// Shortfall is how far an application is below its minimum.
type Shortfall struct {
	// Missing is how many units it lacks, even if the lost ones are counted.
	Missing int
	// Replaceable has the lost units that may have a stand-in, and Stranded the others that need one.
	Replaceable, Stranded []string
}

// ShortfallOf compares an application's Alive units with its minimum. One that has yet to
// start counts, and no more units than the minimum stand in for others that are still
// there. So neither a cloud that fails nor agents that keep vanishing make it grow for ever.
func ShortfallOf(minimum int, alive []Unit, isLost func(unit string) bool) Shortfall {
	present, room := make(map[string]bool, len(alive)), minimum
	var lost []string
	for _, unit := range alive {
		present[unit.Name] = true
		if isLost(unit.Name) {
			lost = append(lost, unit.Name)
		}
	}
	for _, unit := range alive {
		if present[unit.StandsInFor] && room > 0 {
			room--
		}
	}
	spare := max(len(alive)-minimum, 0)
	lost = lost[min(spare, len(lost)):]
	room = min(room, len(lost))
	return Shortfall{Missing: max(minimum-len(alive), 0), Replaceable: lost[:room], Stranded: lost[room:]}
}

// additionsFor has an entry for each unit that an application needs now: the lost unit that it would stand in for, or "".
func (v ModelView) additionsFor(name string, lost map[string]bool) []string {
	application, err := v.aliveApplication(name)
	// A request that is still adding units may make up the number.
	if err != nil || v.scalingProblem(application) != "" || store.Any(v.r, jobsPrefix+v.keys.additions(name)) {
		return nil
	}
	short := ShortfallOf(application.MinUnits, v.AliveUnits(name), func(unit string) bool { return lost[unit] })
	needed := append(make([]string, short.Missing), short.Replaceable...)
	return needed[:min(len(needed), batchSize)]
}

// scalingProblem says why no unit can be added to an application that has a minimum, or is empty.
func (v ModelView) scalingProblem(application Application) string {
	if application.MinUnits > 0 {
		if err := v.checkContainerConstraint(application); err != nil {
			return err.Error()
		}
	}
	return ""
}

// Scale adds up to a batch of units to an application that is below its minimum,
// not counting the lost ones, and returns their names. It never removes any.
func (m *ModelState) Scale(ctx context.Context, application string, lostUnits []string) ([]string, error) {
	lost := make(map[string]bool, len(lostUnits))
	for _, unit := range lostUnits {
		lost[unit] = true
	}
	units, err := change(ctx, m, func(t modelTxn) ([]string, error) {
		needed := t.additionsFor(application, lost)
		if len(needed) == 0 {
			return nil, nil
		}
		added, err := t.addUnits(application, len(needed), nil)
		for i, name := range added.units {
			unit := lookup[Unit](t.r, t.keys.unit(name))
			unit.StandsInFor = needed[i]
			t.tx.Put(t.keys.unit(name), unit)
		}
		return added.units, err
	})
	return units, errors.Annotatef(err, "cannot bring %q up to its minimum number of units", application)
}
