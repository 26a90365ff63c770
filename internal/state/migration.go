package state

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// A model has one owner at every moment. It is the source until the target's
// Activate commits, and the target from then on. The source notes that it has
// Offered the model before it asks for that, and then goes neither on nor back
// until the target has said which way it went.

const (
	// migrationsPrefix holds each model's latest migration away from here. One that is done redirects logins.
	migrationsPrefix = "migrations/"
	// maxMigrationFailures is how many tries of a phase may fail before a migration that can still be aborted is.
	maxMigrationFailures = 20
	// leadershipTerm is as long as units claim, since a renewal keeps a lease's term.
	leadershipTerm = time.Minute
)

// ErrMigrating refuses a change to a model that is being moved.
const ErrMigrating = errors.ConstError("model migration in progress")

// Migration is a model's move to another controller.
type Migration struct {
	agentapi.MigrationStatus
	// Ticket is the target's. It is erased when the migration ends.
	Ticket  string    `json:"ticket,omitempty"`
	Started time.Time `json:"started"`
	// Since is when the phase began.
	Since time.Time `json:"since"`
	// Offered says that the target may have taken the model.
	Offered bool `json:"offered,omitempty"`
	// Withdrawn says that an operator aborted it.
	Withdrawn bool `json:"withdrawn,omitempty"`
	// Problem is the phase's last error, or why the migration was aborted.
	Problem  string `json:"problem,omitempty"`
	Failures int    `json:"failures,omitempty"`
	// Leaders outlasts the leases, which nobody renews while the model is quiesced.
	Leaders map[string]string `json:"leaders,omitempty"`
}

// Deadline is when the phase has taken too long.
func (m Migration) Deadline() time.Time {
	switch m.Phase {
	case params.PhaseImport:
		return m.Since.Add(time.Hour)
	case params.PhaseQuiesce, params.PhaseLogTransfer:
		return m.Since.Add(15 * time.Minute)
	case params.PhaseAbort:
		return m.Since.Add(10 * time.Second)
	}
	return m.Since.Add(5 * time.Minute)
}

// Abortable reports whether the source can keep the model without asking the target.
func (m Migration) Abortable() bool {
	return m.Phase == params.PhaseQuiesce || m.Phase == params.PhaseImport || m.Phase == params.PhaseValidation && !m.Offered
}

// Migration returns a model's latest migration, or a zero one. The model need not be here any more.
func (v View) Migration(modelUUID string) Migration {
	if arriving := lookup[arrival](v.r, arrivalsPrefix+modelUUID); arriving.Stage == activated {
		return arriving.Migration
	}
	return lookup[Migration](v.r, migrationsPrefix+modelUUID)
}

func (t txn) putMigration(modelUUID string, m Migration) {
	t.tx.Reclaims()
	if m.Phase != params.PhaseArrival {
		t.tx.Put(migrationsPrefix+modelUUID, m)
		return
	}
	arriving := lookup[arrival](t.r, arrivalsPrefix+modelUUID)
	arriving.Migration = m
	t.tx.Put(arrivalsPrefix+modelUUID, arriving)
}

type callerKey struct{}

// ForCaller marks the changes made under ctx as a user's or an agent's, which a migration may refuse.
func ForCaller(ctx context.Context, user bool) context.Context {
	return context.WithValue(ctx, callerKey{}, user)
}

// checkNotMigrating refuses a user's change in any phase. An agent's is refused
// only once all agents have halted, so that a hook under way can commit.
func (t modelTxn) checkNotMigrating(ctx context.Context) error {
	user, called := ctx.Value(callerKey{}).(bool)
	if !called || !t.tx.HasWrites() {
		return nil
	}
	m := t.Migration(t.keys.uuid)
	if !m.Phase.Running() || !user && (m.Phase == params.PhaseQuiesce || m.Phase == params.PhaseArrival) {
		return nil
	}
	return errMigrating(m)
}

func errMigrating(m Migration) error {
	return refuse(ErrMigrating, "the model is migrating to controller %s\nWait until that has ended: \"grigri why\" shows how far it is.", m.Target.Alias)
}

// checkNoMigrations refuses what would take a model from under a migration.
func (v View) checkNoMigrations() error {
	moving := slices.DeleteFunc(v.Models(), func(model Model) bool { return !v.Migration(model.UUID).Phase.Running() })
	if len(moving) == 0 {
		return nil
	}
	return refuse(ErrMigrating, "it is migrating %s\nWait until that has ended, or run \"grigri migrate --abort MODEL\".", listModels(moving))
}

// StartMigration begins to move the model, unless something is in the way.
func (m *ModelState) StartMigration(ctx context.Context, admission params.MigrationAdmission, connected func(names.Tag) bool) (attempt int, _ error) {
	err := m.st.update(ctx, func(outer txn) error {
		t, err := outer.in(m.uuid)
		if err != nil {
			return err
		}
		if err := t.CheckMigration(connected); err != nil {
			return err
		}
		attempt = t.Migration(m.uuid).Attempt + 1
		outer.putMigration(m.uuid, Migration{
			MigrationStatus: agentapi.MigrationStatus{Attempt: attempt, Phase: params.PhaseQuiesce, Target: admission.Target},
			Ticket:          admission.Ticket, Started: t.now, Since: t.now, Leaders: t.leaders(nil),
		})
		return nil
	})
	return attempt, err
}

// leaders returns each application's leader, or failing that the one that it had.
func (v ModelView) leaders(earlier map[string]string) map[string]string {
	found := map[string]string{}
	for _, application := range namesUnder(v.r, v.keys.applications()) {
		if unit := cmp.Or(v.Leader(application), earlier[application]); unit != "" {
			found[application] = unit
		}
	}
	return found
}

// RestoreLeaders gives each vacant leadership to the unit that had it when the model halted.
func (m *ModelState) RestoreLeaders(ctx context.Context, leaders map[string]string) error {
	for application, unit := range leaders {
		if _, err := m.st.store.Claim(ctx, modelKeys{m.uuid}.leadership(application), unit, leadershipTerm); err != nil {
			return errors.Trace(err)
		}
	}
	return nil
}

// editMigration saves what edit makes of the migration, unless it has gone on from the given status.
func (m *ModelState) editMigration(ctx context.Context, from agentapi.MigrationStatus, edit func(modelTxn, *Migration) error) error {
	return m.st.update(ctx, func(outer txn) error {
		t, err := m.enter(outer)
		if err != nil {
			return err
		}
		current := t.Migration(m.uuid)
		if current.Attempt != from.Attempt || current.Phase != from.Phase {
			return refuse(errors.NotValid, "the migration is no longer in phase %s", from.Phase)
		}
		if err := edit(t, &current); err != nil || current.Phase == "" {
			return err
		}
		outer.putMigration(m.uuid, current)
		return nil
	})
}

func (m *Migration) enter(phase params.MigrationPhase, now time.Time) {
	m.Phase, m.Since, m.Failures = phase, now, 0
	if phase != params.PhaseAbortDone {
		m.Problem = ""
	}
	if !phase.Running() {
		m.Ticket, m.Leaders = "", nil
	}
}

func (m *Migration) abort(reason string, now time.Time) {
	reason = fmt.Sprintf("in phase %s: %.2000s", m.Phase, reason)
	m.enter(params.PhaseAbort, now)
	m.Problem = reason
}

// FinishPhase records that the work of a phase is done, and begins the next. To
// finish PhaseReap removes the model: its instances stay, and a job purges its records.
func (m *ModelState) FinishPhase(ctx context.Context, from agentapi.MigrationStatus) error {
	next := map[params.MigrationPhase]params.MigrationPhase{
		params.PhaseQuiesce:     params.PhaseImport,
		params.PhaseImport:      params.PhaseValidation,
		params.PhaseValidation:  params.PhaseSuccess,
		params.PhaseSuccess:     params.PhaseLogTransfer,
		params.PhaseLogTransfer: params.PhaseReap,
		params.PhaseReap:        params.PhaseDone,
		params.PhaseAbort:       params.PhaseAbortDone,
	}[from.Phase]
	return m.editMigration(ctx, from, func(t modelTxn, current *Migration) error {
		current.enter(next, t.now)
		switch from.Phase {
		case params.PhaseQuiesce:
			// The last hooks may have changed something, and from here on nothing can.
			current.Leaders = t.leaders(current.Leaders)
			return Obstructed(t.unsettled())
		case params.PhaseReap:
			t.tx.Delete(modelKey(m.uuid))
			schedulePurge(t.tx, m.uuid)
		case params.PhaseAbort:
			// Any that are left over belong to no later attempt.
			sweep(t.tx, t.keys.migrationReports())
		case params.PhaseArrival:
			t.tx.Delete(arrivalsPrefix + m.uuid)
		}
		return nil
	})
}

// OfferModel is the last step before the target is asked to take the model.
func (m *ModelState) OfferModel(ctx context.Context, from agentapi.MigrationStatus) error {
	return m.editMigration(ctx, from, func(_ modelTxn, current *Migration) error {
		current.Offered = true
		return nil
	})
}

// OfferRefused aborts a migration whose target has said that it will never take the model.
func (m *ModelState) OfferRefused(ctx context.Context, from agentapi.MigrationStatus, reason string) error {
	return m.editMigration(ctx, from, func(t modelTxn, current *Migration) error {
		current.abort(reason, t.now)
		return nil
	})
}

// FailPhase records a try that failed. It aborts the migration, if that is still
// possible, when the failure is final or one too many, or the deadline has passed.
func (m *ModelState) FailPhase(ctx context.Context, from agentapi.MigrationStatus, reason string, final bool) error {
	return m.editMigration(ctx, from, func(t modelTxn, current *Migration) error {
		current.Failures = min(current.Failures+1, maxMigrationFailures)
		if current.Abortable() && (final || current.Failures == maxMigrationFailures || !t.now.Before(current.Deadline())) {
			current.abort(reason, t.now)
		} else if current.Phase != params.PhaseAbort {
			current.Problem = fmt.Sprintf("%.2000s", reason)
		}
		return nil
	})
}

// AbortMigration keeps the model here at an operator's request. With force it does so
// though the target may have taken it, or ends an arrival whose instances cannot be taken over.
func (m *ModelState) AbortMigration(ctx context.Context, user string, force bool) error {
	err := m.st.update(ctx, func(t txn) error {
		switch current := t.Migration(m.uuid); {
		case !current.Phase.Running():
			return refuse(errors.NotFound, "the model is not migrating")
		case current.Phase == params.PhaseAbort:
		case current.Phase == params.PhaseArrival && force:
			t.tx.Delete(arrivalsPrefix + m.uuid)
		case current.Phase == params.PhaseArrival || current.Phase.Moved():
			return refuse(errors.Forbidden, "controller %s has taken the model\nLet the migration end, and then migrate the model back.", current.Target.Alias)
		case current.Offered && !force:
			return refuse(errors.Forbidden, "controller %s may have taken the model, and has yet to say\n"+
				"Start that controller. Only if it is gone for good, pass --force.", current.Target.Alias)
		default:
			current.abort("aborted by "+user, t.now)
			current.Withdrawn = true
			t.putMigration(m.uuid, current)
		}
		return nil
	})
	return errors.Annotate(err, "cannot abort the migration")
}

// pruneMigrations forgets redirects as late as tombstones, and drops the imports that were abandoned.
func (st *State) pruneMigrations(ctx context.Context) error {
	return st.update(ctx, func(t txn) error {
		t.tx.Reclaims()
		for _, entry := range store.List[Migration](t.r, migrationsPrefix) {
			if !entry.Value.Phase.Running() && t.now.Sub(entry.Value.Since) > tombstoneLifetime {
				t.tx.Delete(entry.Key)
			}
		}
		t.expireAdmissions()
		return nil
	})
}
