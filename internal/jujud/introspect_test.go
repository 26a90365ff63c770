package jujud_test

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/juju/clock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/introspect"
	"github.com/grigri-dev/grigri/internal/jujud"
	"github.com/grigri-dev/grigri/internal/machinelock"
)

func (s *suite) introspect(args ...string) string {
	var output bytes.Buffer
	jujud.Main(append([]string{"introspect", "--data-dir", s.conf.Paths.DataDir}, args...), &output, &output)
	return output.String()
}

func (s *suite) TestIntrospectWithNoControllerAndALongPath(c *gc.C) {
	s.conf.Paths = agent.PathsUnder(filepath.Join(c.MkDir(), strings.Repeat("deep", 40)))
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	c.Assert(err, jc.ErrorIsNil)
	defer silent.Close()
	s.conf.APIAddresses = []string{silent.Addr().String()}
	c.Check(s.introspect(), jc.HasPrefix, "ERROR cannot find a machine's agent in ")
	c.Assert(s.conf.Write(), jc.ErrorIsNil)
	c.Check(s.introspect(), jc.Contains, "it is not running")

	p := s.start(c)
	agenttest.Await(c, "a report", func() bool {
		return strings.Contains(s.introspect("engine", "--format", "json"), `"root-cause":"api-caller"`)
	})
	c.Check(s.introspect(), gc.Matches, `(?s)machine-\d+: .*api-caller +starting.*`)
	c.Check(s.introspect("engine", "db/0"), jc.Contains, `cannot find an engine for "db/0"`)

	var stats introspect.Stats
	c.Assert(json.Unmarshal([]byte(s.introspect("stats", "--format", "json")), &stats), jc.ErrorIsNil)
	c.Check(stats.PID, gc.Equals, p.cmd.Process.Pid)
	c.Check(stats.Goroutines > 5 && stats.Descriptors > 3 && stats.HeapBytes > 0, jc.IsTrue, gc.Commentf("%+v", stats))
	c.Check(s.introspect("goroutines"), jc.Contains, ".runMachine")
	const gzipped = "\x1f\x8b"
	c.Check(s.introspect("heap"), jc.HasPrefix, gzipped)
	c.Check(s.introspect("cpu", "--duration", "1ms"), jc.HasPrefix, gzipped)

	socketDir, err := os.Stat(filepath.Join(s.conf.Dir(), "introspect"))
	c.Assert(err, jc.ErrorIsNil)
	c.Check(socketDir.Mode().Perm(), gc.Equals, os.FileMode(0o700))

	p.signal(c, syscall.SIGKILL)
	c.Check(s.introspect(), jc.Contains, "it is not running")
	s.start(c)
	agenttest.Await(c, "the next agent", func() bool { return strings.Contains(s.introspect("stats"), "goroutines: ") })
}

func (s *suite) TestIntrospectShowsTheLockWithNoAgent(c *gc.C) {
	c.Check(s.introspect("lock"), gc.Equals, "The machine lock is free.\n")
	lock := machinelock.New(s.conf.Paths.DataDir, clock.WallClock)
	held, err := lock.Acquire(s.ctx, func(machinelock.Holder) error { return nil })
	c.Assert(err, jc.ErrorIsNil)
	defer held.Release()
	c.Assert(held.Announce("db/0", "running \x1b[2J"), jc.ErrorIsNil)
	_, err = lock.For("web/0", "a hook").Acquire(s.ctx, func(machinelock.Holder) error {
		c.Check(s.introspect("lock"), gc.Matches, `Who .*\ndb/0 +holding +\w+  running \\x1b\[2J\nweb/0 +waiting +\w+  a hook\n`)
		return context.Canceled
	})
	c.Check(err, gc.Equals, context.Canceled)
}

func (s *suite) TestIntrospectUsage(c *gc.C) {
	for args, message := range map[string]string{
		"mood":               "want one of cpu, engine, goroutines, heap, lock, stats",
		"lock --format svg":  "want one of tabular, json, yaml",
		"heap --format json": `save it with "-o heap.pprof"`,
		"cpu --duration 0s":  "a time such as 30s",
		"stats now":          "unrecognized args",
		"--agent 0":          "a tag such as machine-0",
	} {
		c.Check(s.introspect(strings.Fields(args)...), jc.Contains, message)
	}
}
