package cli

import (
	"context"
	"fmt"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
)

func (s *applicationSuite) TestShowUnitAndApplication(c *gc.C) {
	statetest.Deploy(c, s.server.Model, webCharm(), 1)
	statetest.Deploy(c, s.server.Model, dbCharm(), 2)
	s.run(c, "relate", "web", "db")
	_, err := s.server.Model.EnterRelation(context.Background(), "db/0", 0)
	c.Assert(err, jc.ErrorIsNil)

	relation := func(flags ...string) map[string]any {
		relations, _ := at(c, s.run(c, append([]string{"show-unit", "web/0", "--format", "json"}, flags...)...), "web/0", "relation-info").([]any)
		if len(relations) == 0 {
			return nil
		}
		return relations[0].(map[string]any)
	}
	c.Check(s.run(c, "show-unit", "web/0", "--app"), gc.Matches, `web/0:
  machine: "0"
  opened-ports: \[\]
  public-address: .*
  charm: local:web-0
  leader: false
  life: alive
  relation-info:
  - relation-id: 0
    endpoint: db
    related-endpoint: server
    application-data: {}
`)
	c.Check(relation()["local-unit"], jc.DeepEquals, map[string]any{"in-scope": false, "data": map[string]any{}})
	c.Check(relation()["related-units"], gc.HasLen, 2)
	c.Check(fmt.Sprint(relation("--related-unit", "db/0")["related-units"]), gc.Matches, `map\[db/0:map\[data:map\[.*private-address:.*\] in-scope:true\]\]`)
	c.Check(relation("--endpoint", "other"), gc.IsNil)
	s.fails(c, exitFailure, `unit "web/7" not found.*ERROR unit "web/8" not found.*`, "show-unit", "web/0", "web/7", "web/8")

	s.run(c, "set-constraints", "web", "mem=1G")
	c.Check(s.run(c, "show-application", "web"), gc.Equals, `web:
  charm: web
  base: ubuntu@24.04
  constraints:
    mem: 1024
  principal: true
  exposed: false
  remote: false
  life: alive
  endpoint-bindings:
    "": alpha
    db: alpha
    juju-info: alpha
`)
	s.fails(c, exitFailure, `application "cache" not found.*`, "show-application", "cache")
}

func (s *applicationSuite) TestShowStatusLog(c *gc.C) {
	statetest.Deploy(c, s.server.Model, webCharm(), 1)
	update := agentapi.UnitUpdate{Workload: &status.Info{Status: status.Blocked, Message: "no \x1b[1mdatabase"}}
	c.Assert(s.server.Model.UpdateUnit(context.Background(), "web/0", update), jc.ErrorIsNil)

	c.Check(s.run(c, "show-status-log", "web/0", "--utc", "--days", "2"), gc.Matches, `Time +Type +Status +Message
[-\d]+ [:\d]+Z  juju-unit  allocating
.*  workload   waiting     waiting for machine
.*  workload   blocked     no \\x1b\[1mdatabase
`)
	c.Check(s.run(c, "show-status-log", "web/0", "--type", "unit", "-n", "1", "--format", "json"), gc.Matches,
		`\[{"status":"blocked","message":"no .*","since":"[^"]+","type":"workload"}\]\n`)
	c.Check(s.run(c, "show-status-log", "0", "--type", "machine"), gc.Matches, `Time.*\n.* machine +pending\n.* machine +running +Running\n`)
	c.Check(s.run(c, "show-status-log", "web/0", "--from-date", "2999-01-01", "--format", "json"), gc.Equals, "[]\n")
	s.tells(c, "No status history available.", "show-status-log", "web")

	s.fails(c, exitFailure, `machine 0 has no status of type "workload", only juju-machine and machine.*`, "show-status-log", "0", "--type", "workload")
	s.fails(c, exitFailure, `unit "web/7" not found.*`, "show-status-log", "web/7")
	s.fails(c, exitUsage, `cannot use --from-date "May".*`, "show-status-log", "web/0", "--from-date", "May")
	s.fails(c, exitUsage, `cannot use --type volume.*`, "show-status-log", "0", "--type", "volume")
}
