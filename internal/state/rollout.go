package state

import (
	"context"
	stderrors "errors"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/store"
)

// errYielding keeps a unit from taking back the leadership that it handed over.
const errYielding = errors.ConstError("the unit is yielding its leadership")

// Rollout is where a rolling refresh stands. It is worked out from the units'
// records and statuses, so one that has halted goes on when its unit recovers.
type Rollout struct {
	// Done of the Total units run the new charm and are active.
	Done, Total int
	// Unit is the one whose turn it is, and Message what is awaited of it.
	Unit, Message string
	// Halted says that Unit is not expected to become active unaided.
	Halted bool

	step rolloutStep
}

// rolloutStep is what the controller is to do next.
type rolloutStep string

const (
	awaitUnit     rolloutStep = ""
	handOver      rolloutStep = "hand over"
	moveUnit      rolloutStep = "move"
	finishRollout rolloutStep = "finish"
)

// rollout returns nil if the application has no rolling refresh.
func (v ModelView) rollout(application Application) *Rollout {
	if !application.rolling() {
		return nil
	}
	units := aliveUnits(v.Units(application.Name))
	r := &Rollout{Total: len(units)}
	var behind []Unit
	for _, unit := range units {
		if unit.Release != application.Releases.Latest {
			behind = append(behind, unit)
		} else if message, halted := v.awaited(unit); message == "" {
			r.Done++
		} else if !r.Halted {
			r.Unit, r.Message, r.Halted = unit.Name, message, halted
		}
	}
	if r.Unit != "" {
		return r
	}
	if len(behind) == 0 {
		r.step, r.Message = finishRollout, "finishing"
		return r
	}

	leader := v.Leader(application.Name)
	next := v.nextToRefresh(application, behind, leader)
	r.Unit, r.step, r.Message = next.Name, moveUnit, "starting on "+next.Name
	if next.Name == leader && len(units) > 1 && !application.releaseOf(next).sameContent(application.latest()) {
		r.step, r.Message = handOver, "waiting for "+leader+" to hand over leadership"
		if application.Releases.Yielding == leader {
			r.step = awaitUnit
		}
	}
	return r
}

// nextToRefresh takes first the units that are not serving, since they may be
// what the new charm is to mend, and otherwise leaves the leader until last.
func (v ModelView) nextToRefresh(application Application, behind []Unit, leader string) Unit {
	rank := func(unit Unit) int {
		switch reported := v.UnitStatus(unit.Name); {
		case unit.Name == application.Releases.Yielding:
			return 0
		case reported.Agent.Status == status.Error:
			return 1
		case reported.Workload.Status != status.Active && reported.Agent.Status != status.Allocating:
			return 2
		case unit.Name != leader:
			return 3
		}
		return 4
	}
	return slices.MinFunc(behind, func(a, b Unit) int { return rank(a) - rank(b) })
}

// awaited says what a unit that has been given the new charm has yet to do, if anything.
func (v ModelView) awaited(unit Unit) (message string, halted bool) {
	reported := v.UnitStatus(unit.Name)
	describe := func(info status.Info) string { return strings.TrimSuffix(string(info.Status)+": "+info.Message, ": ") }
	switch {
	case reported.Agent.Status == status.Error || reported.Agent.Status == status.Failed:
		return unit.Name + ": " + reported.Agent.Message, true
	case reported.Release != unit.Release:
		return "waiting for " + unit.Name + " to run its hooks", false
	case reported.Workload.Status == status.Active:
		return "", false
	case reported.Workload.Status == status.Waiting || reported.Workload.Status == status.Maintenance:
		return "waiting for " + unit.Name + " to be active; it is " + describe(reported.Workload), false
	}
	return unit.Name + " is " + describe(reported.Workload), true
}

// yields reports whether the unit is to leave the leadership to another.
func (v ModelView) yields(unit Unit) bool {
	application := lookup[Application](v.r, v.keys.application(unit.Application()))
	if successor := v.successor(application); successor != "" {
		return unit.Name != successor
	}
	return application.Releases.Yielding == unit.Name && application.Life == life.Alive &&
		slices.ContainsFunc(aliveUnits(v.Units(application.Name)), func(other Unit) bool { return other.Name != unit.Name })
}

// checkMayLead lets a yielding unit renew its lease, since it gives that up only between hooks.
func (v ModelView) checkMayLead(name string) error {
	unit, err := v.liveUnit(name)
	if err != nil {
		return err
	}
	if holder, _ := store.Holder(v.r, v.keys.leadership(unit.Application())); holder != name && v.standsBack(unit) {
		return errYielding
	}
	return nil
}

// RolloutSteps describes the step that is due in each rolling refresh that has one.
func (v ModelView) RolloutSteps() []string {
	var steps []string
	for _, application := range v.Applications() {
		if r := v.rollout(application); r != nil && r.step != awaitUnit {
			steps = append(steps, fmt.Sprintf("%s %d: %s %s", application.Name, application.Releases.Latest, r.step, r.Unit))
		}
	}
	return steps
}

// AdvanceRollouts takes the step that is due in each rolling refresh. One that
// fails is reported, and does not hold up the rest.
func (m *ModelState) AdvanceRollouts(ctx context.Context) error {
	applications, err := ReadModel(ctx, m, func(v ModelView) ([]Application, error) { return v.Applications(), nil })
	failures := []error{err}
	for _, application := range applications {
		if application.rolling() {
			err := m.update(ctx, func(t modelTxn) error {
				t.advanceRollout(lookup[Application](t.r, t.keys.application(application.Name)))
				return nil
			})
			failures = append(failures, errors.Annotatef(err, "cannot go on refreshing %q", application.Name))
		}
	}
	return stderrors.Join(failures...)
}

func (t modelTxn) advanceRollout(application Application) {
	r := t.rollout(application)
	if r == nil {
		return
	}
	switch r.step {
	case handOver:
		application.Releases.Yielding = r.Unit
		t.tx.Put(t.keys.application(application.Name), application)
	case moveUnit:
		unit := lookup[Unit](t.r, t.keys.unit(r.Unit))
		unit.Release = application.Releases.Latest
		t.tx.Put(t.keys.unit(r.Unit), unit)
	case finishRollout:
		application.Releases.Floor, application.Releases.Yielding = application.Releases.Latest, ""
		t.putReleases(application)
	case awaitUnit:
	}
}
