package uniter_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/uniter/metering"
)

type metricsSuite struct {
	rig
	web   *unitAgent
	files charmtest.Files
}

var _ = gc.Suite(&metricsSuite{})

func (s *metricsSuite) SetUpTest(c *gc.C) {
	s.rig.SetUpTest(c)
	s.files = s.charm("web").With("metrics.yaml", "metrics: {users: {type: gauge}}")
	s.web = s.deploy(c, s.files, 1)[0]
	s.on(c, "meter-status-changed", `echo "$JUJU_METER_STATUS:$JUJU_METER_INFO" >>"$dir/meter"`)
}

func (s *metricsSuite) spoolDir() string {
	return filepath.Join(s.web.paths.DataDir, "agents", "unit-web-0", "metric-spool")
}

func (s *metricsSuite) spooled() int {
	files, _ := os.ReadDir(s.spoolDir())
	return len(files)
}

func (s *metricsSuite) users(c *gc.C) string {
	for _, unit := range statetest.Read(c, s.Model, state.ModelView.Metrics) {
		return unit.Batch.Metrics[0].Value
	}
	return ""
}

func (s *metricsSuite) awaitUsers(c *gc.C, value string) {
	await(c, "the controller to have "+value+" users", func() bool { return s.users(c) == value && s.spooled() == 0 })
}

func (s *metricsSuite) refresh(c *gc.C, files charmtest.Files) {
	conn, archive := s.Admin(c, statetest.ModelUUID), string(files.Bytes(c))
	url, err := conn.UploadCharm(ctx, strings.NewReader(archive), int64(len(archive)))
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(s.Model.Refresh(ctx, "web", state.RefreshArgs{CharmURL: url}), jc.ErrorIsNil)
}

func (s *metricsSuite) awaitLog(c *gc.C, text string, times int) {
	await(c, "the log to say "+text, func() bool { return strings.Count(s.web.log(), text) >= times })
}

// cutOff stops the controller, and returns once the unit has noticed.
func (s *metricsSuite) cutOff(c *gc.C) (reconnect func()) {
	const notice = "without the controller"
	before := strings.Count(s.web.log(), notice)
	s.Stop(c)
	s.awaitLog(c, notice, before+1)
	return func() {
		s.Restart(c)
		// This ends the wait between two attempts to connect.
		s.clock.Advance(time.Minute)
	}
}

func (s *metricsSuite) TestNoMetricsHookRunsDuringARefresh(c *gc.C) {
	s.hold(c, "collect-metrics", "add-metric users=1")
	pid := s.web.start(c).awaitBlocked(c)

	// Other hooks do not wait for it.
	s.web.expect(c, append(slices.Clone(setup), "collect-metrics")...)
	s.configure(c, "web", "one")
	s.web.expect(c, "config-changed")
	c.Check(running(pid), jc.IsTrue)

	s.on(c, "collect-metrics", "add-metric users=2")
	s.on(c, "upgrade-charm", `! grep -qs ') [^Z] ' /proc/$(cat "$dir/$me.blocked")/stat || exit 1`)
	s.refresh(c, s.files.With("new", ""))
	s.web.expect(c, "upgrade-charm", "config-changed", "collect-metrics")
	s.awaitUsers(c, "2")
}

func (s *metricsSuite) TestCollectsWhileTheControllerIsAway(c *gc.C) {
	s.on(c, "collect-metrics", "add-metric users=1")
	s.web.start(c)
	s.awaitUsers(c, "1")
	reconnect := s.cutOff(c)
	s.on(c, "collect-metrics", "add-metric users=2")
	s.clock.Advance(5 * time.Minute)
	await(c, "a batch in the spool", func() bool { return s.spooled() > 0 })
	c.Check(s.users(c), gc.Equals, "1")
	reconnect()
	s.awaitUsers(c, "2")
}

func (s *metricsSuite) TestSendsWhatAnEarlierAgentSpooled(c *gc.C) {
	spool, err := metering.OpenSpool(s.spoolDir())
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(spool.Add(agentapi.MetricBatch{UUID: "old", Created: time.Now(), Metrics: []agentapi.Metric{{Key: "users", Value: "7"}}}), jc.ErrorIsNil)
	// A run that fails records nothing, and the unit stays out of error.
	s.on(c, "collect-metrics", "add-metric users=1; exit 1")
	s.web.start(c)
	s.awaitLog(c, `hook "collect-metrics" failed: exit status 1`, 1)
	s.awaitUsers(c, "7")
	await(c, "the unit to rest", func() bool { return s.web.idle(c) })
}

func (s *metricsSuite) TestHookSeesTheMeterStatusWithAndWithoutTheController(c *gc.C) {
	heard := func(text string) func() bool {
		return func() bool { return strings.HasSuffix(s.read("meter"), text+"\n") }
	}
	set := func(name, code, info string) {
		c.Assert(s.Model.SetMeterStatus(ctx, name, agentapi.MeterStatus{Code: code, Info: info}), jc.ErrorIsNil)
		await(c, code, heard(code+":"+info))
		s.awaitLog(c, "the meter status is "+code, 1)
	}
	s.web.start(c)
	set("web/0", "RED", "unpaid")
	// A status is announced once, whatever restarts.
	s.web.stop(c)
	s.web.start(c)
	set("web", "GREEN", "paid")
	c.Check(s.read("meter"), gc.Equals, "RED:unpaid\nGREEN:paid\n")

	reconnect := s.cutOff(c)
	s.clock.Advance(5 * time.Minute)
	s.awaitLog(c, "the meter status is AMBER", 1)
	c.Check(heard("AMBER:unit agent has been disconnected")(), jc.IsTrue)
	s.clock.Advance(10 * time.Minute)
	s.awaitLog(c, "the meter status is RED", 2)
	c.Check(heard("RED:unit agent has been disconnected")(), jc.IsTrue)
	reconnect()
	await(c, "green", heard("GREEN:paid"))
}

func (s *metricsSuite) TestOnlyACharmWithMetricsHasMeteringWorkers(c *gc.C) {
	s.on(c, "collect-metrics", "add-metric users=1")
	s.refresh(c, s.charm("web"))
	s.web.start(c).expect(c, setup...)
	stopped := func() bool {
		return !slices.ContainsFunc([]string{"metric-spool", "metric-collect", "metric-sender", "meter-status"}, func(name string) bool {
			return agenttest.Lookup(s.web.engine.Report(), dependency.KeyManifolds, name, dependency.KeyState) == "started"
		})
	}
	c.Check(stopped(), jc.IsTrue)
	c.Check(s.spoolDir(), jc.DoesNotExist)

	s.refresh(c, s.files.With("new", ""))
	s.awaitUsers(c, "1")
	s.refresh(c, s.charm("web").With("newer", ""))
	await(c, "the workers to stop", stopped)
	c.Check(s.users(c), gc.Equals, "")
}
