package hookcontext

import (
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm"
)

// Restricted reports whether the hook runs beside the uniter, with no access to the model.
func (c *Context) Restricted() bool { return c != nil && c.config.Restricted }

// AddMetrics buffers all of the values or none. The last for a key and its labels counts.
func (c *Context) AddMetrics(added ...agentapi.Metric) error {
	if c.config.Metrics == nil {
		return errors.New("cannot add metrics outside the collect-metrics hook")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	all := slices.Clone(c.metrics)
	for _, metric := range added {
		if err := c.config.Metrics.Check(metric.Key, metric.Value, metric.Labels); err != nil {
			return errors.Annotate(err, "cannot add metrics")
		}
		labels := charm.PrometheusLabels(metric.Labels)
		all = slices.DeleteFunc(all, func(m agentapi.Metric) bool {
			return m.Key == metric.Key && maps.Equal(charm.PrometheusLabels(m.Labels), labels)
		})
		if all = append(all, metric); len(all) > agentapi.MaxBatchMetrics {
			return errors.Errorf("cannot add metrics: a run may add at most %d values", agentapi.MaxBatchMetrics)
		}
	}
	c.metrics = all
	return nil
}

// Metrics returns what the hook has added.
func (c *Context) Metrics() []agentapi.Metric {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.metrics)
}
