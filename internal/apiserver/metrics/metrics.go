// Package metrics holds what a controller counts, and serves it to Prometheus.
//
// No label names a model, machine, unit or user, and each has a limit on its
// values, so the number of series does not grow with the fleet or with what
// callers send. Counts are those of one controller, since its API server started.
package metrics

import (
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/grigri-dev/grigri/internal/vitals"
)

const (
	prefix = "grigri_"
	// Other stands for every value of a label that is unknown, or over the label's limit.
	Other = "other"
	// maxValues is well above the number of kinds of hook, workers, error codes or routes.
	maxValues = 200
)

// Metrics is safe for concurrent use.
type Metrics struct {
	registry *prometheus.Registry

	calls, requests      *prometheus.CounterVec
	callTime             *prometheus.HistogramVec
	connections          *prometheus.GaugeVec
	hooks, hookTime      *prometheus.CounterVec
	restarts, failures   *prometheus.CounterVec
	codes, routes        label
	hookKinds, manifolds label
}

// New returns Metrics with every count at zero.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: prefix + name, Help: help}, labels)
	}
	word := regexp.MustCompile(`^[a-z][a-z0-9-]{0,63}$`)
	phrase := regexp.MustCompile(`^[ -~]{1,100}$`)
	return &Metrics{
		registry: registry,
		calls:    counter("api_calls_total", "API calls that have ended.", "facade", "method", "result"),
		requests: counter("api_http_requests_total", "HTTP requests that have ended.", "route"),
		callTime: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "api_call_seconds", Help: "Time that API calls took, but for those that wait for a change.",
			Buckets: []float64{.001, .005, .025, .1, .5, 2.5, 10},
		}, []string{"facade"}),
		connections: with.NewGaugeVec(prometheus.GaugeOpts{Name: prefix + "api_connections", Help: "Connections that are logged in."}, []string{"caller"}),
		hooks:       counter("hook_runs_total", "Hooks that ran to their end.", "hook", "result"),
		hookTime:    counter("hook_seconds_total", "Time that those hooks took.", "hook"),
		restarts:    counter("worker_restarts_total", "Starts of a worker after its first, in any agent.", "worker"),
		failures:    counter("worker_failures_total", "Times that a worker failed or could not start, in any agent.", "worker"),

		codes: label{form: phrase}, routes: label{form: phrase},
		hookKinds: label{form: word}, manifolds: label{form: word},
	}
}

// Called counts a call. facade and method must be registered names, or Other.
// result is "ok", or the code of the error.
func (m *Metrics) Called(facade, method, result string, took time.Duration) {
	m.calls.WithLabelValues(facade, method, m.codes.admit(result)).Inc()
	for _, waiting := range []string{"Watch", "Wait", "Await", "Next"} {
		if strings.Contains(method, waiting) {
			return
		}
	}
	m.callTime.WithLabelValues(facade).Observe(took.Seconds())
}

// Requested counts an HTTP request by its route's pattern, which is empty if it had none.
func (m *Metrics) Requested(pattern string) {
	m.requests.WithLabelValues(m.routes.admit(pattern)).Inc()
}

// Connected counts a connection of a kind of tag, until depart is called.
func (m *Metrics) Connected(kind string) (depart func()) {
	gauge := m.connections.WithLabelValues(kind)
	gauge.Inc()
	return gauge.Dec
}

// Add takes in an agent's counts.
func (m *Metrics) Add(counts vitals.Counts) {
	for kind, count := range counts.Hooks {
		kind = m.hookKinds.admit(kind)
		m.hooks.WithLabelValues(kind, "ok").Add(float64(count.Succeeded))
		m.hooks.WithLabelValues(kind, "failed").Add(float64(count.Failed))
		m.hookTime.WithLabelValues(kind).Add(max(count.Time, 0).Seconds())
	}
	for name, count := range counts.Workers {
		name = m.manifolds.admit(name)
		m.restarts.WithLabelValues(name).Add(float64(count.Restarts))
		m.failures.WithLabelValues(name).Add(float64(count.Failures))
	}
}

// label limits the values of a label to the first maxValues that have its form.
type label struct {
	form *regexp.Regexp

	mu     sync.Mutex
	values map[string]bool
}

func (l *label) admit(value string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.values[value] {
		return value
	} else if len(l.values) >= maxValues || !l.form.MatchString(value) {
		return Other
	}
	if l.values == nil {
		l.values = map[string]bool{}
	}
	l.values[value] = true
	return value
}
