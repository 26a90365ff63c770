package state

import (
	"context"
	stderrors "errors"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/store"
)

// The kinds of job. Each also begins its jobs' ids.
const (
	addUnitsJob          = "add-units"
	purgeModelJob        = "purge-model"
	destroyControllerJob = "destroy-controller"
)

// modelBatchSize is how many models one transaction destroys. Each wakes all of its agents.
const modelBatchSize = 10

// job is a request that takes several transactions. Whoever accepts the request
// runs the job; if that is cut short, any controller can finish it.
type job struct {
	Kind      string `json:"kind"`
	ModelUUID string `json:"model-uuid,omitempty"`

	// The units numbered from Next up to End have yet to be added to Application.
	Application string `json:"application,omitempty"`
	Next        int    `json:"next,omitempty"`
	End         int    `json:"end,omitempty"`

	// Removal has been applied to the models whose UUIDs sort no later than After.
	Removal Removal `json:"removal,omitzero"`
	After   string  `json:"after,omitempty"`
}

// Jobs returns the ids of the unfinished jobs.
func (v View) Jobs() []string { return namesUnder(v.r, jobsPrefix) }

// ResumeJobs finishes every unfinished job, and prunes tombstones and charms.
// A job that fails is reported, and does not hold up the rest.
func (st *State) ResumeJobs(ctx context.Context) error {
	ids, err := Read(ctx, st, func(v View) ([]string, error) { return v.Jobs(), nil })
	if err != nil {
		return errors.Annotate(err, "cannot list jobs")
	}
	var failures []error
	for _, id := range ids {
		failures = append(failures, st.runJob(ctx, id))
	}
	failures = append(failures, errors.Annotate(st.pruneTombstones(ctx), "cannot prune tombstones"))
	failures = append(failures, errors.Annotate(st.pruneAllCharms(ctx), "cannot prune charms"))
	failures = append(failures, errors.Annotate(st.pruneMigrations(ctx), "cannot prune migrations"))
	return stderrors.Join(failures...)
}

// runJob returns once the job is finished. Several callers may run it at once.
func (st *State) runJob(ctx context.Context, id string) error {
	for done := false; !done; {
		err := st.update(ctx, func(t txn) (err error) {
			done, err = t.stepJob(jobsPrefix + id)
			return err
		})
		if err != nil {
			return errors.Annotatef(err, "cannot finish job %s", id)
		}
	}
	return nil
}

// stepJob does one transaction's worth of a job, and saves its progress with it.
func (t txn) stepJob(key string) (done bool, err error) {
	j, ok := store.Get[job](t.r, key)
	if !ok {
		return true, nil
	}
	switch j.Kind {
	case addUnitsJob:
		done = t.stepAddUnits(&j)
	case purgeModelJob:
		keys := modelKeys{j.ModelUUID}
		done = sweepHistory(t.tx, keys) && sweepBulk(t.tx, keys.root()) && sweep(t.tx, keys.root())
	case destroyControllerJob:
		t.tx.Reclaims()
		done, err = t.stepDestroyController(&j)
	default:
		err = refuse(errors.NotSupported, "this version knows no such job")
	}
	if done {
		t.tx.Delete(key)
	} else {
		t.tx.Put(key, j)
	}
	return done, err
}

func (t txn) stepAddUnits(j *job) (done bool) {
	model, err := t.in(j.ModelUUID)
	if err == nil {
		_, err = model.aliveApplication(j.Application)
	}
	if err != nil {
		// The units would only have to be removed again.
		return true
	}
	end := min(j.End, j.Next+batchSize)
	model.createUnits(j.Application, j.Next, end)
	j.Next = end
	return j.Next == j.End
}

func (t txn) stepDestroyController(j *job) (done bool, err error) {
	keys := slices.DeleteFunc(store.Keys(t.r, modelsPrefix), func(key string) bool { return key <= modelKey(j.After) })
	for _, key := range keys[:min(len(keys), modelBatchSize)] {
		j.After = strings.TrimPrefix(key, modelsPrefix)
		model, err := t.in(j.After)
		if err != nil {
			return false, err
		}
		model.destroyModel(j.Removal)
	}
	return len(keys) <= modelBatchSize, nil
}
