package state

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/store"
)

// counterGap is how many ids are skipped when some may have been given out and forgotten.
const counterGap = 1000

// RecoveryArgs is what a recovery needs beyond the records.
type RecoveryArgs struct {
	// Survivor is the controller machine that has made the store its own.
	Survivor   string
	InstanceID func(modelUUID, machineID string) string
	// Instances lists a model's. It is called only for one that is waiting for some.
	Instances func(modelUUID string) ([]cloud.Instance, error)
}

// Recovered brings the records into line with a store that one controller machine has
// made its own, and returns the machines that have so lost their seats.
// It does nothing unless the records give a vote to another, and the store does not.
func (st *State) Recovered(ctx context.Context, args RecoveryArgs) (dropped []string, err error) {
	defer errors.DeferredAnnotatef(&err, "cannot finish the recovery")
	survivor := args.Survivor
	needed, err := Read(ctx, st, func(v View) (bool, error) {
		self, _ := v.controllerModel().Machine(survivor)
		return self.HasVote() && st.store.Alone() &&
			slices.ContainsFunc(v.ControllerMachines(), func(m Machine) bool { return m.ID != survivor && m.serves() }), nil
	})
	if err != nil || !needed {
		return nil, err
	}
	if err := st.AdvanceCounters(ctx); err != nil {
		return nil, err
	}
	if err := st.markRecovered(ctx, args); err != nil {
		return nil, err
	}
	err = st.update(ctx, func(outer txn) error {
		t := outer.inControllerModel()
		t.tx.Reclaims()
		dropped = nil
		for _, machine := range t.ControllerMachines() {
			if machine.ID != survivor {
				dropped = append(dropped, machine.ID)
				if err := t.unseat(machine); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return dropped, err
}

// markRecovered treats every model as restored, since the survivor cannot tell how far behind it was.
func (st *State) markRecovered(ctx context.Context, args RecoveryArgs) error {
	models, err := Read(ctx, st, func(v View) ([]Model, error) { return v.Models(), nil })
	if err != nil {
		return errors.Trace(err)
	}
	for _, model := range models {
		m := st.Model(model.UUID)
		waiting, err := ReadModel(ctx, m, func(v ModelView) (bool, error) {
			return slices.ContainsFunc(v.Machines(), func(machine Machine) bool { return !machine.Provisioned() }), nil
		})
		if err != nil {
			return errors.Trace(err)
		}
		var instances []cloud.Instance
		var unlisted error
		if waiting {
			instances, unlisted = args.Instances(model.UUID)
		}
		err = m.markRestored(ctx, rewind{recovery: true, instanceID: args.InstanceID, find: func(id string) (cloud.Instance, bool) {
			if i := slices.IndexFunc(instances, func(instance cloud.Instance) bool { return instance.MachineID == id }); i >= 0 {
				return instances[i], true
			}
			// A cloud that does not answer must not hold up the recovery, nor cost a workload.
			return cloud.Instance{}, unlisted != nil
		}})
		if err != nil {
			return errors.Annotatef(err, "cannot mark model %q", model.Name)
		}
	}
	return nil
}

// AdvanceCounters skips ids in every model. It is for a store that may have lost
// its last writes, whose machines, units and relations may exist all the same.
func (st *State) AdvanceCounters(ctx context.Context) error {
	models, err := Read(ctx, st, func(v View) ([]Model, error) { return v.Models(), nil })
	if err != nil {
		return errors.Trace(err)
	}
	for _, model := range models {
		counters, err := ReadModel(ctx, st.Model(model.UUID), func(v ModelView) ([]string, error) { return v.idCounters(), nil })
		if err != nil {
			return errors.Trace(err)
		}
		for batch := range slices.Chunk(counters, batchSize) {
			err := st.Model(model.UUID).remove(ctx, func(t modelTxn) error {
				for _, counter := range batch {
					t.reserve(counter, counterGap)
				}
				return nil
			})
			if err != nil {
				return errors.Annotatef(err, "cannot advance the ids of model %q", model.Name)
			}
		}
	}
	return nil
}

// idCounters includes those whose first use may be what was lost.
func (v ModelView) idCounters() []string {
	counters := append(namesUnder(v.r, v.keys.counter("")), "machine", "relation", "storage", "task")
	for _, application := range namesUnder(v.r, v.keys.applications()) {
		counters = append(counters, "unit/"+application)
	}
	slices.Sort(counters)
	return slices.DeleteFunc(slices.Compact(counters), func(name string) bool { return v.keys.counter(name) == v.keys.taskBytes() })
}

// Progress tells which of two controllers without quorum has the later records: the one with more.
func (st *State) Progress() uint64 { return st.store.Progress() }

// Unconfirmed returns a context under which reads come from this controller's own
// copy, which may be out of date. It is for the little that must work without quorum.
func Unconfirmed(ctx context.Context) context.Context { return store.Unconfirmed(ctx) }
