package params

import "time"

// MetricResults has one result for each entity asked about, or one for the whole model.
type MetricResults struct {
	Results []EntityMetrics `json:"results"`
}

// EntityMetrics has the latest metrics of a unit, an application or a model.
type EntityMetrics struct {
	Metrics []MetricResult `json:"metrics"`
	Error   *Error         `json:"error,omitempty"`
}

// MetricResult is one measurement by a charm.
type MetricResult struct {
	Unit   string            `json:"unit"`
	Time   time.Time         `json:"time"`
	Key    string            `json:"key"`
	Value  string            `json:"value"`
	Labels map[string]string `json:"labels"`
}

// MeterStatusParams sets meter statuses. The spelling of its field is Juju's.
type MeterStatusParams struct {
	Statuses []MeterStatusParam `json:"statues"`
}

// MeterStatusParam is the meter status for a unit or an application.
type MeterStatusParam struct {
	Tag  string `json:"tag"`
	Code string `json:"code"`
	Info string `json:"info,omitempty"`
}
