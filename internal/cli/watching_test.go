package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/logstore"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
)

// watchingSuite covers the commands that wait and follow.
type watchingSuite struct{ withController }

var _ = gc.Suite(&watchingSuite{})

func (s *watchingSuite) setInstance(c *gc.C, id, message string) {
	c.Assert(s.server.Model.SetInstanceStatus(context.Background(), id, status.Info{Status: status.Running, Message: message}), jc.ErrorIsNil)
}

func (s *watchingSuite) log(c *gc.C, model string, second int, entity, message string, labels ...string) {
	c.Assert(s.server.Logs.Append(model, []logstore.Record{{
		Time: time.Date(2026, 1, 2, 15, 4, second, 0, time.UTC), Entity: entity, Level: loggo.INFO, Module: "m", Message: message, Labels: labels,
	}}), jc.ErrorIsNil)
}

func (s *usageSuite) TestWaitForChecksItsArgumentsBeforeItDials(c *gc.C) {
	s.fails(c, exitUsage, "cannot use the query: the unit has no field `lif`.*", "wait-for", "unit", "web/0", "--query", `lif=="alive"`)
	s.fails(c, exitUsage, `invalid unit name "web".*`, "wait-for", "unit", "web")
	s.fails(c, exitUsage, `cannot use --timeout -1s.*`, "wait-for", "machine", "0", "--timeout", "-1s")
	s.fails(c, exitUsage, `want model, application, unit or machine.*`, "wait-for")
}

func (s *watchingSuite) TestWaitsAndWatchesOutlastARestart(c *gc.C) {
	s.server.Deploy(c, webCharm(), 1)
	machine := statetest.AddMachine(c, s.server.Model)
	s.setInstance(c, machine, "before")
	s.log(c, statetest.ModelUUID, 2, "machine-0", "before")
	wait := s.start("wait-for", "application", "web", "--query", `print(len(units))==2`)
	watch := s.start("status", "--watch", "20ms")
	tail := s.start("debug-log", "--tail", "--utc", "--retry", "--retry-delay", "20ms")
	wait.stderr.await(c, "1\n")
	watch.stdout.await(c, "before")
	tail.stdout.await(c, "before")

	s.server.Stop(c)
	watch.stderr.await(c, "does not answer")
	s.setInstance(c, machine, "after")
	s.log(c, statetest.ModelUUID, 3, "machine-0", "after")
	s.server.Restart(c)
	s.run(c, "add-unit", "web")

	summary, _ := wait.exits(c, 0)
	c.Check(summary, gc.Equals, "properties:\n  units: 2\n")
	for _, command := range []running{watch, tail} {
		command.stdout.await(c, "after")
		command.interrupt()
		command.exits(c, 0)
	}
	c.Check(tail.stdout.String(), gc.Equals, "machine-0: 15:04:02 INFO m before\nmachine-0: 15:04:03 INFO m after\n")
}

func (s *watchingSuite) TestWaitForSaysWhyItTimedOut(c *gc.C) {
	s.server.Deploy(c, webCharm(), 1)
	why := s.run(c, "why", "web/0")
	stdout, stderr := s.start("wait-for", "unit", "web/0", "--timeout", "0").exits(c, exitFailure)
	c.Check(stdout, gc.Matches, "properties:\n  life: alive\n  workload-status: \\w+\n")
	c.Check(stderr, jc.Contains, why[:len("unit web/0 is")])
	c.Check(stderr, jc.HasSuffix, `ERROR timed out after 0s waiting for unit web/0 to meet life=="alive" && workload-status=="active"`+"\n")

	for _, subject := range []string{"machine 7", "model absent"} {
		_, stderr = s.start(strings.Fields("wait-for "+subject+" --timeout 0")...).exits(c, exitFailure)
		c.Check(stderr, jc.Contains, "There is no "+subject+".")
	}
	s.fails(c, exitFailure, "cannot wait for unit web/0: model .*absent not found.*", "wait-for", "unit", "web/0", "-m", "absent")
	c.Check(s.run(c, "wait-for", "model", "default", "--summary=false"), gc.Equals, "")
}

func (s *watchingSuite) TestWaitForWhatComesAndGoes(c *gc.C) {
	model := s.start("wait-for", "model", "later")
	s.run(c, "add-model", "later", "--no-switch")
	model.exits(c, 0)

	s.run(c, "deploy", webCharm().Dir(c))
	gone := s.start("wait-for", "unit", "web/0", "--query", `print(life)=="dead"`)
	inVain := s.start("wait-for", "unit", "web/0", "--query", `print(name)=="other"`)
	gone.stderr.await(c, "alive")
	inVain.stderr.await(c, "web/0\n")
	c.Assert(s.server.Model.DestroyUnit(context.Background(), "web/0", state.Removal{}), jc.ErrorIsNil)
	gone.exits(c, 0)
	_, stderr := inVain.exits(c, exitFailure)
	c.Check(stderr, jc.Contains, "cannot wait for unit web/0: it has been removed")
}

func (s *watchingSuite) TestDebugLogFilters(c *gc.C) {
	s.log(c, statetest.ModelUUID, 1, "unit-web-0", "a", "charm")
	s.log(c, statetest.ModelUUID, 2, "unit-web-db-0", "b")
	s.log(c, statetest.ModelUUID, 3, "machine-0-lxd-1", "c")
	s.log(c, statetest.ControllerModelUUID, 4, "machine-0", "d")
	for args, want := range map[string]string{
		"-i web": "a", "-x web": "bc", "-i 0/lxd/*": "c", "--include-labels logger-tags=charm": "a", "--exclude-labels a=b,logger-tags=charm": "bc",
		"--include-label charm": "a", "--firehose -i 0": "d", "--firehose -x 0": "abc",
	} {
		var got string
		for line := range strings.Lines(s.run(c, strings.Fields("debug-log --format json "+args)...)) {
			got += at(c, line, "message").(string)
		}
		c.Check(got, gc.Equals, want, gc.Commentf("%s", args))
	}
	path := filepath.Join(c.MkDir(), "log")
	c.Check(s.run(c, "debug-log", "--firehose", "--utc", "-i", "0", "-o", path), gc.Equals, "")
	saved, err := os.ReadFile(path)
	c.Check(err, jc.ErrorIsNil)
	c.Check(string(saved), gc.Equals, "admin/controller: machine-0: 15:04:04 INFO m d\n")
}
