package state_test

import (
	"strconv"
	"strings"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type metricsSuite struct{ fixture }

var _ = gc.Suite(&metricsSuite{})

var meteredCharm = charmtest.New("web").With("metrics.yaml", "metrics: {users: }")

func (s *metricsSuite) TestBatchesAreBoundedAndGoWithTheirUnit(c *gc.C) {
	statetest.Deploy(c, s.Model, meteredCharm, 1)
	// Nothing calls this address: only a model's workers forward.
	ok(c, s.Model.UpdateConfig(s.ctx, map[string]any{config.MetricsCollectorURLKey: "http://127.0.0.1:1"}, nil))
	metrics := []agentapi.Metric{{Key: "undeclared", Value: "1"}, {Key: "users", Value: "NaN"}}
	for i := range 100 {
		metrics = append(metrics, agentapi.Metric{Key: "users", Value: "1", Labels: map[string]string{"n": strconv.Itoa(i) + strings.Repeat("x", 250)}})
	}
	add := func(id int) {
		ok(c, s.Model.AddMetrics(s.ctx, "web/0", agentapi.MetricBatch{UUID: strconv.Itoa(id), Metrics: metrics}))
	}
	waiting := func() (ids []string) {
		for _, batch := range statetest.Read(c, s.Model, state.ModelView.UnsentMetrics) {
			c.Check(batch.Metrics, jc.DeepEquals, metrics[2:])
			ids = append(ids, batch.UUID)
		}
		return ids
	}
	for id := range 7 {
		add(id)
	}
	s.unchanged(c, func() { add(6) })
	c.Check(waiting(), jc.DeepEquals, []string{"3", "4", "5", "6"})
	ok(c, s.Model.ForgetMetrics(s.ctx, agentapi.BatchIDs{"web/0": {"2", "3", "4"}}))
	c.Check(waiting(), jc.DeepEquals, []string{"5", "6"})

	ok(c, s.Model.SetMeterStatus(s.ctx, "web/0", agentapi.MeterStatus{Code: "RED"}))
	ok(c, s.Model.DestroyUnit(s.ctx, "web/0", state.Removal{}))
	s.finishUnit(c, "web/0")
	c.Check(waiting(), gc.HasLen, 0)
	c.Check(s.code(c, "web/0"), gc.Equals, "GREEN")
	s.view(c, func(v state.ModelView) {
		c.Check(v.Metrics(), gc.HasLen, 0)
		c.Check(v.Forwarding().Pending, jc.IsFalse)
	})
}

func (s *metricsSuite) code(c *gc.C, unit string) string {
	return statetest.Read(c, s.Model, func(v state.ModelView) string {
		status, err := v.MeterStatus(unit)
		c.Check(err, jc.ErrorIsNil)
		return status.Code
	})
}

func (s *metricsSuite) TestMeterStatusOfAnApplicationReplacesItsUnits(c *gc.C) {
	statetest.Deploy(c, s.Model, meteredCharm, 2)
	statetest.Deploy(c, s.Model, charmtest.New("db"), 1)
	set := func(name, code, info string) func() error {
		return func() error { return s.Model.SetMeterStatus(s.ctx, name, agentapi.MeterStatus{Code: code, Info: info}) }
	}
	ok(c, set("web/0", "RED", "")())
	c.Check([]string{s.code(c, "web/0"), s.code(c, "web/1")}, jc.DeepEquals, []string{"RED", "GREEN"})
	ok(c, set("web", "AMBER", "")())
	c.Check([]string{s.code(c, "web/0"), s.code(c, "web/1")}, jc.DeepEquals, []string{"AMBER", "AMBER"})

	s.refused(c, errors.NotFound, `.*"web/9" not found.*`, set("web/9", "RED", ""))
	s.refused(c, errors.NotValid, ".*one line.*", set("web", "RED", "a\x00b"))
	s.refused(c, errors.NotSupported, ".*declares no metrics.*", set("db", "RED", ""))
}
