package state

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/store"
)

// The budgets, in bytes, of the batches that wait for a collector.
const (
	allMetricQueuesSize  = 64 << 20
	modelMetricQueueSize = 16 << 20
	unitMetricQueueSize  = 128 << 10
)

// A request to a collector has whole queues, until it reaches one of these.
const (
	maxForwardUnits = 500
	maxForwardSize  = 512 << 10
)

// unsentMetrics is an empty record in the mirror for as long as the unit has a queue,
// which lies outside it under the same key.
func (k modelKeys) unsentMetrics(unit string) string { return k.root() + "unsent-metrics/" + unit }

func (v ModelView) metricQueue(unit string) []agentapi.UnsentBatch {
	queue, _ := store.GetBulk[[]agentapi.UnsentBatch](v.r, v.keys.unsentMetrics(unit))
	return queue
}

// metricQueueRoom is each unit's share of the model's budget.
func (v ModelView) metricQueueRoom() int {
	if v.Config().MetricsCollectorURL() == "" {
		return 0
	}
	units := max(1, len(store.Keys(v.r, v.keys.metrics(""))))
	return min(unitMetricQueueSize, int(v.shareOf(allMetricQueuesSize, modelMetricQueueSize))/units)
}

// queueMetrics always keeps batch, and as many of the unit's newest others as fit in room.
func (t modelTxn) queueMetrics(batch agentapi.UnsentBatch, room int) {
	queue := t.metricQueue(batch.Unit)
	first := len(queue)
	for room -= batchBytes(batch); first > 0; first-- {
		if room -= batchBytes(queue[first-1]); room < 0 {
			break
		}
	}
	t.putMetricQueue(batch.Unit, append(queue[first:], batch))
}

func batchBytes(batch agentapi.UnsentBatch) int {
	// A batch that cannot be encoded fails when it is put.
	data, _ := json.Marshal(batch)
	return len(data)
}

func (t modelTxn) putMetricQueue(unit string, queue []agentapi.UnsentBatch) {
	key := t.keys.unsentMetrics(unit)
	if len(queue) == 0 {
		t.tx.Delete(key)
		t.tx.DeleteBulk(key)
		return
	}
	t.tx.Put(key, struct{}{})
	t.tx.PutBulk(key, queue)
}

// Forwarding says whether any batch waits for the collector, and how to reach that.
func (v ModelView) Forwarding() agentapi.Forwarding {
	if !store.Any(v.r, v.keys.unsentMetrics("")) {
		return agentapi.Forwarding{}
	}
	return agentapi.Forwarding{Pending: true, URL: v.Config().MetricsCollectorURL(), Proxy: v.Config().CharmhubProxySettings()}
}

// UnsentMetrics returns one request's worth of the batches that wait for the collector.
func (v ModelView) UnsentMetrics() []agentapi.UnsentBatch {
	var found []agentapi.UnsentBatch
	prefix, size := v.keys.unsentMetrics(""), 0
	for _, key := range store.FirstKeys(v.r, prefix, maxForwardUnits) {
		for _, batch := range v.metricQueue(strings.TrimPrefix(key, prefix)) {
			found, size = append(found, batch), size+batchBytes(batch)
		}
		if size >= maxForwardSize {
			break
		}
	}
	return found
}

// ForgetMetrics takes batches out of their queues, if they are still there.
func (m *ModelState) ForgetMetrics(ctx context.Context, sent agentapi.BatchIDs) error {
	err := m.remove(ctx, func(t modelTxn) error {
		for unit, ids := range sent {
			t.putMetricQueue(unit, slices.DeleteFunc(t.metricQueue(unit), func(b agentapi.UnsentBatch) bool { return slices.Contains(ids, b.UUID) }))
		}
		return nil
	})
	return errors.Annotate(err, "cannot delete the forwarded metrics")
}
