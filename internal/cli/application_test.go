package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	"golang.org/x/text/encoding/unicode"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/logstore"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
)

// applicationSuite covers the commands that act within a model.
type applicationSuite struct{ withController }

var _ = gc.Suite(&applicationSuite{})

func (s *applicationSuite) TestDeployRelateAndScale(c *gc.C) {
	_, stderr := s.start("status").exits(c, 0)
	c.Check(stderr, jc.Contains, `Model "admin/default" is empty.`)

	s.tells(c, "created machine 0\ncreated machine 1\n", "add-machine", "-n", "2", "--constraints", "mem=1G", "--constraints", "cores=2")
	s.tells(c, `Deploying "site" from local charm "web", revision 0`,
		"deploy", "--model", "default", webCharm().Dir(c), "--num-units", "2", "site", "--to", "1", "--config", "release=1.10", "--trust")
	s.tells(c, `Deploying "db"`, "deploy", dbCharm().Archive(c))
	s.run(c, "relate", "site", "db:server")
	s.tells(c, "added units db/1 to db/2", "add-unit", "db", "-n", "2")

	c.Check(s.status(c, "machines", "0", "constraints"), gc.Equals, "cores=2 mem=1024M")
	c.Check(s.status(c, "applications", "db", "units"), gc.HasLen, 3)
	c.Assert(s.server.Model.AssignUnits(context.Background(), []string{"site/0"}), jc.ErrorIsNil)
	c.Check(s.status(c, "applications", "site", "units", "site/0", "machine"), gc.Equals, "1")
	c.Check(s.run(c, "config", "site", "release"), gc.Equals, "1.10\n")
	c.Check(s.run(c, "config", "site", "trust"), gc.Equals, "true\n")
	c.Check(s.run(c, "status", "--relations"), gc.Matches, `(?s).*\ndb:server +site:db +sql +regular.*`)
	for _, format := range []string{"line", "oneline", "short"} {
		c.Check(s.run(c, "status", "--format", format), gc.Matches, `(- \w+/\d+: .*\(agent:\w+, workload:\w+\)\n)+`)
	}
	c.Check(s.run(c, "status", "--format", "summary"), jc.Contains, "# Applications:  (2)\n")
	c.Check(s.run(c, "status", "--format", "yaml"), jc.Contains, "    charm-rev: 0\n")

	s.run(c, "remove-relation", "db", "site")
	c.Check(s.status(c, "applications", "site", "relations"), gc.IsNil)
	s.run(c, "integrate", "site", "db")
	s.run(c, "remove-relation", "1")
	c.Check(s.status(c, "applications", "site", "relations"), gc.IsNil)
}

func (s *applicationSuite) TestAMistakeInConfigCostsNoUpload(c *gc.C) {
	web := webCharm().Dir(c)
	s.fails(c, exitFailure, `cannot deploy web: .*colour.*`, "deploy", web, "--config", "colour=red")
	s.fails(c, exitFailure, `cannot deploy web: .*web.yaml.*3.*eighty.*`, "deploy", web, "--config", writeFile(c, c.MkDir(), "web.yaml", "web:\n  tls: on\n  port: eighty\n"))
	s.fails(c, exitFailure, `.*no settings found for "web".*`, "deploy", web, "--config", writeFile(c, c.MkDir(), "flat.yaml", "port: 1\n"))
	s.fails(c, exitFailure, `.*"port:1": there is no such file.*KEY=VALUE.*`, "deploy", web, "--config", "port:1")
	s.tells(c, "revision 0", "deploy", web)
}

func (s *applicationSuite) TestARefusalCostsNoUpload(c *gc.C) {
	web := webCharm().Dir(c)
	s.fails(c, exitFailure, `.*machine 9 not found.*`, "deploy", web, "--to", "9")
	s.fails(c, exitFailure, `.*"nowhere".*`, "deploy", web, "--bind", "nowhere")
	s.tells(c, "revision 0", "deploy", web)
	s.fails(c, exitFailure, `.*already exists.*`, "deploy", web)

	s.fails(c, exitFailure, `.*"nowhere".*`, "refresh", "web", "--path", web, "--bind", "nowhere")
	s.fails(c, exitFailure, `.*"data".*`, "refresh", "web", "--path", web, "--storage", "data=1G")
	s.fails(c, exitFailure, `.*subordinate.*`, "refresh", "web", "--path",
		charmtest.New("web", "subordinate: true\nrequires: {host: {interface: juju-info, scope: container}}").Dir(c))
	s.tells(c, "revision 1", "refresh", "web", "--path", web)

	s.run(c, "remove-application", "web", "--no-prompt")
	s.fails(c, exitFailure, `.*Leave out --rolling.*`, "refresh", "web", "--path", web, "--rolling")
	s.tells(c, "revision 2", "refresh", "web", "--path", web)
}

func (s *applicationSuite) settings(c *gc.C) string {
	document, text := s.run(c, "config", "--format", "json", "web"), ""
	for _, key := range []string{"port", "release", "tls"} {
		text += fmt.Sprintf("%#v/%v ", at(c, document, "settings", key, "value"), at(c, document, "settings", key, "source"))
	}
	return text
}

func (s *applicationSuite) TestConfig(c *gc.C) {
	s.server.Deploy(c, webCharm(), 1)
	c.Check(s.settings(c), gc.Equals, "80/default <nil>/unset false/default ")

	s.run(c, "config", "web", "port=9007199254740993", "release=a,b=c")
	c.Check(s.run(c, "config", "web", "port"), gc.Equals, "9007199254740993\n")
	s.run(c, "config", "web", "tls=yes", "--reset", "port,trust")
	c.Check(s.settings(c), gc.Equals, `80/default "a,b=c"/user true/user `)

	s.fails(c, exitFailure, ".*colour.*", "config", "web", "port=1", "--reset", "colour")
	s.fails(c, exitFailure, ".*maybe.*", "config", "web", "tls=maybe", "--reset", "release")
	s.fails(c, exitFailure, `key "colour" not found.*`, "config", "web", "colour")
	s.fails(c, exitFailure, `.*"db" not found.*`, "config", "db")
	c.Check(s.settings(c), gc.Equals, `80/default "a,b=c"/user true/user `)

	c.Log("The command reads its own output.")
	s.stdin = s.run(c, "config", "web")
	s.run(c, "config", "web", "port=1", "release=@"+writeFile(c, c.MkDir(), "value", "\ufefftwo\nlines\n"))
	c.Check(s.settings(c), gc.Equals, `1/user "two\nlines\n"/user true/user `)
	s.run(c, "config", "web", "--file", "-")
	c.Check(s.settings(c), gc.Equals, `80/default "a,b=c"/user true/user `)

	c.Log("A file from PowerShell gives values as they were typed.")
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("web:\r\n  release: 22.10\r\n  port: '81'\r\n  tls:\r\n")
	c.Assert(err, jc.ErrorIsNil)
	s.run(c, "config", "web", "--file", writeFile(c, c.MkDir(), "web.yaml", text))
	c.Check(s.settings(c), gc.Equals, `81/user "22.10"/user false/default `)
}

func (s *applicationSuite) TestModelConfig(c *gc.C) {
	const interval = "update-status-hook-interval"
	s.tells(c, `WARNING key "colour" has no effect`, "model-config", interval+"=30s", "colour=red")
	c.Check(s.run(c, "model-config", interval), gc.Equals, "30s\n")
	c.Check(s.run(c, "model-config"), gc.Matches, `(?s)Attribute +From +Value\n.*\ncolour +model +red\n.*`)
	saved := s.run(c, "model-config", "--format", "yaml")

	s.run(c, "model-config", "automatically-retry-hooks=off", "--reset", interval)
	s.fails(c, exitFailure, ".*soon.*", "model-config", interval+"=soon", "--reset", "colour")
	document := s.run(c, "model-config", "--format", "json")
	c.Check(at(c, document, interval), jc.DeepEquals, map[string]any{"Value": "5m", "Source": "default"})
	c.Check(at(c, document, "automatically-retry-hooks", "Value"), gc.Equals, false)
	c.Check(at(c, document, "colour", "Value"), gc.Equals, "red")

	s.tells(c, "WARNING there are no settings in", "model-config", "--file", writeFile(c, c.MkDir(), "empty.yaml", ""))
	s.run(c, "model-config", "--ignore-read-only-fields", "--file", writeFile(c, c.MkDir(), "model.yaml", saved))
	c.Check(s.run(c, "model-config", interval), gc.Equals, "30s\n")
}

func (s *applicationSuite) TestRemovalAsksFirst(c *gc.C) {
	s.server.Deploy(c, webCharm(), 2)
	c.Check(s.run(c, "remove-application", "web", "--dry-run"), gc.Equals,
		"will remove application web\n- will remove unit web/0\n- will remove unit web/1\n")
	s.fails(c, exitFailure, "aborted: there was no answer\nPass --no-prompt.*", "remove-application", "web")
	s.stdin = "n\n"
	s.fails(c, exitFailure, "aborted", "remove-application", "web")
	c.Check(s.status(c, "applications", "web", "life"), gc.IsNil)

	s.stdin = "Y\r\n"
	s.tells(c, "will remove application web", "remove-application", "web", "--destroy-storage")
	c.Check(s.status(c, "applications", "web", "life"), gc.Equals, "dying")
}

func (s *applicationSuite) TestOneBadNameDoesNotHoldUpTheRest(c *gc.C) {
	s.server.Deploy(c, webCharm(), 1)
	stdout, stderr := s.start("remove-unit", "--no-prompt", "web/7", "web/0", "web/8").exits(c, exitFailure)
	c.Check(stdout, gc.Equals, "will remove unit web/0\n")
	c.Check(stderr, gc.Matches, "(?s).*ERROR .*web/7.*\nERROR .*web/8.*")
}

func (s *applicationSuite) TestMachineInUse(c *gc.C) {
	s.server.Deploy(c, dbCharm(), 1)
	s.fails(c, exitFailure, "cannot remove machine 0: it hosts unit db/0\n.*--force.*", "remove-machine", "0", "--no-prompt")
	c.Check(s.run(c, "remove-machine", "0", "--no-prompt", "--force"), gc.Equals, "will remove machine 0\n- will remove unit db/0\n")
}

func (s *applicationSuite) TestResolved(c *gc.C) {
	s.server.Deploy(c, dbCharm(), 2)
	s.fails(c, exitFailure, ".*db/0: it is not in an error state", "resolve", "db/0")

	c.Assert(s.server.Model.UpdateUnit(context.Background(), "db/0", agentapi.UnitUpdate{Agent: &status.Info{Status: status.Error}}), jc.ErrorIsNil)
	retries := func() bool {
		unit, err := state.ReadModel(context.Background(), s.server.Model, func(v state.ModelView) (state.Unit, error) { return v.Unit("db/0") })
		c.Assert(err, jc.ErrorIsNil)
		return unit.ResolvedRetry
	}
	s.run(c, "resolved", "db/0")
	c.Check(retries(), jc.IsTrue)
	s.run(c, "resolved", "--all", "--no-retry")
	c.Check(retries(), jc.IsFalse)
}

func (s *applicationSuite) TestStatusWatchRunsUntilInterrupted(c *gc.C) {
	machine := statetest.AddMachine(c, s.server.Model)
	watch := s.start("status", "--watch", "10ms")
	watch.stdout.await(c, "instance-0")
	c.Assert(s.server.Model.SetInstanceStatus(context.Background(), machine, status.Info{Status: status.Running, Message: "new \x1b[2J"}), jc.ErrorIsNil)
	watch.stdout.await(c, `new \x1b[2J`)
	watch.interrupt()
	watch.exits(c, 0)
}

func (s *applicationSuite) log(c *gc.C, entity string, level loggo.Level, message string) {
	c.Assert(s.server.Logs.Append(statetest.ModelUUID, []logstore.Record{{
		Time: time.Date(2026, 1, 2, 15, 4, 5, 0, time.UTC), Entity: entity, Level: level, Module: "juju.test", Location: "a.go:1", Message: message,
	}}), jc.ErrorIsNil)
}

func (s *applicationSuite) TestDebugLog(c *gc.C) {
	var lines []string
	for i := range 12 {
		s.log(c, "machine-0", loggo.INFO, fmt.Sprint(i))
		lines = append(lines, fmt.Sprintf("machine-0: 15:04:05 INFO juju.test %d\n", i))
	}
	s.log(c, "unit-web-0", loggo.ERROR, "\x1b]0;title\a\n")
	lines = append(lines, `unit-web-0: 15:04:05 ERROR juju.test \x1b]0;title\x07`+"\n")

	for _, test := range []struct {
		args []string
		want []string
	}{
		{nil, lines[3:]},
		{[]string{"--limit", "0"}, lines},
		{[]string{"--limit", "2"}, lines[11:]},
		{[]string{"--limit", "2", "--replay"}, lines[:2]},
		{[]string{"-n", "1"}, lines[12:]},
		{[]string{"-n", "0"}, nil},
		{[]string{"--replay", "-i", "web"}, lines[12:]},
		{[]string{"--replay", "-x", "web/0"}, lines[:12]},
		{[]string{"--replay", "-x", "0"}, lines[12:]},
		{[]string{"--replay", "-i", "machine-0"}, lines[:12]},
		{[]string{"--replay", "-i", "unit-web-0"}, lines[12:]},
		{[]string{"-l", "warning"}, lines[12:]},
	} {
		want := strings.Join(test.want, "")
		c.Check(s.run(c, append([]string{"debug-log", "--utc"}, test.args...)...), gc.Equals, want, gc.Commentf("%q", test.args))
	}
	c.Check(s.run(c, "debug-log", "--replay", "--limit", "1", "--utc", "--date", "--ms", "--location"), gc.Equals,
		"machine-0: 2026-01-02 15:04:05.000 INFO juju.test a.go:1 0\n")

	tail := s.start("debug-log", "--tail", "--format", "json")
	tail.stdout.await(c, "unit-web-0")
	s.log(c, "machine-0", loggo.INFO, "later")
	tail.stdout.await(c, `"message":"later"`)
	tail.interrupt()
	tail.exits(c, 0)
}
