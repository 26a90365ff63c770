package state

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

const maxFailingWorkers = 50

func (k modelKeys) failing() string { return k.root() + "failing-workers/" }

// FailingWorkers returns the workers that keep failing, by the tag of the
// machine, unit or model whose engine runs them.
func (v ModelView) FailingWorkers() map[string][]agentapi.FailingWorker {
	all := make(map[string][]agentapi.FailingWorker)
	for _, entry := range store.List[[]agentapi.FailingWorker](v.r, v.keys.failing()) {
		all[strings.TrimPrefix(entry.Key, v.keys.failing())] = entry.Value
	}
	return all
}

// SetFailingWorkers records which workers keep failing in the engine of a
// machine, a unit or the model. An entity that is gone is left alone.
func (m *ModelState) SetFailingWorkers(ctx context.Context, owner names.Tag, workers []agentapi.FailingWorker) error {
	workers = slices.Clone(workers[:min(len(workers), maxFailingWorkers)])
	for i, w := range workers {
		workers[i].Name, workers[i].Error = fmt.Sprintf("%.200s", w.Name), fmt.Sprintf("%.2000s", w.Error)
	}
	err := m.update(ctx, func(t modelTxn) error {
		key := t.keys.failing() + owner.String()
		if len(workers) == 0 {
			t.tx.Delete(key)
		} else if _, err := t.Life(owner); err == nil || owner.Kind() == names.ModelTagKind {
			t.tx.Put(key, workers)
		}
		return nil
	})
	return errors.Annotate(err, "cannot record the failing workers")
}
