package agentapi

import (
	"context"
	"time"

	"github.com/grigri-dev/grigri/core/proxy"
)

// Metric is one measurement. Its key and labels identify its series.
type Metric struct {
	Key string `json:"key"`
	// Value is a decimal number, as the charm wrote it.
	Value  string            `json:"value"`
	Labels map[string]string `json:"labels,omitempty"`
}

// MetricBatch is what one run of collect-metrics measured.
type MetricBatch struct {
	UUID    string    `json:"uuid"`
	Created time.Time `json:"created"`
	Metrics []Metric  `json:"metrics"`
}

// MaxBatchMetrics is how many series a batch may have.
const MaxBatchMetrics = 128

// AddMetrics makes a batch the unit's latest. It is idempotent.
func (u Uniter) AddMetrics(ctx context.Context, batch MetricBatch) error {
	return u.do(ctx, "AddMetrics", batch)
}

// The codes of a MeterStatus.
const (
	MeterGreen = "GREEN"
	MeterAmber = "AMBER"
	MeterRed   = "RED"
)

// MeterStatus is what meter-status-changed announces.
type MeterStatus struct {
	Code string `json:"code"`
	Info string `json:"info,omitempty"`
}

// WatchMeterStatus follows the unit's meter status.
func (u Uniter) WatchMeterStatus() Watch[MeterStatus] {
	return watch[MeterStatus](u.facade, "WatchMeterStatus")
}

// MetricForwarder is the client of the facade that holds batches for a collector.
type MetricForwarder struct{ facade }

// NewMetricForwarder returns a client of the MetricForwarder facade.
func NewMetricForwarder(caller Caller) MetricForwarder {
	return MetricForwarder{facade{caller, "MetricForwarder"}}
}

// Forwarding says whether a model has batches to forward, and where to.
type Forwarding struct {
	Pending bool           `json:"pending,omitempty"`
	URL     string         `json:"url,omitempty"`
	Proxy   proxy.Settings `json:"proxy"`
}

// UnsentBatch is a batch with its origin. Collectors get it in this form.
type UnsentBatch struct {
	MetricBatch
	ModelUUID string `json:"model-uuid"`
	Unit      string `json:"unit-name"`
	CharmURL  string `json:"charm-url"`
}

// Watch follows the model's Forwarding.
func (f MetricForwarder) Watch() Watch[Forwarding] { return watch[Forwarding](f.facade, "Watch") }

// Unsent returns one request's worth of batches, with each unit's in order.
func (f MetricForwarder) Unsent(ctx context.Context) ([]UnsentBatch, error) {
	return ask[[]UnsentBatch](ctx, f.facade, "Unsent", nil)
}

// BatchIDs has the UUIDs of some batches, by unit.
type BatchIDs map[string][]string

// Forget deletes batches that need no more forwarding.
func (f MetricForwarder) Forget(ctx context.Context, batches []UnsentBatch) error {
	ids := BatchIDs{}
	for _, batch := range batches {
		ids[batch.Unit] = append(ids[batch.Unit], batch.UUID)
	}
	return f.do(ctx, "Forget", ids)
}
