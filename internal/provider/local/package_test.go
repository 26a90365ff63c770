//go:build linux

package local

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/cloudconfig/instancecfg"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/names"
)

// TestMain lets the test binary be jujud, with the real supervisor and a small agent.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != "jujud" {
		// The race detector otherwise holds each exiting process for a second.
		_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
		goleak.VerifyTestMain(m)
		return
	}
	var err error
	switch os.Args[1] {
	case "supervise":
		err = Supervise(os.Args[2:])
	case "machine":
		err = runAgent(os.Args[3], os.Args[5])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "ERROR", err)
		os.Exit(1)
	}
}

func Test(t *testing.T) { gc.TestingT(t) }

// runAgent notes its pid in the file "agents", and runs the file "hook" on each SIGUSR1.
func runAgent(dataDir, id string) error {
	conf, err := agent.Read(agent.ConfigPath(dataDir, names.NewMachineTag(id)))
	if err != nil {
		return err
	}
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGUSR1)
	shell := func(script string) error {
		cmd := exec.Command("sh", "-c", script)
		cmd.Dir, cmd.Stderr = conf.Values[agent.RootDir], os.Stderr
		return cmd.Run()
	}
	err = shell("echo $PPID >> agents")
	for err == nil && <-signals == syscall.SIGUSR1 {
		err = shell(". ./hook")
	}
	return err
}

// rig is a controller's directory with one model.
type rig struct {
	spec  provider.Spec
	env   environ
	tools string
}

type suite struct {
	rig
	clientDir string
	rigs      []rig
}

var _ = gc.Suite(&suite{})

func (s *suite) SetUpTest(c *gc.C) {
	s.clientDir = filepath.Join(c.MkDir(), "it's a $path with spaces "+strings.Repeat("x", 200))
	s.rigs = nil
	s.rig = s.newRig(c)
	c.Assert(os.MkdirAll(s.spec.Cloud.Endpoint, 0o700), jc.ErrorIsNil)
}

func (s *suite) TearDownTest(c *gc.C) {
	for _, r := range s.rigs {
		c.Check(r.destroy(), jc.ErrorIsNil)
	}
	c.Check(filepath.Join(s.clientDir, "local"), jc.DoesNotExist)
}

func (s *suite) newRig(c *gc.C) rig {
	r := rig{tools: c.MkDir(), spec: provider.Spec{ControllerUUID: uuid.NewString(), ModelUUID: uuid.NewString()}}
	self, err := os.Executable()
	c.Assert(err, jc.ErrorIsNil)
	for _, name := range []string{"jujud", "jujuc"} {
		c.Assert(os.Symlink(self, filepath.Join(r.tools, name)), jc.ErrorIsNil)
	}
	prepared, err := Provider{}.Prepare(context.Background(), provider.PrepareParams{
		CloudName: Type, ControllerName: "test", ControllerUUID: r.spec.ControllerUUID, ClientDir: s.clientDir,
	})
	c.Assert(err, jc.ErrorIsNil)
	r.spec.Cloud = prepared.Cloud
	r.env, err = openEnviron(r.spec)
	c.Assert(err, jc.ErrorIsNil)
	s.rigs = append(s.rigs, r)
	return r
}

func (r rig) destroy() error {
	return Provider{}.DestroyController(context.Background(), r.spec.Cloud, r.spec.ControllerUUID)
}

func (r rig) params(id string) provider.StartParams {
	return provider.StartParams{MachineID: id, ToolsDir: r.tools, InstanceConfig: &instancecfg.InstanceConfig{
		MachineId:     id,
		MachineNonce:  "nonce",
		ControllerTag: names.NewControllerTag(r.spec.ControllerUUID),
		DataDir:       "/var/lib/juju",
		LogDir:        "/var/log/juju",
		APIInfo: &api.Info{
			Addrs: []string{"127.0.0.1:1"}, CACert: "certificate", ModelTag: names.NewModelTag(r.spec.ModelUUID), Password: "password",
		},
	}}
}

// start starts a machine and waits for its agent.
func (r rig) start(c *gc.C, id string) (machine, cloud.Instance) {
	instance, err := r.env.StartInstance(context.Background(), r.params(id))
	c.Assert(err, jc.ErrorIsNil)
	m := machineIn(r.env.dir, id)
	noted(c, m, "agents", 1)
	return m, instance
}

func eventually(c *gc.C, what string, done func() bool) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	for !done() {
		c.Assert(pause(ctx), jc.ErrorIsNil, gc.Commentf("waiting for %s", what))
	}
}

// noted waits for the nth pid in a file of the machine's root, and returns that live process.
func noted(c *gc.C, m machine, file string, n int) process {
	var pids []string
	eventually(c, fmt.Sprintf("line %d of %s", n, file), func() bool {
		data, _ := os.ReadFile(filepath.Join(m.root, file))
		pids = strings.Fields(string(data))
		return len(pids) >= n
	})
	pid, err := strconv.Atoi(pids[n-1])
	c.Assert(err, jc.ErrorIsNil)
	p, _, running := inspect(pid)
	c.Assert(running, jc.IsTrue)
	return p
}

// hook has an agent run a script.
func hook(c *gc.C, m machine, agent process, script string) {
	c.Assert(os.WriteFile(filepath.Join(m.root, "hook"), []byte(script), 0o644), jc.ErrorIsNil)
	c.Assert(agent.signal(syscall.SIGUSR1), jc.ErrorIsNil)
}

// daemon has the machine's first agent start a workload that keeps nothing of
// its origin: not its parent, session, environment or directory.
func daemon(c *gc.C, m machine) process {
	hook(c, m, noted(c, m, "agents", 1), `(setsid env -i /bin/sh -c 'exec 3>workload; cd /; echo $$ >&3; exec sleep 600 3>&-' </dev/null >/dev/null 2>&1 &)`)
	return noted(c, m, "workload", 1)
}

func supervisorOf(c *gc.C, m machine) process {
	p, ok := m.supervisor()
	c.Assert(ok, jc.IsTrue)
	return p
}

func kill(c *gc.C, p process, sig syscall.Signal) {
	c.Assert(p.signal(sig), jc.ErrorIsNil)
	eventually(c, "a process to end", func() bool { return !p.alive() })
}

func checkAlive(c *gc.C, want bool, processes ...process) {
	for i, p := range processes {
		c.Check(p.alive(), gc.Equals, want, gc.Commentf("argument %d, %s", i, p))
	}
}

func read(c *gc.C, path ...string) string {
	data, err := os.ReadFile(filepath.Join(path...))
	c.Assert(err, jc.ErrorIsNil)
	return string(data)
}
