package tests

import (
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// scrape returns the metrics of the first of the controller's addresses that answers.
func scrape(c *gc.C, o rig.Operator, name string) string {
	files, err := clientstore.Store{Dir: o.Data}.Read(context.Background())
	c.Assert(err, jc.ErrorIsNil)
	controller, err := files.Controller(name)
	c.Assert(err, jc.ErrorIsNil)
	config, err := pki.ClientConfig(controller.CACert)
	c.Assert(err, jc.ErrorIsNil)
	for _, address := range controller.APIAddresses {
		request, err := http.NewRequest(http.MethodGet, "https://"+address+"/introspection/metrics", nil)
		c.Assert(err, jc.ErrorIsNil)
		request.SetBasicAuth("user-admin", controller.Account.Password)
		if response, err := (&http.Transport{TLSClientConfig: config, DisableKeepAlives: true}).RoundTrip(request); err == nil {
			body, _ := io.ReadAll(response.Body)
			_ = response.Body.Close()
			return string(body)
		}
	}
	return ""
}

func (s *whySuite) TestRealAgentsReachMetricsAndDoctor(c *gc.C) {
	s.on(c, "web.start", "exit 1")
	s.deploy(c, "web", "")
	s.AwaitStatus(c, "the hook to fail", func(status rig.Status) bool { return status.Unit("web/0").Workload.Current == "error" })
	// Counts wait for a ping, which a new agent on the machine sends at once.
	s.deploy(c, "db", "", "--to", "0")
	s.Await(c, "the counts", func() bool {
		text := scrape(c, s.Operator, "why")
		return regexp.MustCompile(`hook_runs_total{hook="start",result="failed"} [1-9]`).MatchString(text) &&
			strings.Contains(text, "\ngrigri_disk_free_bytes{")
	})

	lost := "the agent of machine 0 of model admin/" + s.model + " is not connected"
	s.stopAgent(c, "0")
	s.Await(c, "doctor to miss the agent", func() bool {
		result := s.Try("doctor")
		return result.Code == 1 && strings.Contains(result.Stdout, lost)
	})
	s.Run(c, "local", "start")
	s.Await(c, "doctor to see the agent again", func() bool {
		report := s.Try("doctor").Stdout
		return strings.Contains(report, "1 of 1 controller in touch") && !strings.Contains(report, lost)
	})
}
