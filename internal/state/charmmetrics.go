package state

import (
	"context"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/store"
)

// UnitMetrics is the latest batch that a unit has sent.
type UnitMetrics struct {
	Unit  string               `json:"unit"`
	Batch agentapi.MetricBatch `json:"batch"`
}

func (k modelKeys) metrics(unit string) string { return k.root() + "metrics/" + unit }

// Metrics returns the latest batch of each unit that has sent one, less what its charm no longer declares.
func (v ModelView) Metrics() []UnitMetrics {
	var all []UnitMetrics
	for _, unit := range namesUnder(v.r, v.keys.metrics("")) {
		latest := lookup[UnitMetrics](v.r, v.keys.metrics(unit))
		declared := v.declaredMetrics(unit)
		latest.Batch.Metrics = slices.DeleteFunc(slices.Clone(latest.Batch.Metrics), func(m agentapi.Metric) bool { return declared[m.Key] == "" })
		if len(latest.Batch.Metrics) > 0 {
			all = append(all, latest)
		}
	}
	return all
}

// CharmMetrics returns the Metrics of every model, by its UUID.
func (v View) CharmMetrics() (map[string][]UnitMetrics, error) {
	all := map[string][]UnitMetrics{}
	for _, model := range v.Models() {
		if in, err := v.In(model.UUID); err == nil {
			all[model.UUID] = in.Metrics()
		}
	}
	return all, nil
}

func (v ModelView) declaredMetrics(unit string) charm.Metrics {
	return lookup[Charm](v.r, v.keys.charm(v.charmOf(unit))).Metrics
}

// AddMetrics replaces a unit's batch, and queues it if the model has a collector. It drops what the
// unit's charm does not allow, rather than refuse it: the batch may be from before a refresh.
func (m *ModelState) AddMetrics(ctx context.Context, unit string, batch agentapi.MetricBatch) error {
	if batch.UUID == "" || len(batch.UUID) > 64 || len(batch.Metrics) > agentapi.MaxBatchMetrics {
		return refuse(errors.NotValid, "cannot record the metrics: a batch has a UUID and at most %d values", agentapi.MaxBatchMetrics)
	}
	// Counting the units in the transaction would make it conflict with each new one.
	room, err := ReadModel(ctx, m, func(v ModelView) (int, error) { return v.metricQueueRoom(), nil })
	if err != nil {
		return errors.Annotate(err, "cannot record the metrics")
	}
	err = m.asUnit(ctx, unit, func(t modelTxn, _ Unit) error {
		declared, kept := t.declaredMetrics(unit), batch
		kept.Metrics = slices.DeleteFunc(slices.Clone(batch.Metrics), func(m agentapi.Metric) bool {
			return declared.Check(m.Key, m.Value, m.Labels) != nil
		})
		if len(kept.Metrics) == 0 || lookup[UnitMetrics](t.r, t.keys.metrics(unit)).Batch.UUID == batch.UUID {
			return nil
		}
		t.tx.Put(t.keys.metrics(unit), UnitMetrics{Unit: unit, Batch: kept})
		if t.Config().MetricsCollectorURL() != "" {
			t.queueMetrics(agentapi.UnsentBatch{MetricBatch: kept, ModelUUID: t.keys.uuid, Unit: unit, CharmURL: t.charmOf(unit)}, room)
		}
		return nil
	})
	return errors.Annotate(err, "cannot record the metrics")
}

// removeMetrics deletes all that metering keeps for a unit.
func (t modelTxn) removeMetrics(unit string) {
	t.tx.Delete(t.keys.metrics(unit))
	t.tx.Delete(t.keys.meterStatus(unit))
	if store.Has(t.r, t.keys.unsentMetrics(unit)) {
		t.putMetricQueue(unit, nil)
	}
}
