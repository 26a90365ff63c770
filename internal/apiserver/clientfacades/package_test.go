package clientfacades_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/juju/clock/testclock"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/apiservertest"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Test(t *testing.T) { gc.TestingT(t) }

const (
	modelTag           = `"model-` + statetest.ModelUUID + `"`
	controllerModelTag = `"model-` + statetest.ControllerModelUUID + `"`
	// now is the time on the suite's clock, as JSON.
	now  = `"2026-01-02T03:04:05Z"`
	done = `{"results":[{}]}`
)

func webCharm() charmtest.Files {
	return charmtest.New("web", "requires: {db: {interface: sql, limit: 1}}", "peers: {ring: {interface: web}}").
		With("manifest.yaml", "bases: [{name: ubuntu, channel: '22.04', architectures: [amd64]}]").
		With("config.yaml", `options:
  port: {type: int, default: 80, description: The port.}
  title: {type: string}
  debug: {type: boolean, default: false}`)
}

func dbCharm() charmtest.Files { return charmtest.New("db", "provides: {server: {interface: sql}}") }

// facadeSuite makes calls in JSON, since that and not the Go types is the contract.
type facadeSuite struct {
	*apiservertest.Server
	ctx    context.Context
	cancel context.CancelFunc
	conn   *api.Conn
}

func (s *facadeSuite) start(c *gc.C, modelUUID string) {
	s.ctx, s.cancel = context.WithTimeout(context.Background(), 2*time.Minute)
	s.Server = apiservertest.StartWith(c, testclock.NewClock(time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)))
	s.conn = s.Admin(c, modelUUID)
}

func (s *facadeSuite) TearDownTest(c *gc.C) {
	s.cancel()
	s.Close(c)
}

func (s *facadeSuite) call(method, args string) (response json.RawMessage, err error) {
	facadeName, name, _ := strings.Cut(method, ".")
	versions := map[string]int{
		"Action": 7, "Disks": 1, "KeyManager": 1, "SSHClient": 4,
		"AllModelWatcher": 4, "AllWatcher": 3, "UserManager": 3,
		"HighAvailability": 2, "Secrets": 2, "Storage": 6,
		"Application": 19, "Charms": 6, "Client": 6, "Cloud": 7, "Controller": 11,
		"MachineManager": 10, "ModelConfig": 3, "ModelManager": 9, "Spaces": 6, "Pinger": 1,
		"Annotations": 2, "Bundle": 6, "Resources": 3,
	}
	err = s.conn.Call(s.ctx, facadeName, max(versions[facadeName], 1), name, json.RawMessage(args), &response)
	return response, err
}

// expect checks a call's response, or the part of it that a path of keys and indexes leads to.
func (s *facadeSuite) expect(c *gc.C, method, args, want string, path ...string) {
	got, err := s.call(method, args)
	c.Assert(err, jc.ErrorIsNil)
	for _, step := range path {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		if index, err := strconv.Atoi(step); err == nil && json.Unmarshal(got, &list) == nil {
			got = list[index]
		} else {
			c.Assert(json.Unmarshal(got, &object), jc.ErrorIsNil)
			got = object[step]
		}
	}
	c.Check(string(got), jc.JSONEquals, json.RawMessage(want), gc.Commentf("%s %s", method, args))
}

// refused checks that a call, or its first item, fails with "code: message" as in the pattern.
func (s *facadeSuite) refused(c *gc.C, method, args, pattern string) {
	response, err := s.call(method, args)
	if err == nil {
		var bulk struct{ Results, Machines []params.ErrorResult }
		c.Assert(json.Unmarshal(response, &bulk), jc.ErrorIsNil)
		err = params.ErrorResults{Results: append(bulk.Results, bulk.Machines...)}.Combine()
	}
	c.Check(fmt.Sprintf("%s: %v", params.ErrCode(err), err), gc.Matches, "(?s)"+pattern, gc.Commentf("%s %s", method, args))
}

func (s *facadeSuite) overview(c *gc.C) state.Overview {
	return statetest.Read(c, s.Model, state.ModelView.Overview)
}
