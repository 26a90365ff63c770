package metrics

import (
	"net/http"
	"regexp"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
)

// Readings are figures that are kept elsewhere, as they stand at one scrape.
// Names lack their prefix, and labels are pairs of a name and a value.
type Readings struct{ all []prometheus.Metric }

// Gauge adds a figure that can fall.
func (r *Readings) Gauge(name, help string, value float64, labels ...string) {
	r.add(prometheus.GaugeValue, name, help, value, labels)
}

// Counter adds a figure that only rises.
func (r *Readings) Counter(name, help string, value float64, labels ...string) {
	r.add(prometheus.CounterValue, name, help, value, labels)
}

func (r *Readings) add(kind prometheus.ValueType, name, help string, value float64, pairs []string) {
	labels := prometheus.Labels{}
	for pair := range slices.Chunk(pairs, 2) {
		labels[pair[0]] = pair[1]
	}
	desc := prometheus.NewDesc(prefix+name, help, nil, labels)
	metric, err := prometheus.NewConstMetric(desc, kind, value)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	r.all = append(r.all, metric)
}

// Serve answers a scrape with the counts and the readings.
func (m *Metrics) Serve(w http.ResponseWriter, r *http.Request, readings Readings) {
	now := prometheus.NewRegistry()
	now.MustRegister(unchecked(readings.all))
	all := prometheus.Gatherers{m.registry, now, prometheus.GathererFunc(gatherLibraries)}
	promhttp.HandlerFor(all, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(w, r)
}

// unchecked is a prometheus.Collector that declares nothing, and so cannot fail to register.
type unchecked []prometheus.Metric

func (unchecked) Describe(chan<- *prometheus.Desc) {}

func (u unchecked) Collect(out chan<- prometheus.Metric) {
	for _, metric := range u {
		out <- metric
	}
}

// gatherLibraries picks from what the runtime and etcd record for the whole
// process. It leaves out, among much else, the series that etcd keeps for each peer.
func gatherLibraries() ([]*dto.MetricFamily, error) {
	wanted := regexp.MustCompile(`^(go_|process_|etcd_disk_(wal_fsync|backend_commit)_|etcd_server_(leader_changes|proposals)_)`)
	families, err := prometheus.DefaultGatherer.Gather()
	return slices.DeleteFunc(families, func(family *dto.MetricFamily) bool { return !wanted.MatchString(family.GetName()) }), err
}
