package facade

import (
	"sync"
	"time"

	"github.com/grigri-dev/grigri/internal/why"
	"github.com/grigri-dev/grigri/names"
)

// maxAbsences bounds the records, which outlast entities that are removed while away.
const maxAbsences = 4096

// Absences is what this controller remembers of agents that have left it or
// been refused by it. It is kept in memory, so that a failed login writes nothing.
// The zero value is ready for use.
type Absences struct {
	mu      sync.Mutex
	records map[absenceKey]why.Absence
}

type absenceKey struct{ modelUUID, tag string }

// Left records the end of an agent's connection.
func (a *Absences) Left(modelUUID string, agent names.Tag, now time.Time) {
	a.edit(modelUUID, agent, func(absence *why.Absence) { *absence = why.Absence{Since: now} })
}

// Refused records a login with wrong credentials.
func (a *Absences) Refused(modelUUID string, agent names.Tag, source string, now time.Time) {
	a.edit(modelUUID, agent, func(absence *why.Absence) {
		if absence.Refusals == 0 {
			absence.FirstRefusal = now
		}
		absence.Refusals++
		absence.LastRefusal, absence.Source = now, source
	})
}

// Forget follows a successful login, to any controller.
func (a *Absences) Forget(modelUUID string, agent names.Tag) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.records, absenceKey{modelUUID, agent.String()})
}

// In returns the records of a model's agents, by tag.
func (a *Absences) In(modelUUID string) map[string]why.Absence {
	a.mu.Lock()
	defer a.mu.Unlock()
	found := map[string]why.Absence{}
	for key, absence := range a.records {
		if key.modelUUID == modelUUID {
			found[key.tag] = absence
		}
	}
	return found
}

func (a *Absences) edit(modelUUID string, agent names.Tag, change func(*why.Absence)) {
	key := absenceKey{modelUUID, agent.String()}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.records == nil {
		a.records = make(map[absenceKey]why.Absence)
	}
	absence, known := a.records[key]
	if !known && len(a.records) >= maxAbsences {
		for victim := range a.records {
			delete(a.records, victim)
			break
		}
	}
	change(&absence)
	a.records[key] = absence
}
