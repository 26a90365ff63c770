package apiserver_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/juju/clock/testclock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/vitals"
	"github.com/grigri-dev/grigri/names"
)

type metricsSuite struct{ serverSuite }

var _ = gc.Suite(&metricsSuite{})

func (s *metricsSuite) scrape(c *gc.C, info api.Info) string {
	req, err := http.NewRequestWithContext(s.ctx, http.MethodGet, "https://"+s.Addr+"/introspection/metrics", nil)
	c.Assert(err, jc.ErrorIsNil)
	req.Header = credentials(info)
	resp, err := s.http.Do(req)
	c.Assert(err, jc.ErrorIsNil)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(resp.StatusCode, gc.Equals, http.StatusOK, gc.Commentf("%s", body))
	return string(body)
}

func (s *metricsSuite) TestAReaderOfTheControllersModelSeesTheFleet(c *gc.C) {
	reader := s.Info("", s.AddUser(c, "prometheus", statetest.ControllerModelUUID, state.ReadAccess))
	s.Deploy(c, charmtest.New("web"), 1)
	machine := s.Agent(c, names.NewMachineTag("0"))
	commits := s.State.StoreFigures().Commits
	report := func() any {
		return vitals.Report{Time: s.clock.Now().Add(-time.Hour), Disks: []vitals.Disk{{Size: 100}}, Counts: vitals.Counts{
			Hooks:   map[string]vitals.HookCount{"install": {Succeeded: 2, Failed: 1, Time: 3 * time.Second}},
			Workers: map[string]vitals.WorkerCount{"uniter": {Restarts: 4, Failures: 5}},
		}}
	}
	c.Assert(machine.Call(s.ctx, "Pinger", 1, "Ping", report(), nil), jc.ErrorIsNil)
	c.Assert(s.Agent(c, names.NewUnitTag("web/0")).Call(s.ctx, "Pinger", 1, "Ping", report(), nil), jc.ErrorIsNil)

	text := s.scrape(c, reader)
	for _, line := range []string{
		`grigri_api_calls_total{facade="Admin",method="Login",result="ok"} 2`,
		`grigri_api_call_seconds_count{facade="Admin"} 2`,
		`grigri_api_connections{caller="unit"} 1`,
		`grigri_hook_runs_total{hook="install",result="ok"} 4`,
		`grigri_hook_runs_total{hook="install",result="failed"} 2`,
		`grigri_hook_seconds_total{hook="install"} 6`,
		`grigri_worker_restarts_total{worker="uniter"} 8`,
		`grigri_worker_failures_total{worker="uniter"} 10`,
		`grigri_store_quorum 1`,
		fmt.Sprint("grigri_store_commits_total ", commits),
		`grigri_models 2`,
		`grigri_machines{connected="true"} 1`,
		`grigri_machines_short_of_disk 1`,
		`grigri_machine_clock_skew_max_seconds 3600`,
	} {
		c.Check(text, jc.Contains, "\n"+line+"\n")
	}
	for _, name := range []string{`grigri_certificate_expiry_timestamp_seconds{certificate="store"}`, "go_goroutines", "etcd_server_proposals_applied_total"} {
		c.Check(text, jc.Contains, "\n"+name+" ")
	}
	_, err := os.Stat(s.AuditPath)
	c.Check(err, jc.Satisfies, os.IsNotExist, gc.Commentf("a scrape is not audited"))
}

func (s *metricsSuite) TestCallersCannotAddSeriesWithoutEnd(c *gc.C) {
	s.Deploy(c, charmtest.New("web"), 1)
	counts := vitals.Counts{Workers: map[string]vitals.WorkerCount{"Not a name\n": {Restarts: 1}}}
	for i := range 1000 {
		counts.Workers[fmt.Sprint("worker-", i)] = vitals.WorkerCount{Restarts: 1}
	}
	user := s.Admin(c, statetest.ModelUUID)
	for _, conn := range []*api.Conn{user, s.Agent(c, names.NewMachineTag("0"))} {
		c.Assert(conn.Call(s.ctx, "Pinger", 1, "Ping", vitals.Report{Counts: counts}, nil), jc.ErrorIsNil)
	}
	c.Check(user.Call(s.ctx, "Client", 6, "MadeUp", nil, nil), gc.NotNil)

	text := s.scrape(c, s.Info("", admin))
	c.Check(strings.Count(text, "\ngrigri_worker_restarts_total{"), gc.Equals, 201)
	c.Check(text, jc.Contains, `grigri_worker_restarts_total{worker="other"} 801`+"\n")
	c.Check(text, jc.Contains, `grigri_api_calls_total{facade="other",method="other",result="not implemented"} 1`)
}

func (s *metricsSuite) TestEachKeepAliveCarriesAReport(c *gc.C) {
	s.Deploy(c, charmtest.New("web"), 1)
	own := testclock.NewClock(time.Now())
	conn, err := api.Open(s.ctx, s.Info(statetest.ModelUUID, names.NewUnitTag("web/0")), api.DialOpts{Clock: own})
	c.Assert(err, jc.ErrorIsNil)
	defer conn.Close()
	conn.PingWith(s.ctx, func() any {
		return vitals.Report{Counts: vitals.Counts{Hooks: map[string]vitals.HookCount{"update-status": {Succeeded: 1}}}}
	})
	c.Assert(own.WaitAdvance(30*time.Second, longWait, 1), jc.ErrorIsNil)
	s.eventually(c, "two reports have come", func() bool {
		return strings.Contains(s.scrape(c, s.Info("", admin)), `grigri_hook_runs_total{hook="update-status",result="ok"} 2`)
	})
}

func (s *metricsSuite) TestCharmMetricsAreScraped(c *gc.C) {
	s.Deploy(c, charmtest.New("web").With("metrics.yaml", "metrics: {users: }"), 1)
	batch := agentapi.MetricBatch{UUID: "a", Created: time.Unix(1000, 0), Metrics: []agentapi.Metric{
		{Key: "users", Value: "12.5"},
		{Key: "users", Value: "3", Labels: map[string]string{"unit": `db/"0"`, "data-centre": "north"}},
	}}
	c.Assert(agentapi.NewUniter(s.Agent(c, names.NewUnitTag("web/0"))).AddMetrics(s.ctx, batch), jc.ErrorIsNil)
	text := s.scrape(c, s.Info("", s.AddUser(c, "prometheus", statetest.ControllerModelUUID, state.ReadAccess)))
	origin := `model="` + statetest.ModelUUID + `",unit="web/0"} `
	c.Check(text, jc.Contains, `grigri_charm_metric{metric="users",`+origin+"12.5\n")
	c.Check(text, jc.Contains, `grigri_charm_metric{label_data_centre="north",label_unit="db/\"0\"",metric="users",`+origin+"3\n")
	c.Check(text, jc.Contains, `grigri_charm_metrics_timestamp_seconds{`+origin+"1000\n")
}
