package trial_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/juju/clock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/trial"
	"github.com/grigri-dev/grigri/names"
)

func Test(t *testing.T) { gc.TestingT(t) }

// suite has a machine that runs this version, with a shell script for the next.
type suite struct {
	conf    agent.Config
	machine trial.Machine
	next    version.Binary
	signals chan os.Signal
}

var _ = gc.Suite(&suite{})

func (s *suite) SetUpTest(c *gc.C) {
	const uuid = "c0a7c0a7-0000-4000-8000-000000000000"
	ca, err := pki.NewCA("test", time.Now())
	c.Assert(err, jc.ErrorIsNil)
	s.conf = agent.Config{
		Tag: names.NewMachineTag("0"), Paths: agent.PathsUnder(c.MkDir()), Nonce: "nonce", UpgradedToVersion: version.Current(),
		CACert: ca.PEM().Cert, Controller: names.NewControllerTag(uuid), Model: names.NewModelTag(uuid),
		APIAddresses: []string{"127.0.0.1:1"}, APIPassword: "first",
	}
	c.Assert(s.conf.Write(), jc.ErrorIsNil)
	s.machine, s.next, s.signals = trial.Of(s.conf), version.CurrentBinary(), make(chan os.Signal, 1)
	s.next.Number.Build++
	for _, v := range []version.Binary{version.CurrentBinary(), s.next} {
		c.Assert(os.MkdirAll(s.dir(v), 0o755), jc.ErrorIsNil)
	}
	c.Assert(os.Symlink(version.CurrentBinary().String(), s.link()), jc.ErrorIsNil)
}

func (s *suite) dir(v version.Binary) string { return agent.SharedToolsDir(s.machine.DataDir, v) }
func (s *suite) link() string                { return agent.ToolsDir(s.machine.DataDir, s.machine.Tag) }

func (s *suite) begin(c *gc.C, script string, timeout time.Duration) {
	c.Assert(os.WriteFile(filepath.Join(s.dir(s.next), "jujud"), []byte("#!/bin/sh\n"+script+"\n"), 0o755), jc.ErrorIsNil)
	c.Assert(s.machine.Begin("attempt", s.next, timeout), jc.ErrorIsNil)
}

func (s *suite) guard(c *gc.C, stderr io.Writer) (status int, wentBack bool) {
	c.Assert(s.machine.Due(), jc.IsTrue)
	return trial.Guard{Machine: s.machine, Args: []string{s.link()}, Signals: s.signals, Stderr: stderr, Clock: clock.WallClock}.Run()
}

func (s *suite) record(c *gc.C) trial.Record {
	record, err := s.machine.Record()
	c.Assert(err, jc.ErrorIsNil)
	return record
}

func (s *suite) TestEachKindOfFailureGoesBack(c *gc.C) {
	for _, test := range []struct {
		script, failure string
		timeout         time.Duration
	}{
		{"printf 'panic: ' >&2; printf 'oops\\n\\nmain.main()\\n' >&2; exit 2", `it crashed \(exit status 2\): panic: oops`, time.Hour},
		{"echo healthy >&3; exit 0", `it crashed \(exit status 0\)`, time.Hour},
		{"kill -KILL $$", `it crashed \(signal: killed\)`, time.Hour},
		{"echo failed too heavy >&3; exit 1", "too heavy", time.Hour},
		{"kill -STOP $$", "it went 20ms without becoming healthy", 20 * time.Millisecond},
	} {
		s.begin(c, test.script, test.timeout)
		_, wentBack := s.guard(c, io.Discard)
		c.Check(wentBack, jc.IsTrue)
		c.Check(s.record(c).Failure, gc.Matches, test.failure)
		c.Check(s.machine.Due(), jc.IsFalse)
	}
	c.Assert(s.machine.Forget(s.record(c)), jc.ErrorIsNil)
	c.Check(s.dir(s.next), jc.DoesNotExist)
	c.Check(s.link(), jc.IsDirectory)
}

func (s *suite) TestProgramThatCannotRun(c *gc.C) {
	c.Assert(s.machine.Begin("attempt", s.next, time.Hour), jc.ErrorIsNil)
	_, wentBack := s.guard(c, io.Discard)
	c.Check(wentBack, jc.IsTrue)
	c.Check(s.record(c).Failure, gc.Matches, "cannot start it: .*no such file or directory")

	again, err := s.machine.Retry()
	c.Check(err, jc.ErrorIsNil)
	c.Check(again && s.machine.Due(), jc.IsTrue)
}

func (s *suite) TestGoingBackRestoresFilesButNotAnOldPassword(c *gc.C) {
	changed, added := filepath.Join(c.MkDir(), "changed"), filepath.Join(c.MkDir(), "added")
	c.Assert(os.WriteFile(changed, []byte("before"), 0o600), jc.ErrorIsNil)
	s.begin(c, "exit 1", time.Hour)
	candidate := trial.NewCandidate(s.machine, io.Discard)
	for range 2 {
		c.Assert(candidate.Preserve(changed, added), jc.ErrorIsNil)
		c.Assert(os.WriteFile(changed, []byte("after"), 0o600), jc.ErrorIsNil)
		c.Assert(os.WriteFile(added, nil, 0o600), jc.ErrorIsNil)
	}
	s.conf.UpgradedToVersion, s.conf.APIPassword = s.next.Number, "second"
	c.Assert(s.conf.Write(), jc.ErrorIsNil)

	s.guard(c, io.Discard)
	content, _ := os.ReadFile(changed)
	c.Check(string(content), gc.Equals, "before")
	c.Check(added, jc.DoesNotExist)
	conf, err := agent.Read(agent.ConfigPath(s.machine.DataDir, s.machine.Tag))
	c.Assert(err, jc.ErrorIsNil)
	c.Check(conf.UpgradedToVersion, gc.Equals, version.Current())
	c.Check(conf.APIPassword, gc.Equals, "second")
}

func (s *suite) TestOrderlyEndsDoNotEndTheTrial(c *gc.C) {
	s.begin(c, "echo leaving >&3", time.Hour)
	for range 5 {
		status, wentBack := s.guard(c, io.Discard)
		c.Check(status, gc.Equals, 0)
		c.Check(wentBack, jc.IsFalse)
	}
	s.begin(c, "exec sleep 3600", time.Hour)
	s.signals <- syscall.SIGTERM
	_, wentBack := s.guard(c, io.Discard)
	c.Check(wentBack, jc.IsFalse)
	c.Check(s.machine.Due(), jc.IsTrue)
}

func (s *suite) TestKeptVersionEndsAsItLikes(c *gc.C) {
	s.begin(c, `ln -sfn `+s.next.String()+` "$1"; echo "$2" >&2; exit 9`, time.Hour)
	var stderr bytes.Buffer
	status, wentBack := s.guard(c, &stderr)
	c.Check(status, gc.Equals, 9)
	c.Check(wentBack, jc.IsFalse)
	c.Check(stderr.String(), gc.Equals, "--on-trial\n")

	ancient := s.next
	ancient.Number.Minor--
	c.Assert(os.Mkdir(s.dir(ancient), 0o755), jc.ErrorIsNil)
	c.Assert(s.machine.Forget(s.record(c)), jc.ErrorIsNil)
	c.Check(s.dir(ancient), jc.DoesNotExist)
	c.Check(s.dir(version.CurrentBinary()), jc.IsDirectory)
	c.Check(s.record(c), jc.DeepEquals, trial.Record{})
}

func (s *suite) TestVersionThatKeepsTakingItsGuardDown(c *gc.C) {
	s.begin(c, "echo leaving >&3", time.Hour)
	path := filepath.Join(s.conf.Dir(), "upgrade.json")
	data, _ := os.ReadFile(path)
	c.Assert(os.WriteFile(path, bytes.Replace(data, []byte("{"), []byte(`{"starts":3,`), 1), 0o600), jc.ErrorIsNil)
	_, wentBack := s.guard(c, io.Discard)
	c.Check(wentBack, jc.IsTrue)
	c.Check(s.record(c).Failure, gc.Matches, "it was cut off 3 times.*")
}
