package state

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// A refused login proves nothing, so what is noted from those is bounded in number and in time.
const (
	maxKnockingStrays = 1000
	knockingPeriod    = 30 * 24 * time.Hour
)

// Stray is a machine or a unit that was made after the records to which its
// model has gone back. It is reported, and otherwise left alone.
type Stray struct {
	// Kind is "machine" or "unit".
	Kind string `json:"kind"`
	ID   string `json:"id"`
	// Model is the UUID of its model, if that too is newer than the records.
	Model string `json:"model,omitempty"`
	// Where completes "it is ...".
	Where     string    `json:"where"`
	Found     time.Time `json:"found"`
	Dismissed bool      `json:"dismissed,omitempty"`
	// Recovery is that of the model's Restored when the stray was found.
	Recovery bool `json:"recovery,omitempty"`
}

func (k modelKeys) strays() string { return k.root() + "strays/" }

// Strays returns those that the operator has not dismissed.
func (v ModelView) Strays() (strays []Stray) {
	for _, stray := range records[Stray](v.r, v.keys.strays()) {
		if !stray.Dismissed {
			strays = append(strays, stray)
		}
	}
	return strays
}

// strayNotice is for the model's status. It is empty if there are no strays.
func strayNotice(strays []Stray) string {
	if len(strays) == 0 {
		return ""
	}
	first := strays[0].Kind + " " + strays[0].ID
	if len(strays) > 1 {
		first += fmt.Sprintf(" and %d more", len(strays)-1)
	}
	lacking := "the restored backup"
	if strays[0].Recovery {
		lacking = "the recovered records"
	}
	return "not in " + lacking + ": " + first + `; see "grigri why"`
}

func (t modelTxn) noteStray(stray Stray) {
	if key := t.keys.strays() + stray.Model + stray.Kind + "/" + stray.ID; !store.Has(t.r, key) {
		stray.Found, stray.Recovery = t.now, t.Restored().Recovery
		t.tx.Put(key, stray)
	}
}

// neverHad reports whether the model was restored, and has neither a record nor a tombstone of the agent.
func (v ModelView) neverHad(agent names.Tag) bool {
	_, err := v.Life(agent)
	return errors.Is(err, errors.NotFound) && v.Restored().ID != "" && !store.Has(v.r, v.keys.tombstone(agent.String()))
}

// SortInstances is told which machines a cloud's instances claim to be. It notes
// the strays among them, and returns the others that have no machine.
func (m *ModelState) SortInstances(ctx context.Context, ids []string) ([]string, error) {
	return change(ctx, m, func(t modelTxn) (unknown []string, _ error) {
		for _, id := range ids {
			if _, err := t.Machine(id); err == nil {
				continue
			}
			if n, err := strconv.Atoi(id); err == nil && n < t.Restored().NextMachine && t.neverHad(names.NewMachineTag(id)) {
				t.noteStray(Stray{Kind: names.MachineTagKind, ID: id, Where: "an instance in the model's cloud"})
			} else {
				unknown = append(unknown, id)
			}
		}
		return unknown, nil
	})
}

// SurveyUnits is told which units are installed on a machine, and says which of them a restore has bearing on.
func (m *ModelState) SurveyUnits(ctx context.Context, machine string, installed []string) (agentapi.UnitSurvey, error) {
	return change(ctx, m, func(t modelTxn) (survey agentapi.UnitSurvey, _ error) {
		if t.Restored().ID == "" {
			return survey, nil
		}
		if len(installed) > 4*batchSize {
			return survey, refuse(errors.QuotaLimitExceeded, "a machine may report at most %d units", 4*batchSize)
		}
		for _, name := range installed {
			if !names.IsValidUnit(name) {
				return survey, refuse(errors.NotValid, "%.64q is not a unit's name", name)
			}
			tag := names.NewUnitTag(name)
			// A unit that was waiting for a machine may have been given another since.
			if unit, err := t.Unit(name); t.neverHad(tag) || err == nil && unit.MachineID != machine || t.isStrayUnit(name) && err != nil {
				survey.Strays = append(survey.Strays, name)
				t.noteStray(Stray{Kind: names.UnitTagKind, ID: name, Where: "on machine " + machine})
				// An application that is deployed again must not give out the name a second time.
				if counter := "unit/" + applicationOf(name); !store.Has(t.r, t.keys.counter(counter)) {
					t.reserve(counter, counterGap)
				}
			} else if err == nil && !store.Has(t.r, t.keys.credentials(tag.String())) {
				survey.Passwordless = append(survey.Passwordless, name)
			}
		}
		return survey, nil
	})
}

// isStrayUnit keeps one safe after its namesake has come and gone, and left a tombstone.
func (v ModelView) isStrayUnit(name string) bool {
	return store.Has(v.r, v.keys.strays()+names.UnitTagKind+"/"+name)
}

// NoteRefusedMachine notes the agent of a machine that could not log in, if it may be a stray.
// One whose whole model is unknown is noted in the controller's.
func (st *State) NoteRefusedMachine(ctx context.Context, modelUUID string, tag names.MachineTag, source string) error {
	return st.update(ctx, func(outer txn) error {
		stray := Stray{Kind: tag.Kind(), ID: tag.Id(), Where: "trying to log in from " + source}
		t, err := outer.in(modelUUID)
		if err != nil {
			t, stray.Model = outer.inControllerModel(), modelUUID
		}
		restored := t.Restored()
		if restored.ID == "" || modelUUID == "" || len(stray.ID) > maxNameLength || t.now.Sub(restored.At) > knockingPeriod {
			return nil
		}
		if (stray.Model != "" || t.neverHad(tag)) && len(store.Keys(t.r, t.keys.strays())) < maxKnockingStrays {
			t.noteStray(stray)
		}
		return nil
	})
}

// DismissStrays stops the reports of those found so far, and returns how many they were. They are still left alone.
func (m *ModelState) DismissStrays(ctx context.Context) (int, error) {
	dismissed, err := change(ctx, m, func(t modelTxn) (n int, _ error) {
		for _, entry := range store.List[Stray](t.r, t.keys.strays()) {
			if !entry.Value.Dismissed {
				entry.Value.Dismissed = true
				t.tx.Put(entry.Key, entry.Value)
				n++
			}
		}
		return n, nil
	})
	return dismissed, errors.Annotate(err, "cannot dismiss the strays")
}
