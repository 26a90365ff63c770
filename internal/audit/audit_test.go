package audit_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/juju/clock/testclock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/audit"
)

func Test(t *testing.T) { gc.TestingT(t) }

type auditSuite struct {
	path  string
	clock *testclock.Clock
	log   *audit.Log
}

var _ = gc.Suite(&auditSuite{})

func (s *auditSuite) SetUpTest(c *gc.C) {
	s.path, s.clock = filepath.Join(c.MkDir(), "audit.log"), testclock.NewClock(time.Now())
	s.log = audit.New(audit.Config{Path: s.path, Controller: "0", Clock: s.clock})
}

func (s *auditSuite) read(c *gc.C, query params.AuditQuery) []params.AuditRecord {
	records, err := s.log.Read(context.Background(), query)
	c.Assert(err, jc.ErrorIsNil)
	return records
}

func (s *auditSuite) calls(c *gc.C, query params.AuditQuery) string {
	var calls []string
	for _, record := range s.read(c, query) {
		calls = append(calls, record.Call+"="+record.Outcome)
	}
	return strings.Join(calls, ",")
}

func (s *auditSuite) TestOnlyNamesAreKept(c *gc.C) {
	type item struct {
		params.Entity
		Application string            `json:"application"`
		Config      map[string]string `json:"config"`
		Name        []byte            `json:"name"`
		Options     any               `json:"options"`
		PIN         int               `json:"pin"`
		Force       *bool             `json:"force"`
		Unset       string            `json:"unset"`
		Novel       string
	}
	args := struct{ Items []item }{[]item{{
		Entity: params.Entity{Tag: "unit-web-0"}, Application: "web", Config: map[string]string{"name": "hunter2"},
		Name: []byte("hunter2"), Options: map[string]any{"tag": "hunter2"}, PIN: 1234, Force: new(true), Novel: "hunter2",
	}}}
	s.log.Begin(audit.Request{Call: "A.B", Args: args})(nil, &params.Error{Message: "hunter2 is not a number"})
	c.Check(string(s.read(c, params.AuditQuery{})[0].Args), gc.Equals,
		`{"Items":[{"Novel":"*","application":"web","config":{"name":"*"},"force":true,"name":"*","options":"*","pin":"*","tag":"unit-web-0"}]}`)
	data, err := os.ReadFile(s.path)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(string(data), gc.Not(jc.Contains), "hunter2")
}

func (s *auditSuite) TestARecordIsBounded(c *gc.C) {
	long := strings.Repeat("x", 10_000)
	args := params.Entities{Entities: make([]params.Entity, 10_000)}
	for i := range 100 {
		args.Entities[i].Tag = long
	}
	s.log.Begin(audit.Request{Call: long, Args: args})
	record := s.read(c, params.AuditQuery{})[0]
	c.Check(len(record.Call)+len(record.Args) < 4096, jc.IsTrue)
	c.Check(string(record.Args), gc.Matches, `.*"and \d+ more"]}`)
}

func (s *auditSuite) TestOutcomesAndQueries(c *gc.C) {
	c.Check(s.calls(c, params.AuditQuery{}), gc.Equals, "")
	slow := s.log.Begin(audit.Request{Call: "slow", User: "bob", ModelUUID: "1234"})
	c.Assert(os.Rename(s.path, s.path+".1"), jc.ErrorIsNil)
	s.clock.Advance(time.Hour)
	partly := params.ErrorResults{Results: []params.ErrorResult{{}, {Error: &params.Error{Code: "not found"}}}}
	s.log.Begin(audit.Request{Call: "bulk", Args: params.Entity{Tag: "model-1234"}})(partly, nil)
	s.log.Begin(audit.Request{Call: "crashed"})
	slow(params.ErrorResults{Results: []params.ErrorResult{{}}}, nil)

	c.Check(s.calls(c, params.AuditQuery{}), gc.Equals, "slow=ok,bulk=not found,crashed=")
	c.Check(s.calls(c, params.AuditQuery{Limit: 1}), gc.Equals, "crashed=")
	c.Check(s.calls(c, params.AuditQuery{User: "bob"}), gc.Equals, "slow=ok")
	c.Check(s.calls(c, params.AuditQuery{ModelUUID: "1234"}), gc.Equals, "slow=ok,bulk=not found")
	c.Check(s.calls(c, params.AuditQuery{Since: s.clock.Now()}), gc.Equals, "bulk=not found,crashed=")
}

func (s *auditSuite) TestRefusalsCannotFloodIt(c *gc.C) {
	for range 1000 {
		s.log.Refused(audit.Request{Call: "refused"})
	}
	s.log.Begin(audit.Request{Call: "change"})
	c.Check(s.read(c, params.AuditQuery{}), gc.HasLen, 101)
}
