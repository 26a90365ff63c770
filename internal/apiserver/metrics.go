package apiserver

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/apiserver/metrics"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/doctor"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/vitals"
)

// metricsRoute serves Prometheus, as whoever may read the controller's model.
// It is at its most useful when there is no quorum.
func (s *Server) metricsRoute() http.Handler {
	serve := s.authenticated(facade.ModelReader, func(c *facade.Context, w http.ResponseWriter, r *http.Request) error {
		own := s.checkup()
		facts, err := state.Read(r.Context(), c.State, func(v state.View) (doctor.Facts, error) { return s.survey(v, nil, nil) })
		if err != nil {
			return err
		}
		charms, err := state.Read(r.Context(), c.State, state.View.CharmMetrics)
		if err != nil {
			return err
		}
		var readings metrics.Readings
		readCharms(&readings, charms)
		s.readStore(&readings)
		s.readLogs(&readings)
		readCheckup(&readings, own)
		readFleet(&readings, facts.Models)
		c.Metrics.Serve(w, r, readings)
		return nil
	})
	return withoutQuorum(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		controller, err := state.Read(r.Context(), s.services.State, state.View.Controller)
		if err != nil {
			writeError(w, err)
			return
		}
		r.SetPathValue("model", controller.ModelUUID)
		serve.ServeHTTP(w, r)
	}))
}

// countCall gives no series of its own to a name that a caller made up.
func (s *Server) countCall(facadeName, method string, failure *params.Error, took time.Duration) {
	result := "ok"
	if !s.registry.Has(facadeName, method) && (facadeName != "Admin" || method != "Login") {
		facadeName, method = metrics.Other, metrics.Other
	}
	if failure != nil {
		result = cmp.Or(failure.Code, "error")
	}
	s.services.Metrics.Called(facadeName, method, result, took)
}

func (s *Server) readStore(r *metrics.Readings) {
	store := s.services.State.StoreFigures()
	quorum := 0.0
	if store.Quorum {
		quorum = 1
	}
	r.Gauge("store_quorum", "1 while this controller has quorum.", quorum)
	r.Gauge("store_voters", "Controllers with a vote.", float64(store.Voters))
	r.Gauge("store_used_bytes", "How much of the store's file is in use.", float64(store.Size))
	r.Gauge("store_file_bytes", "Size of the store's file.", float64(store.FileSize))
	r.Gauge("store_quota_bytes", "How much may be in use before large writes are refused.", float64(store.Quota))
	r.Gauge("store_records", "Records held in memory.", float64(store.Records))
	r.Gauge("store_watchers", "Watches that wait for a change.", float64(store.Watchers))
	r.Counter("store_commits_total", "Transactions that this controller committed.", float64(store.Commits))
	r.Counter("store_conflicts_total", "Transactions that met a conflict, and ran again.", float64(store.Conflicts))
}

func (s *Server) readLogs(r *metrics.Readings) {
	for model, usage := range s.services.Logs.Usage() {
		r.Gauge("log_bytes", "Size of a model's log on this controller.", float64(usage.Bytes), "model", model)
		r.Counter("log_pruned_bytes_total", "What was deleted from a model's log for its age or to make room.", float64(usage.Pruned), "model", model)
		r.Counter("log_dropped_records_total", "Log records that a model's agents dropped before sending them.", float64(usage.Dropped), "model", model)
	}
}

func readCheckup(r *metrics.Readings, own checkup) {
	r.Gauge("build_info", "Always 1.", 1, "version", own.Self.Version.String())
	for kind, end := range own.Self.Certificates {
		r.Gauge("certificate_expiry_timestamp_seconds", "When a certificate ends.", float64(end.Unix()), "certificate", kind)
	}
	for _, disk := range own.Self.Disks {
		r.Gauge("disk_free_bytes", "Free space on a disk of this controller.", float64(disk.Free), "path", disk.Path)
		r.Gauge("disk_size_bytes", "Size of a disk of this controller.", float64(disk.Size), "path", disk.Path)
	}
	var short int
	var skew time.Duration
	for _, machine := range own.Machines {
		if slices.ContainsFunc(machine.Disks, func(disk vitals.Disk) bool { return disk.Shortage() != "" }) {
			short++
		}
		skew = max(skew, machine.Skew.Abs())
	}
	r.Gauge("machines_short_of_disk", "Machines connected to this controller that are running out of space.", float64(short))
	r.Gauge("machine_clock_skew_max_seconds", "The most that the clock of a machine connected to this controller differs from its own.", skew.Seconds())
}

func readFleet(r *metrics.Readings, models []doctor.Model) {
	machines, failing := map[bool]int{true: 0, false: 0}, 0
	for _, model := range models {
		failing += len(model.Failing)
		for _, machine := range model.Machines {
			if machines[machine.Connected]++; machine.Connected {
				failing += len(machine.Failing)
			}
		}
		for _, unit := range model.Units {
			failing += len(unit.Failing)
		}
	}
	r.Gauge("models", "Models.", float64(len(models)))
	for connected, n := range machines {
		r.Gauge("machines", "Machines whose agent has ever started.", float64(n), "connected", strconv.FormatBool(connected))
	}
	r.Gauge("workers_failing", "Workers that keep failing, in any agent.", float64(failing))
}

// readCharms gives a charm's own labels a prefix, so that it cannot pass for another unit.
func readCharms(r *metrics.Readings, models map[string][]state.UnitMetrics) {
	for model, units := range models {
		for _, u := range units {
			r.Gauge("charm_metrics_timestamp_seconds", "When a unit's metrics were collected.", float64(u.Batch.Created.Unix()), "model", model, "unit", u.Unit)
			for _, m := range u.Batch.Metrics {
				labels := []string{"model", model, "unit", u.Unit, "metric", m.Key}
				own := charm.PrometheusLabels(m.Labels)
				for _, name := range slices.Sorted(maps.Keys(own)) {
					labels = append(labels, "label_"+name, own[name])
				}
				if value, err := strconv.ParseFloat(m.Value, 64); err == nil {
					r.Gauge("charm_metric", "The latest value of a charm's metric.", value, labels...)
				}
			}
		}
	}
}
