package clientfacades_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/names"
)

func (s *modelSuite) TestStatusOfAnEmptyModel(c *gc.C) {
	s.expect(c, "Client.FullStatus", `{"patterns":null}`, `{
		"machines":{}, "applications":{}, "relations":[], "controller-timestamp":`+now+`,
		"model":{"name":"default","type":"iaas","cloud-tag":"cloud-local","version":"`+version.Current().String()+`","sla":"",
			"model-status":{"status":"available","info":"","data":{},"since":`+now+`,"version":"","life":""}}}`)
}

// relatedModel has web/0 and web/1 on machines 0 and 1, db/0 on 2, and nothing on 3.
func (s *modelSuite) relatedModel(c *gc.C) {
	s.Deploy(c, webCharm(), 2)
	s.Deploy(c, dbCharm(), 1)
	statetest.AddMachine(c, s.Model)
	_, err := s.Model.AddRelation(s.ctx, "web", "db")
	c.Assert(err, jc.ErrorIsNil)
	_, err = s.Model.Leadership("web/1").Claim(s.ctx, 5*time.Minute)
	c.Assert(err, jc.ErrorIsNil)
	s.failHook(c, "web/1")
}

func (s *modelSuite) TestStatusShowsWhatIs(c *gc.C) {
	s.relatedModel(c)
	tag := names.NewUnitTag("web/1")
	s.Agent(c, tag)
	c.Assert(s.Model.SetAgentVersion(s.ctx, tag, version.MustParse("3.6.13")), jc.ErrorIsNil)
	c.Assert(s.Model.UpdateUnit(s.ctx, "web/0", agentapi.UnitUpdate{CharmURL: new("local:web-0"), WorkloadVersion: new("1")}), jc.ErrorIsNil)
	c.Assert(s.Model.UpdateUnit(s.ctx, "web/1", agentapi.UnitUpdate{CharmURL: new("local:web-9"), WorkloadVersion: new("2")}), jc.ErrorIsNil)

	shows := func(path, want string) { s.expect(c, "Client.FullStatus", `{}`, want, strings.Fields(path)...) }
	shows("applications web units web/1", `{
		"agent-status":{"status":"idle","info":"","data":{},"since":`+now+`,"version":"3.6.13","life":""},
		"workload-status":{"status":"error","info":"hook failed: \"install\"","data":{"hook":"install"},"since":`+now+`,"version":"","life":""},
		"workload-version":"2", "machine":"1", "opened-ports":[], "public-address":"127.0.0.2", "charm":"local:web-9", "subordinates":{}, "leader":true}`)
	shows("applications web units web/0 charm", `""`)
	shows("applications web status status", `"error"`)
	shows("applications web workload-version", `"2"`)
	shows("applications web relations", `{"db":["db"],"ring":["web"]}`)
	shows("applications db relations", `{"server":["web"]}`)
	shows("machines 3 instance-id", `"instance-3"`)
	shows("machines 3 dns-name", `"127.0.0.4"`)
	shows("relations 1 key", `"web:db db:server"`)
	shows("relations 1 endpoints 0", `{"application":"web","name":"db","role":"requirer","subordinate":false}`)
}

func (s *modelSuite) TestStatusPatterns(c *gc.C) {
	s.relatedModel(c)
	for patterns, want := range map[string]string{
		`[]`:             "0 1 2 3 db db/0 web web/0 web/1",
		`["web"]`:        "0 1 web web/0 web/1",
		`["w*"]`:         "0 1 web web/0 web/1",
		`["*/0"]`:        "0 2 db db/0 web web/0",
		`["web/leader"]`: "1 web web/1",
		`["error"]`:      "1 web web/1",
		`["2","3"]`:      "2 3 db db/0",
		`["nothing",""]`: "",
	} {
		response, err := s.call("Client.FullStatus", `{"patterns":`+patterns+`}`)
		c.Assert(err, jc.ErrorIsNil)
		var full params.FullStatus
		c.Assert(json.Unmarshal(response, &full), jc.ErrorIsNil)
		shown := slices.Collect(maps.Keys(full.Machines))
		for name, application := range full.Applications {
			shown = slices.AppendSeq(append(shown, name), maps.Keys(application.Units))
		}
		slices.Sort(shown)
		c.Check(strings.Join(shown, " "), gc.Equals, want, gc.Commentf("%s", patterns))
		c.Check(len(full.Relations) == 0, gc.Equals, want == "")
	}
	s.refused(c, "Client.FullStatus", `{"patterns":["["]}`, `not valid: cannot filter status by "\[".*`)
}
