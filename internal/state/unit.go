package state

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// MaxUnitsAtOnce is the most units that one request may add.
const MaxUnitsAtOnce = 10_000

// Unit is one running copy of an application's charm.
type Unit struct {
	Name string     `json:"name"`
	Life life.Value `json:"life"`
	// MachineID is empty until the unit is assigned.
	MachineID string `json:"machine-id,omitempty"`
	// Principal is the unit that a subordinate was made for.
	Principal string `json:"principal,omitempty"`
	// ResolvedSerial counts the operator's "resolved" commands, and
	// ResolvedRetry says whether the latest asks to run the hook again.
	ResolvedSerial int64 `json:"resolved-serial,omitempty"`
	ResolvedRetry  bool  `json:"resolved-retry,omitempty"`
	// Cancel is the operator's latest "cancel-hook" command.
	Cancel agentapi.HookCancel `json:"cancel,omitzero"`
	// Pause holds the unit's hooks back.
	Pause agentapi.Pause `json:"pause,omitzero"`
	// Release is the last that a rolling refresh gave the unit.
	Release int64 `json:"release,omitempty"`
	// StandsInFor is the lost unit, if any, that the application-scaler added this one for.
	StandsInFor string `json:"stands-in-for,omitempty"`

	Annotations map[string]string `json:"annotations,omitempty"`
}

// Application returns the name of the unit's application.
func (u Unit) Application() string { return applicationOf(u.Name) }

func applicationOf(unit string) string {
	application, _, _ := strings.Cut(unit, "/")
	return application
}

func unitName(application string, number int) string {
	return application + "/" + strconv.Itoa(number)
}

// Unit returns the named unit.
func (v ModelView) Unit(name string) (Unit, error) {
	return find[Unit](v.r, v.keys.unit(name), "unit", name)
}

// liveUnit returns a unit that is Alive or Dying.
func (v ModelView) liveUnit(name string) (Unit, error) {
	unit, err := v.Unit(name)
	if err == nil && unit.Life == life.Dead {
		return Unit{}, refuse(ErrDead, "unit %s is dead", name)
	}
	return unit, err
}

// Units returns an application's units in order of number.
func (v ModelView) Units(application string) []Unit {
	return recordsByNumber[Unit](v.r, v.keys.units(application))
}

// effectiveLife is the unit's life, or Dying if its application or model is
// and the cleaner has yet to reach it.
func (v ModelView) effectiveLife(unit Unit) life.Value {
	application := lookup[Application](v.r, v.keys.application(unit.Application()))
	if unit.Life == life.Alive && (application.Life != life.Alive || v.Model().Life != life.Alive) {
		return life.Dying
	}
	return unit.Life
}

// UnassignedUnits names the units that wait for a machine, oldest first.
func (v ModelView) UnassignedUnits() []string {
	queue := store.List[int](v.r, v.keys.unassigned())
	slices.SortFunc(queue, func(a, b store.Entry[int]) int { return cmp.Compare(a.Value, b.Value) })
	var units []string
	for _, entry := range queue {
		units = append(units, strings.TrimPrefix(entry.Key, v.keys.unassigned()))
	}
	return units
}

// AddUnits adds n units to an application and returns their names. Placement
// has an entry for the first of them: a machine's id, a zone, "lxd:1" for a new
// container on machine 1, or "lxd:" for one on a new machine. Every other unit,
// and one whose entry is empty, gets a new machine.
func (m *ModelState) AddUnits(ctx context.Context, application string, n int, placement []string) ([]string, error) {
	added, err := change(ctx, m, func(t modelTxn) (addition, error) {
		if n < 1 {
			return addition{}, refuse(errors.NotValid, "the number of units must be at least 1")
		}
		if _, err := t.aliveApplication(application); err != nil {
			return addition{}, err
		}
		return t.addUnits(application, n, placement)
	})
	if err != nil {
		return nil, errors.Annotatef(err, "cannot add units to %q", application)
	}
	return m.st.finishAdding(ctx, added)
}

// addition is the units of one request, and the job that adds any that its
// transaction had no room for.
type addition struct {
	units []string
	job   string
}

func (t modelTxn) addUnits(application string, n int, placement []string) (addition, error) {
	switch {
	case t.isSubordinate(application) && n+len(placement) > 0:
		return addition{}, errSubordinateUnits(application)
	case n > MaxUnitsAtOnce:
		return addition{}, refuse(errors.QuotaLimitExceeded, "one request may add at most %d units", MaxUnitsAtOnce)
	case len(placement) > n:
		return addition{}, refuse(errors.NotValid, "there are more placements (%d) than units (%d)", len(placement), n)
	case len(placement) > batchSize:
		return addition{}, refuse(errors.QuotaLimitExceeded, "one request may place at most %d units", batchSize)
	}
	owner := lookup[Application](t.r, t.keys.application(application))
	if n > len(placement) || slices.Contains(placement, "") {
		if err := t.checkContainerConstraint(owner); err != nil {
			return addition{}, err
		}
	}
	first := t.reserve("unit/"+application, n)
	var added addition
	for i := range n {
		added.units = append(added.units, unitName(application, first+i))
	}
	t.createUnits(application, first, first+min(n, batchSize))
	for i, id := range placement {
		if id == "" {
			continue
		}
		machine, err := t.place(owner, id)
		if err != nil {
			return addition{}, err
		}
		if err := t.checkPlacement(owner, machine); err != nil {
			return addition{}, err
		}
		t.assign(added.units[i], machine)
	}
	if n > batchSize {
		added.job = t.keys.additions(application) + strconv.Itoa(first)
		t.tx.Put(jobsPrefix+added.job, job{
			Kind: addUnitsJob, ModelUUID: t.keys.uuid, Application: application, Next: first + batchSize, End: first + n,
		})
	}
	return added, nil
}

func (st *State) finishAdding(ctx context.Context, added addition) ([]string, error) {
	if added.job != "" {
		if err := st.runJob(ctx, added.job); err != nil {
			return nil, errors.Annotate(err, "cannot wait for the last units, which the controller will go on adding")
		}
	}
	return added.units, nil
}

// createUnits makes the units numbered from first up to end, and queues them for machines.
func (t modelTxn) createUnits(application string, first, end int) {
	place := t.reserve("assignment", end-first)
	for number := first; number < end; number++ {
		name := unitName(application, number)
		t.tx.Put(t.keys.unit(name), Unit{Name: name, Life: life.Alive})
		t.tx.Put(t.keys.unassigned()+name, place+number-first)
		t.putUnitStatus(name, UnitStatus{
			Agent:    status.Info{Status: status.Allocating, Since: t.now},
			Workload: status.Info{Status: status.Waiting, Message: waitingForMachine, Since: t.now},
		})
		t.fillStorage(name)
	}
}

// AssignUnits gives a new machine to each of the units that still waits for one.
// Where the cloud starts none, it gives each an empty host, if one suits.
func (m *ModelState) AssignUnits(ctx context.Context, units []string) error {
	// Each unit brings its storage, a machine, and that machine's history.
	for batch := range slices.Chunk(units, batchSize/2) {
		err := m.update(ctx, func(t modelTxn) error {
			if !t.startsMachines() {
				for name, host := range t.matchHosts(batch) {
					t.assign(name, t.enclose(host, lookup[Application](t.r, t.keys.application(applicationOf(name)))))
				}
				return nil
			}
			for _, name := range batch {
				if !store.Has(t.r, t.keys.unassigned()+name) {
					continue
				}
				// The cleaner removes the units of whatever is dying.
				if application, err := t.aliveApplication(applicationOf(name)); err == nil {
					t.assign(name, t.enclose(t.addMachine(application.Base, application.Constraints), application))
				}
			}
			return nil
		})
		if err != nil {
			return errors.Annotatef(err, "cannot assign %s", enumerate("unit", batch))
		}
	}
	return nil
}

func (t modelTxn) assign(name string, machine Machine) {
	unit := lookup[Unit](t.r, t.keys.unit(name))
	unit.MachineID = machine.ID
	t.tx.Put(t.keys.unit(name), unit)
	t.tx.Put(t.keys.hosted(machine.ID)+name, true)
	t.tx.Delete(t.keys.unassigned() + name)
	t.bindStorage(unit)
}

// Resolve tells a unit whose hook failed to run it again, or to go on without it.
func (m *ModelState) Resolve(ctx context.Context, name string, retry bool) error {
	err := m.update(ctx, func(t modelTxn) error {
		unit, err := t.liveUnit(name)
		if err != nil {
			return err
		}
		if t.UnitStatus(name).Agent.Status != status.Error {
			return refuse(errors.NotValid, "it is not in an error state")
		}
		unit.ResolvedSerial++
		unit.ResolvedRetry = retry
		t.tx.Put(t.keys.unit(name), unit)
		return nil
	})
	return errors.Annotatef(err, "cannot resolve unit %s", name)
}

// DestroyUnit starts the removal of a unit. One that never had an agent goes at once.
func (m *ModelState) DestroyUnit(ctx context.Context, name string, how Removal) error {
	err := m.remove(ctx, func(t modelTxn) error {
		unit, err := t.Unit(name)
		if err == nil {
			err = t.checkRemovable(unit)
		}
		if err != nil || how.DryRun {
			return err
		}
		t.doomStorage(t.UnitStorage(append(t.Subordinates(name), name)...), how.Storage)
		t.scheduleForce(how, forceUnit, name)
		t.destroyUnit(unit)
		return nil
	})
	return errors.Annotatef(err, "cannot remove unit %s", name)
}

func (t modelTxn) destroyUnit(unit Unit) {
	if unit.Life != life.Alive {
		return
	}
	if !t.hasAgent(unit.Name) {
		t.removeUnit(unit)
		return
	}
	unit.Life = life.Dying
	t.tx.Put(t.keys.unit(unit.Name), unit)
	for _, id := range t.enteredRelations(unit.Name) {
		t.editMember(id, unit.Name, func(m *member) { m.Departing = true })
	}
	t.eachSubordinate(unit.Name, t.destroyUnit)
}

// EnsureUnitDead makes a dying unit Dead. It leaves any relation that it is
// still in, and gives up its leadership.
func (m *ModelState) EnsureUnitDead(ctx context.Context, name string) error {
	err := m.remove(ctx, func(t modelTxn) error {
		unit, err := t.Unit(name)
		if err != nil {
			return err
		}
		if t.effectiveLife(unit) == life.Alive {
			return refuse(ErrTooEarly, "it is alive")
		}
		if err := t.checkNoSubordinates(name); err != nil {
			return err
		}
		unit.Life = life.Dead
		t.tx.Put(t.keys.unit(name), unit)
		t.leaveRelations(name)
		lease := t.keys.leadership(unit.Application())
		if holder, _ := store.Holder(t.r, lease); holder == name {
			t.tx.DropLease(lease)
		}
		return nil
	})
	return errors.Annotatef(err, "cannot make unit %s dead", name)
}

// RemoveUnit deletes a Dead unit, or a dying one that never had an agent. One
// that is already gone is no error.
func (m *ModelState) RemoveUnit(ctx context.Context, name string) error {
	err := m.remove(ctx, func(t modelTxn) error {
		unit, ok := store.Get[Unit](t.r, t.keys.unit(name))
		if !ok {
			return nil
		}
		if t.effectiveLife(unit) == life.Alive {
			return refuse(ErrTooEarly, "it is alive")
		}
		// A Dying unit may have a password but no agent, if its deployer was interrupted.
		if unit.Life != life.Dead && t.UnitStatus(name).Agent.Status != status.Allocating {
			return refuse(ErrTooEarly, "its agent has not finished")
		}
		if err := t.checkNoSubordinates(name); err != nil {
			return err
		}
		// Its deployer has deleted its agent, so nobody is left to read a tombstone.
		t.tx.Delete(t.keys.credentials(names.NewUnitTag(name).String()))
		t.removeUnit(unit)
		return nil
	})
	return errors.Annotatef(err, "cannot remove unit %s", name)
}

// removeUnit deletes a unit at any stage, and moves on whatever waited for it.
// Its leadership is left to run out, since its agent may still be running.
func (t modelTxn) removeUnit(unit Unit) {
	forced := t.scheduled(forceUnit, unit.Name) || t.scheduled(forceApplication, unit.Application())
	t.leaveRelations(unit.Name)
	t.packDatabags(unit.Name)
	t.eachSubordinate(unit.Name, t.removeUnit)
	t.shedStorage(unit)
	t.tx.DeleteBulk(t.keys.charmState(unit.Name))
	t.tx.Delete(t.keys.statePages() + unit.Name)
	t.tx.Delete(t.keys.unit(unit.Name))
	t.tx.Delete(t.keys.unitStatus(unit.Name))
	t.tx.Delete(t.keys.unitResources(unit.Name))
	t.tx.Delete(t.keys.progress(unit.Name))
	t.tx.Delete(t.keys.ports(unit.Name))
	t.tx.Delete(t.keys.payloads(unit.Name))
	t.removeMetrics(unit.Name)
	t.unschedule(forceUnit, unit.Name)
	t.releaseSecrets(unitParty(unit.Name))
	t.endTasks(names.NewUnitTag(unit.Name))
	t.bury(names.NewUnitTag(unit.Name))
	if unit.MachineID == "" {
		t.tx.Delete(t.keys.unassigned() + unit.Name)
	} else {
		t.vacate(unit, forced)
	}
	t.detachSubordinate(unit)
	t.removeApplicationIfDone(unit.Application())
}

// vacate takes a unit off its machine, which follows its last unit unless it has
// containers or storage. Force follows too, since a lost machine is the usual reason for it.
func (t modelTxn) vacate(unit Unit, forced bool) {
	hosted := t.keys.hosted(unit.MachineID)
	t.tx.Delete(hosted + unit.Name)
	machine := lookup[Machine](t.r, t.keys.machine(unit.MachineID))
	t.releaseUnstarted(machine)
	if machine.Life != life.Alive || machine.IsController || store.Any(t.r, hosted) || t.keepsStorage(machine.ID) {
		return
	}
	if t.HasContainers(machine.ID) && t.Model().Life == life.Alive {
		return
	}
	if forced {
		t.compelMachine(machine, DefaultMaxWait)
	}
	t.destroyMachine(machine)
}
