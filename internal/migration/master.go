// Package migration moves a model between two controllers.
//
// Master does the work of each phase, and Receiver is the target's end of that
// work. They keep nothing in memory: every step can be repeated, by any machine
// of either controller. Package state holds the phase, and the rule that leaves
// a model exactly one owner. The source never has a login to the target, but
// only a ticket that is good for sending this one model.
package migration

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/blobstore"
	"github.com/grigri-dev/grigri/internal/logstore"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

const (
	// departurePoll is how often the source looks whether its agents have left.
	departurePoll = 50 * time.Millisecond
	// A batch of the log ends at whichever of these comes first.
	logBatchRecords = 5000
	logBatchBytes   = 1 << 20
	// rehearsalTimeout bounds the target's checks.
	rehearsalTimeout = time.Minute

	errDeadline = errors.ConstError("its deadline passed")
)

// Master moves one model.
type Master struct {
	Model *state.ModelState
	Blobs *blobstore.Store
	// ReadLog reads the model's log, from all the controller's machines.
	ReadLog func(context.Context, logstore.Query, func(logstore.Record) error) error
	// Connected reports whether one of the model's agents is connected to this controller.
	Connected func(names.Tag) bool
	Clock     clock.Clock
}

// Check names all that is in the way, here and on the target. It changes nothing.
func (m Master) Check(ctx context.Context, admission params.MigrationAdmission) error {
	ctx, cancel := m.until(ctx, m.Clock.Now().Add(rehearsalTimeout))
	defer cancel()
	manifest, err := state.ReadModel(ctx, m.Model, func(v state.ModelView) (state.Manifest, error) {
		if admission.Target.ControllerTag == names.NewControllerTag(v.Manifest().ControllerUUID).String() {
			return state.Manifest{}, errors.New("it is already on that controller")
		}
		return v.Manifest(), v.CheckMigration(m.Connected)
	})
	if err != nil {
		return err
	}
	return newClient(admission).call(ctx, stepCheck, manifest, nil)
}

// Release gives back a ticket that will not be used. One that cannot be given back expires.
func (m Master) Release(ctx context.Context, admission params.MigrationAdmission) {
	ctx, cancel := m.until(ctx, m.Clock.Now().Add(dialTimeout))
	defer cancel()
	_ = newClient(admission).call(ctx, stepClose, nil, nil)
}

func (m Master) until(ctx context.Context, deadline time.Time) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := m.Clock.AfterFunc(deadline.Sub(m.Clock.Now()), func() { cancel(errDeadline) })
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}

// attempt is one try at one phase.
type attempt struct {
	Master
	state.Migration
	manifest state.Manifest
	origin   state.Origin
	spec     provider.Spec
	target   *client
}

// Advance does the work of a phase and begins the next, unless the migration has
// already gone on. After an error the stored phase says whether to try again.
func (m Master) Advance(ctx context.Context, from agentapi.MigrationStatus) error {
	a, err := state.ReadModel(ctx, m.Model, func(v state.ModelView) (attempt, error) {
		manifest := v.Manifest()
		return attempt{
			Master: m, Migration: v.Migration(m.Model.UUID()), manifest: manifest, origin: v.Origin(),
			spec: provider.Spec{Cloud: v.Cloud(), ControllerUUID: manifest.ControllerUUID, ModelUUID: m.Model.UUID(), Config: v.Config()},
		}, nil
	})
	if err != nil || !a.Phase.Running() || a.Attempt != from.Attempt || a.Phase != from.Phase {
		return err
	}
	a.target = newClient(params.MigrationAdmission{Target: a.Target, Ticket: a.Ticket})
	if err = a.work(ctx); err == nil {
		err = m.Model.FinishPhase(ctx, from)
	}
	if refusal, refused := errors.AsType[offerRefused](err); refused {
		return m.Model.OfferRefused(ctx, from, string(refusal))
	} else if err == nil || ctx.Err() != nil {
		return err
	}
	return cmp.Or(m.Model.FailPhase(ctx, from, err.Error(), errors.Is(err, state.ErrObstructed)), err)
}

func (a attempt) work(ctx context.Context) error {
	switch a.Phase {
	case params.PhaseQuiesce:
		return a.inTime(ctx, a.awaitReports)
	case params.PhaseImport:
		return a.inTime(ctx, a.copyModel)
	case params.PhaseValidation:
		return a.handOver(ctx)
	case params.PhaseSuccess:
		// Until then, destroying this controller would take the instances with it.
		if err := a.target.call(ctx, stepSettled, nil, nil); err != nil {
			return err
		}
		// An agent that stays behind is redirected at its next login.
		_ = a.inTime(ctx, a.awaitDeparture)
	case params.PhaseLogTransfer:
		if err := a.inTime(ctx, func(ctx context.Context) error { return a.copyLog(ctx, false) }); a.Clock.Now().Before(a.Deadline()) {
			return err
		}
	case params.PhaseReap:
		a.Release(ctx, a.target.admission)
	case params.PhaseAbort:
		a.Release(ctx, a.target.admission)
		return a.Model.RestoreLeaders(ctx, a.Leaders)
	case params.PhaseArrival:
		if err := adopt(ctx, a.spec, a.origin); err != nil {
			return errors.Annotate(err, "cannot take over the instances")
		}
		return a.Model.RestoreLeaders(ctx, a.Leaders)
	}
	return ctx.Err()
}

// inTime runs work until the phase's deadline.
func (a attempt) inTime(ctx context.Context, work func(context.Context) error) error {
	if !a.Clock.Now().Before(a.Deadline()) {
		return errDeadline
	}
	ctx, cancel := a.until(ctx, a.Deadline())
	defer cancel()
	err := work(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errDeadline) {
		return fmt.Errorf("%w: %s", errDeadline, strings.TrimSuffix(err.Error(), ": "+context.Canceled.Error()))
	}
	return err
}

func (a attempt) awaitReports(ctx context.Context) error {
	return a.Model.AwaitReports(ctx, a.MigrationStatus)
}

func (a attempt) copyModel(ctx context.Context) error {
	if err := a.target.call(ctx, stepBegin, a.manifest, nil); err != nil {
		return err
	}
	if err := a.Model.Export(ctx, func(batch []state.Record) error { return a.target.call(ctx, stepRecords, batch, nil) }); err != nil {
		return err
	}
	var missing []string
	if err := a.target.call(ctx, stepMissing, a.manifest, &missing); err != nil {
		return err
	}
	for _, sha := range missing {
		if err := a.copyBlob(ctx, sha); err != nil {
			return err
		}
	}
	if err := a.copyLog(ctx, true); err != nil {
		return err
	}
	summary, err := a.Model.Summarize(ctx)
	if err != nil {
		return err
	}
	return a.target.call(ctx, stepVerify, verification{Summary: summary, Manifest: a.manifest}, nil)
}

func (a attempt) copyBlob(ctx context.Context, sha string) error {
	// All models share one blob store, so the target's word is not enough.
	owned, err := state.ReadModel(ctx, a.Model, func(v state.ModelView) (bool, error) { return v.HasBlob(sha), nil })
	if err != nil {
		return err
	} else if !owned && !slices.ContainsFunc(a.manifest.AgentBinaries, func(t tools.Tools) bool { return t.SHA256 == sha }) {
		return errors.Errorf("the target asks for the file %.64q, which is not the model's", sha)
	}
	blob, err := a.Blobs.Open(sha)
	if err != nil {
		return errors.Trace(err)
	}
	defer blob.Close()
	return a.target.send(ctx, stepBlob, blob, nil)
}

// copyLog sends the records from before the migration began, or else the rest. The
// former go ahead of the model, so that they precede what its agents log on the target.
func (a attempt) copyLog(ctx context.Context, earlier bool) error {
	var batch []logstore.Record
	size := 0
	flush := func() error {
		err := a.target.call(ctx, stepLog, batch, nil)
		batch, size = nil, 0
		return err
	}
	err := a.ReadLog(ctx, logstore.Query{Replay: true}, func(record logstore.Record) error {
		if record.Time.Before(a.Started) != earlier {
			return nil
		}
		batch = append(batch, record)
		if size += len(record.Message); size < logBatchBytes && len(batch) < logBatchRecords {
			return nil
		}
		return flush()
	})
	if err != nil {
		return err
	}
	return flush()
}

// offerRefused is the target's word that it has not taken the model and never will.
type offerRefused string

func (r offerRefused) Error() string { return string(r) }

// handOver has no deadline once the model is offered, since only the target then knows who owns it.
func (a attempt) handOver(ctx context.Context) error {
	if !a.Offered {
		if err := a.inTime(ctx, a.awaitReports); err != nil {
			return err
		}
		// A target that is known to be down is not worth being left in doubt for.
		if err := a.inTime(ctx, func(ctx context.Context) error { return a.target.call(ctx, stepCheck, a.manifest, nil) }); err != nil {
			return err
		}
		if err := a.Model.OfferModel(ctx, a.MigrationStatus); err != nil {
			return err
		}
	}
	ctx, cancel := a.until(ctx, a.Clock.Now().Add(rehearsalTimeout))
	defer cancel()
	var answer decision
	err := a.target.call(ctx, stepActivate, offer{Manifest: a.manifest, Target: a.Target}, &answer)
	switch {
	case errors.Is(err, errors.Unauthorized):
		return offerRefused(err.Error())
	case err != nil || answer.Taken:
		return err
	case answer.Refusal == "":
		return errors.New("the target's answer is neither yes nor no")
	}
	return offerRefused(answer.Refusal)
}

// awaitDeparture lets the agents leave by themselves, with the last of their logs delivered.
func (a attempt) awaitDeparture(ctx context.Context) error {
	agents, err := state.ReadModel(ctx, a.Model, func(v state.ModelView) ([]names.Tag, error) { return v.Agents(), nil })
	for err == nil && slices.ContainsFunc(agents, a.Connected) {
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-a.Clock.After(departurePoll):
		}
	}
	return err
}
