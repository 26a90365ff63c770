package state

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/status"
)

// handoverDeadline is the kind of Cleanup that calls off a transfer of leadership.
const handoverDeadline = "handover-deadline"

// HandoverLimit bounds how long an application keeps its leadership for one
// unit. It outlasts the lease of a leader whose agent is lost.
const HandoverLimit = 2 * time.Minute

// Handover is a transfer of leadership that is under way. It takes nothing from
// the leader, which gives its lease up between hooks; it only says who may have it next.
type Handover struct {
	To    string    `json:"to"`
	Since time.Time `json:"since"`
}

// TransferLeadership begins a handover to a unit or, if that is empty, to the
// fittest. It returns that unit, which may be the leader already.
func (m *ModelState) TransferLeadership(ctx context.Context, name, to string, connected func(unit string) bool) (string, error) {
	successor, err := change(ctx, m, func(t modelTxn) (string, error) {
		application, err := t.aliveApplication(name)
		if err != nil {
			return "", err
		}
		leader := t.Leader(name)
		candidates := slices.DeleteFunc(t.Units(name), func(unit Unit) bool {
			return to == "" && (unit.Name == leader || t.unfitToLead(application, unit, connected) != "") || to != "" && unit.Name != to
		})
		switch {
		case len(candidates) == 0 && to != "":
			return "", refuse(errors.NotFound, "it has no unit %s", to)
		case len(candidates) == 0:
			return "", refuse(errors.NotValid, "it has no other unit that can lead\nSee why with \"grigri why %[1]s\", or add one with \"grigri add-unit %[1]s\".", name)
		}
		chosen := slices.MinFunc(candidates, func(a, b Unit) int { return cmp.Compare(t.leadRank(a), t.leadRank(b)) })
		t.endHandover(name)
		if chosen.Name == leader {
			return leader, nil
		}
		if reason := t.unfitToLead(application, chosen, connected); reason != "" {
			return "", refuse(errors.NotValid, "%s %s\nChoose another unit, or see \"grigri why %[1]s\".", chosen.Name, reason)
		}
		application.Handover = Handover{To: chosen.Name, Since: t.now}
		t.tx.Put(t.keys.application(name), application)
		t.schedule(handoverDeadline, name, HandoverLimit)
		return chosen.Name, nil
	})
	return successor, errors.Annotatef(err, "cannot transfer the leadership of %q", name)
}

// unfitToLead says why a unit could not act as a new leader, or is empty.
func (v ModelView) unfitToLead(application Application, unit Unit, connected func(string) bool) string {
	switch {
	case unit.Life != life.Alive:
		return "is being removed"
	case unit.Pause.Holds():
		return "is paused"
	case !connected(unit.Name):
		return "has no agent connected"
	case v.UnitStatus(unit.Name).Agent.Status == status.Error:
		return "is in error"
	case application.Releases.Yielding == unit.Name:
		return "is kept from leading until the rolling refresh ends"
	}
	return ""
}

// leadRank puts first the units that are serving, and of those the idle ones.
func (v ModelView) leadRank(unit Unit) (rank int) {
	reported := v.UnitStatus(unit.Name)
	if reported.Workload.Status != status.Active {
		rank += 2
	}
	if reported.Agent.Status != status.Idle {
		rank++
	}
	return rank
}

// successor is the unit that the leadership is being kept for, or "".
func (v ModelView) successor(application Application) string {
	to := application.Handover.To
	if to == "" || to == application.Releases.Yielding {
		return ""
	}
	if unit, err := v.Unit(to); err != nil || unit.Life != life.Alive || unit.Pause.Holds() {
		return ""
	}
	return to
}

// standsBack reports whether a unit is to leave a vacant leadership to the others.
// A paused one does, since it could not run leader-elected.
func (v ModelView) standsBack(unit Unit) bool {
	return v.yields(unit) || unit.Pause.Holds() &&
		slices.ContainsFunc(aliveUnits(v.Units(unit.Application())), func(other Unit) bool { return !other.Pause.Holds() && !v.yields(other) })
}

// completeHandover follows a claim that was granted. Most find nothing to do, and write nothing.
func (m *ModelState) completeHandover(ctx context.Context, unit string) error {
	awaited := func(v ModelView) (bool, error) {
		return lookup[Application](v.r, v.keys.application(applicationOf(unit))).Handover.To == unit, nil
	}
	if due, err := ReadModel(ctx, m, awaited); err != nil || !due {
		return err
	}
	return m.remove(ctx, func(t modelTxn) error {
		due, err := awaited(t.ModelView)
		if due {
			t.endHandover(applicationOf(unit))
		}
		return err
	})
}

func (t modelTxn) endHandover(name string) {
	if application := lookup[Application](t.r, t.keys.application(name)); application.Handover.To != "" {
		application.Handover = Handover{}
		t.tx.Put(t.keys.application(name), application)
		t.unschedule(handoverDeadline, name)
	}
}
