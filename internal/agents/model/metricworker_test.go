package model

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

func (s *engineSuite) TestCollectorReceivesTheBatchesThatWaitedForIt(c *gc.C) {
	var up atomic.Bool
	var received atomic.Pointer[[]map[string]any]
	collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !up.Load() {
			http.Redirect(w, r, "/login", http.StatusFound)
			return
		}
		var batches []map[string]any
		c.Check(json.NewDecoder(r.Body).Decode(&batches), jc.ErrorIsNil)
		received.Store(&batches)
	}))
	defer collector.Close()
	statetest.Deploy(c, s.model, charmtest.New("web").With("metrics.yaml", "metrics: {users: }"), 1)
	add := func(id string) {
		c.Assert(s.model.AddMetrics(s.ctx, "web/0", agentapi.MetricBatch{UUID: id, Metrics: []agentapi.Metric{{Key: "users", Value: "3"}}}), jc.ErrorIsNil)
	}
	aim := func(url string) {
		c.Assert(s.model.UpdateConfig(s.ctx, map[string]any{config.MetricsCollectorURLKey: url}, nil), jc.ErrorIsNil)
	}
	drained := func(v state.ModelView) bool { return !v.Forwarding().Pending }
	add("before there was a collector")
	aim(collector.URL)
	add("a")
	add("b")
	s.start(c)
	s.eventually(c, func() bool {
		return strings.Contains(fmt.Sprint(s.report(metricWorkerName)[dependency.KeyError]), "it answered 302 Found")
	})

	up.Store(true)
	s.await(c, drained)
	batch := func(id string) map[string]any {
		return map[string]any{
			"uuid": id, "created": "0001-01-01T00:00:00Z", "model-uuid": statetest.ModelUUID, "unit-name": "web/0", "charm-url": "local:web-0",
			"metrics": []any{map[string]any{"key": "users", "value": "3"}},
		}
	}
	c.Check(*received.Load(), jc.DeepEquals, []map[string]any{batch("a"), batch("b")})

	up.Store(false)
	add("c")
	aim("")
	s.await(c, drained)
}
