package cli

import (
	"context"
	"time"

	"github.com/juju/clock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/clocktest"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/pki/pkitest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/vitals"
	"github.com/grigri-dev/grigri/names"
)

type doctorSuite struct{ withController }

var _ = gc.Suite(&doctorSuite{})

func (s *doctorSuite) trouble(c *gc.C, args ...string) string {
	stdout, stderr := s.start(args...).exits(c, 1)
	c.Check(stderr, gc.Not(jc.Contains), "ERROR")
	return stdout
}

func (s *doctorSuite) TestHealthy(c *gc.C) {
	c.Check(s.run(c, "doctor"), gc.Matches, `Check +Status +Notes\nquorum +ok +1 of 1 controller in touch\n(\w+ +ok .*\n){5}`)
	c.Check(at(c, s.run(c, "doctor", "--format", "json"), "status"), gc.Equals, "ok")
}

func (s *doctorSuite) TestWhatAMachineReports(c *gc.C) {
	ctx := context.Background()
	s.server.Deploy(c, webCharm(), 1)
	machine := s.server.Agent(c, names.NewMachineTag("0"))
	machine.PingWith(ctx, func() any {
		return vitals.Report{Time: time.Now().Add(72 * time.Hour), Disks: []vitals.Disk{{Path: "/data", Size: 1 << 30}}}
	})
	c.Assert(agentapi.NewEngines(machine).SetFailing(ctx, []agentapi.FailingWorker{{Name: "machiner", Failures: 3, Error: "\x1b[2Jboom"}}), jc.ErrorIsNil)

	text := s.trouble(c, "doctor")
	c.Check(text, jc.Contains, "trouble: machine 0 of model admin/default has 0 B free of 1.0 GiB on the disk of /data\n")
	c.Check(text, jc.Contains, "trouble: the clock of machine 0 of model admin/default is 3 days ahead of that of controller machine 0\n")
	c.Check(text, gc.Matches, `(?s).*worker machiner .*boom\n.*\n    grigri engine -m test:admin/default 0\n`)
	c.Check(text, gc.Not(jc.Contains), "\x1b")
	c.Check(s.run(c, "why", "0"), jc.Contains, "machine 0 has a clock that is 3 days ahead of that of controller machine 0")
}

func (s *doctorSuite) TestAClientWhoseClockIsOutWorksAndIsTold(c *gc.C) {
	for offset, words := range map[time.Duration]string{72 * time.Hour: "3 days ahead of", -30 * clocktest.Year: "10950 days behind"} {
		s.clock = clocktest.New(clock.WallClock, offset)
		s.run(c, "status")
		c.Check(s.trouble(c, "doctor"), jc.Contains, "the clock of this client is "+words+" that of controller machine 0")
		_, stderr := s.start("why").exits(c, 0)
		c.Check(stderr, jc.Contains, "WARNING this client's clock is "+words+" the controller's")
	}
}

func (s *doctorSuite) TestAClockThatRulesOutTheCertificateIsNamed(c *gc.C) {
	s.clock = clocktest.New(clock.WallClock, 20*clocktest.Year)
	s.fails(c, 1, `cannot reach the controller at .*: a clock is wrong: this host's says .*\nCompare "date -u" .*`, "status")
	c.Check(s.trouble(c, "why"), gc.Matches, `(?s)controller test has a clock that is years from this client's.*date -u\n`)
	c.Check(s.trouble(c, "doctor"), gc.Matches, `(?s).*\nclocks +trouble .*a clock is wrong.*date -u\n`)
}

func (s *doctorSuite) TestNoController(c *gc.C) {
	s.server.Stop(c)
	c.Check(s.trouble(c, "doctor"), gc.Matches, `(?s).*\ndisks +unknown .*trouble: no controller answers.*`+s.server.Addr+`.*grigri local start -c test\n`)
}

func (s *doctorSuite) TestItTakesASuperuser(c *gc.C) {
	s.server.AddUser(c, "bob", statetest.ControllerModelUUID, state.ReadAccess)
	s.editFiles(c, func(files *clientstore.Files) error {
		files.SetAccount("test", clientstore.Account{User: "bob", Password: statetest.AdminPassword})
		return nil
	})
	s.fails(c, 1, `cannot examine controller test: permission denied\nIt takes a superuser, .*`, "doctor")
}

func (s *doctorSuite) TestACopyOfTheCAThatNearsItsEndIsReplaced(c *gc.C) {
	dated := pkitest.Ending(c, pki.KeyPair{Cert: s.server.CACert, Key: s.server.CAKey}, "Grigri", time.Now().Add(-time.Hour))
	s.editFiles(c, func(files *clientstore.Files) error {
		files.SetCACert(statetest.ControllerUUID, dated.PEM().Cert)
		return nil
	})
	s.run(c, "models")
	c.Check(at(c, s.run(c, "controllers", "--format", "json"), "controllers", "test", "ca-cert"), gc.Equals, s.server.CACert)
}
