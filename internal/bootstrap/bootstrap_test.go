//go:build linux

package bootstrap_test

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/bootstrap"
	"github.com/grigri-dev/grigri/internal/bootstrapparams"
	"github.com/grigri-dev/grigri/internal/jujud"
	"github.com/grigri-dev/grigri/internal/provider/local"
	"github.com/grigri-dev/grigri/names"
)

// TestMain lets the test binary be the real jujud.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "jujud" {
		os.Exit(jujud.Main(os.Args[1:], os.Stdout, os.Stderr))
	}
	// The race detector otherwise holds each exiting process for a second.
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
	goleak.VerifyTestMain(m)
}

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct {
	// home is empty until a controller is made.
	home string
	args bootstrap.Args
}

var _ = gc.Suite(&suite{})

func (s *suite) SetUpTest(c *gc.C) {
	s.home = c.MkDir()
	s.args = bootstrap.Args{
		CloudName:      "local",
		ControllerName: "test",
		DataDir:        filepath.Join(s.home, "my files", strings.Repeat("x", 200), "juju"),
		BinDir:         c.MkDir(),
	}
	self, err := os.Executable()
	c.Assert(err, jc.ErrorIsNil)
	for _, name := range []string{"jujud", "jujuc"} {
		c.Assert(os.Symlink(self, filepath.Join(s.args.BinDir, name)), jc.ErrorIsNil)
	}
}

// checkNoProcesses looks for any whose arguments name the test's files.
func (s *suite) checkNoProcesses(c *gc.C) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if args, _ := os.ReadFile(path); bytes.Contains(args, []byte(s.home+"/")) {
			c.Errorf("still running: %q", args)
		}
	}
}

func (s *suite) checkFails(c *gc.C, ctx context.Context, args bootstrap.Args, want string) {
	result, err := bootstrap.Run(ctx, args)
	if !c.Check(err, gc.ErrorMatches, `(?s)cannot bootstrap "[^"]*": `+want) && err == nil {
		c.Check(destroy(result), jc.ErrorIsNil)
	}
	left, err := os.ReadDir(s.home)
	c.Check(err, jc.ErrorIsNil)
	c.Check(left, gc.HasLen, 0)
	s.checkNoProcesses(c)
}

func destroy(r bootstrap.Result) error {
	return bootstrap.Destroy(context.Background(), r.Cloud, r.ControllerUUID)
}

func login(r bootstrap.Result, password string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	return bootstrap.WaitForAPI(ctx, api.Info{
		Addrs: r.APIAddresses, CACert: r.CACert, ModelTag: names.NewModelTag(r.HostedModelUUID),
		Tag: names.NewUserTag("admin"), Password: password,
	})
}

func (s *suite) TestTwoControllersShareAPort(c *gc.C) {
	var results []bootstrap.Result
	for _, name := range []string{"first", "second"} {
		s.args.ControllerName = name
		result, err := bootstrap.Run(context.Background(), s.args)
		c.Assert(err, jc.ErrorIsNil)
		defer func() { c.Check(destroy(result), jc.ErrorIsNil) }()
		c.Check(result.APIAddresses[0], gc.Matches, `127\.\d+\.\d+\.\d+:17070`)
		c.Check(result.Notice, jc.Contains, "unconfined")
		results = append(results, result)
	}
	first, second := results[0], results[1]
	c.Check(login(first, first.AdminPassword), jc.ErrorIsNil)
	c.Check(errors.Is(login(first, second.AdminPassword), errors.Unauthorized), jc.IsTrue)
	secrets, _ := filepath.Glob(filepath.Join(s.args.DataDir, "local/*/*/machine-0/var/lib/juju", bootstrapparams.File))
	c.Check(secrets, gc.HasLen, 0)

	c.Assert(destroy(first), jc.ErrorIsNil)
	c.Check(login(second, second.AdminPassword), jc.ErrorIsNil)

	c.Assert(local.Stop(context.Background(), second.Cloud), jc.ErrorIsNil)
	s.checkNoProcesses(c)
	c.Assert(local.Start(context.Background(), second.Cloud), jc.ErrorIsNil)
	c.Check(login(second, second.AdminPassword), jc.ErrorIsNil)

	c.Assert(destroy(second), jc.ErrorIsNil)
	s.checkNoProcesses(c)
	c.Check(filepath.Join(s.args.DataDir, "local"), jc.DoesNotExist)
}

// scriptedAgent returns a BinDir whose jujud gives a version, and otherwise runs script.
func scriptedAgent(c *gc.C, version, script string) string {
	dir := c.MkDir()
	script = fmt.Sprintf("#!/bin/sh\n[ $1 = version ] && exec echo %s\n%s\n", version, script)
	for _, name := range []string{"jujud", "jujuc"} {
		c.Assert(os.WriteFile(filepath.Join(dir, name), []byte(script), 0o755), jc.ErrorIsNil)
	}
	return dir
}

func (s *suite) TestBadArguments(c *gc.C) {
	type args = bootstrap.Args
	type values = map[string]string
	for want, change := range map[string]func(*args){
		`there is no cloud called "aws".*`:                            func(a *args) { a.CloudName = "aws" },
		`a controller's name is .*`:                                   func(a *args) { a.ControllerName = "../x" },
		`.* has a colon or a newline.*`:                               func(a *args) { a.DataDir += ":x" },
		`"jammy" is not a base.*`:                                     func(a *args) { a.Base = "jammy" },
		`cannot use the base ubuntu@4.10: .*`:                         func(a *args) { a.Base = "ubuntu@4.10" },
		`cannot meet the constraint arch=.*`:                          func(a *args) { a.ModelConstraints.Arch = new("s390x") },
		`cannot set "api-port": .*`:                                   func(a *args) { a.Config = values{"api-port": "70000"} },
		`.* are both 37017, and must differ`:                          func(a *args) { a.Config = values{"api-port": "37017"} },
		`api-port is not a model's setting.*`:                         func(a *args) { a.ModelDefaults = values{"api-port": "1234"} },
		`cannot set "allow-unconfined": .*`:                           func(a *args) { a.Config = values{"allow-unconfined": "maybe"} },
		`cannot set "logging-config": .*`:                             func(a *args) { a.ModelDefaults = values{"logging-config": "x=y"} },
		`there is no program "jujud" in .*`:                           func(a *args) { a.BinDir = c.MkDir() },
		`.* is version "2.9.0", and this client.*`:                    func(a *args) { a.BinDir = scriptedAgent(c, "2.9.0-ubuntu-amd64", "") },
		`cannot create the controller's directory: .*not a directory`: func(a *args) { a.DataDir = filepath.Join(a.BinDir, "jujuc") },
	} {
		changed := s.args
		change(&changed)
		s.checkFails(c, context.Background(), changed, want)
	}
}

func (s *suite) TestTakenPort(c *gc.C) {
	// Only a listener on every address can be in the way of one that is not yet chosen.
	listener, err := net.Listen("tcp4", ":0")
	c.Assert(err, jc.ErrorIsNil)
	defer listener.Close()
	port := fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
	for _, key := range []string{"api-port", "state-port"} {
		s.args.Config = map[string]string{key: port}
		s.checkFails(c, context.Background(), s.args, "port "+port+" is already in use on 127.*--config "+key+"=PORT.")
	}
}

func (s *suite) TestStoreCannotBeMade(c *gc.C) {
	s.args.BinDir = scriptedAgent(c, version.CurrentBinary().String(), `printf 'noise\nERROR the disk is full\n' >&2; exit 1`)
	s.checkFails(c, context.Background(), s.args, "cannot initialise the controller's store: the disk is full")
}

func (s *suite) TestTimeout(c *gc.C) {
	s.args.BinDir = scriptedAgent(c, version.CurrentBinary().String(), "exit 0")
	s.args.Config = map[string]string{"bootstrap-timeout": "1"}
	s.checkFails(c, context.Background(), s.args, ".*it took longer than the bootstrap-timeout of 1s.*")
}

func (s *suite) TestInterruptAtEachStep(c *gc.C) {
	for _, step := range []string{"Creating", "Initialising", "Starting", "Waiting"} {
		ctx, cancel := context.WithCancel(context.Background())
		s.args.Progress = func(message string) {
			if strings.HasPrefix(message, step) {
				cancel()
			}
		}
		s.checkFails(c, ctx, s.args, ".*context canceled.*")
		cancel()
	}
}

func (s *suite) TestControllerThatCannotBeRecordedIsDestroyed(c *gc.C) {
	s.args.Record = func(r bootstrap.Result) error {
		c.Check(login(r, r.AdminPassword), jc.ErrorIsNil)
		return errors.New("cannot save it")
	}
	s.checkFails(c, context.Background(), s.args, "cannot save it")
}
