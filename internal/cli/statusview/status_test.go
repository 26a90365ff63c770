package statusview_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/statusview"
)

func Test(t *testing.T) { gc.TestingT(t) }

type statusSuite struct{}

var _ = gc.Suite(statusSuite{})

func says(status, message string) params.DetailedStatus {
	return params.DetailedStatus{Status: status, Info: message}
}

func emptyModel() params.FullStatus {
	return params.FullStatus{
		Model:               params.ModelStatusInfo{Name: "default", Type: "iaas", CloudTag: "cloud-local", Version: "3.6.14.1"},
		ControllerTimestamp: new(time.Date(2026, 1, 2, 15, 4, 5, 0, time.UTC)),
	}
}

func smallModel() params.FullStatus {
	full := emptyModel()
	base := params.Base{Name: "ubuntu", Channel: "24.04/stable"}
	full.Machines = map[string]params.MachineStatus{"0": {
		AgentStatus:    params.DetailedStatus{Status: "started", Since: full.ControllerTimestamp, Version: "3.6.14.1", Life: "alive"},
		InstanceStatus: says("running", "Running"),
		DNSName:        "127.1.0.2", InstanceID: "i-0", Base: base,
	}}
	full.Applications = map[string]params.ApplicationStatus{"web": {
		Charm: "local:noble/site-0", Base: base, Status: says("active", "up"),
		Relations: map[string][]string{"db": {"db"}, "ring": {"web"}},
		Units: map[string]params.UnitStatus{"web/2": {
			WorkloadStatus: says("active", "up"), AgentStatus: says("idle", ""), Leader: true,
			Machine: "0", PublicAddress: "127.1.0.2", OpenedPorts: []string{"443/tcp", "80/tcp", "53/udp"},
		}},
	}}
	full.Relations = []params.RelationStatus{
		{Interface: "ring", Scope: "global", Status: says("joined", ""), Endpoints: []params.EndpointStatus{{ApplicationName: "web", Name: "ring", Role: "peer"}}},
		{Interface: "sql", Scope: "global", Status: says("joining", ""), Endpoints: []params.EndpointStatus{
			{ApplicationName: "web", Name: "db", Role: "requirer"}, {ApplicationName: "db", Name: "server", Role: "provider"},
		}},
	}
	return full
}

func checkJSON(c *gc.C, status statusview.Status, want string) {
	got, err := json.Marshal(status)
	c.Assert(err, jc.ErrorIsNil)
	var compact bytes.Buffer
	c.Assert(json.Compact(&compact, []byte(want)), jc.ErrorIsNil)
	c.Check(string(got), gc.Equals, compact.String())
}

func (statusSuite) TestEmptyModel(c *gc.C) {
	status := statusview.New(emptyModel(), "dev", statusview.UTCTimes())
	checkJSON(c, status, `{
		"model": {"name": "default", "type": "iaas", "controller": "dev", "cloud": "local", "version": "3.6.14.1"},
		"machines": {}, "applications": {}, "controller": {"timestamp": "15:04:05Z"}}`)
	c.Check(status.Table(statusview.TableOptions{Relations: true}), gc.Equals, ""+
		"Model    Controller  Cloud/Region  Version   Timestamp\n"+
		"default  dev         local         3.6.14.1  15:04:05Z\n")
}

func (statusSuite) TestJSON(c *gc.C) {
	checkJSON(c, statusview.New(smallModel(), "dev", statusview.LocalTimes(time.FixedZone("", 3600))), `{
		"model": {"name": "default", "type": "iaas", "controller": "dev", "cloud": "local", "version": "3.6.14.1"},
		"machines": {"0": {
			"juju-status": {"current": "started", "since": "02 Jan 2026 16:04:05+01:00", "version": "3.6.14.1"},
			"dns-name": "127.1.0.2", "instance-id": "i-0",
			"machine-status": {"current": "running", "message": "Running"},
			"base": {"name": "ubuntu", "channel": "24.04"}}},
		"applications": {"web": {
			"charm": "local:noble/site-0", "base": {"name": "ubuntu", "channel": "24.04"},
			"charm-origin": "local", "charm-name": "site", "charm-rev": 0, "exposed": false,
			"application-status": {"current": "active", "message": "up"},
			"relations": {
				"db": [{"related-application": "db", "interface": "sql", "scope": "global"}],
				"ring": [{"related-application": "web", "interface": "ring", "scope": "global"}]},
			"units": {"web/2": {
				"workload-status": {"current": "active", "message": "up"}, "juju-status": {"current": "idle"},
				"leader": true, "machine": "0", "open-ports": ["443/tcp", "80/tcp", "53/udp"], "public-address": "127.1.0.2"}}}},
		"controller": {"timestamp": "16:04:05+01:00"}}`)
}

func (statusSuite) TestTable(c *gc.C) {
	full := smallModel()
	full.Machines["10"] = params.MachineStatus{AgentStatus: says("pending", ""), InstanceStatus: says("provisioning error", "no room")}
	full.Machines["2"] = params.MachineStatus{AgentStatus: says("down", "no answer"), InstanceStatus: says("running", "Running"), InstanceID: "i-2"}
	units := full.Applications["web"].Units
	units["web/10"] = params.UnitStatus{WorkloadStatus: says("waiting", ""), AgentStatus: says("allocating", "waiting for machine 10"), Machine: "10"}
	units["web/3"] = params.UnitStatus{WorkloadStatus: says("maintenance", "\x1b[2Jbusy\nnow"), AgentStatus: says("executing", "running db-relation-joined hook for db/0"), Machine: "0"}
	c.Check(statusview.New(full, "dev", statusview.UTCTimes()).Table(statusview.TableOptions{Relations: true}), gc.Equals, `
Model    Controller  Cloud/Region  Version   Timestamp
default  dev         local         3.6.14.1  15:04:05Z

App  Version  Status  Scale  Charm  Channel  Rev  Exposed  Message
web           active    2/3  site              0  no       up

Unit    Workload     Agent       Machine  Public address  Ports              Message
web/2*  active       idle        0        127.1.0.2       80,443/tcp 53/udp  up
web/3   maintenance  executing   0                                           (db-relation-joined) \x1b[2Jbusy now
web/10  waiting      allocating  10                                          waiting for machine 10

Machine  State    Address    Inst id  Base          AZ  Message
0        started  127.1.0.2  i-0      ubuntu@24.04      Running
2        down                i-2                        no answer
10       pending             pending                    no room

Integration provider  Requirer  Interface  Type     Message
db:server             web:db    sql        regular  joining
web:ring              web:ring  ring       peer
`[1:])
}

func (statusSuite) TestLongTextIsCutAndStatusesAreColoured(c *gc.C) {
	full := smallModel()
	web := full.Applications["web"]
	web.Status, web.WorkloadVersion = says("blocked", strings.Repeat("é", 200)), "1.2.3-with-a-long-suffix"
	full.Applications["web"] = web
	table := statusview.New(full, "dev", statusview.UTCTimes()).Table(statusview.TableOptions{Colour: true})
	c.Check(table, jc.Contains, "  1.2.3-with-a...  \x1b[31mblocked\x1b[0m  ")
	c.Check(table, jc.Contains, "  "+strings.Repeat("é", 117)+"...\n")
}
