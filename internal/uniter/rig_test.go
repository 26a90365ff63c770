package uniter_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/juju/clock/testclock"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/apiserver/apiservertest"
	"github.com/grigri-dev/grigri/internal/atomicfile"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/worker"
)

var (
	ctx = context.Background()
	// jujuc is the real binary, which TestMain builds.
	jujuc string
	// setup is what the first unit of a charm without peers runs.
	setup = []string{"install", "leader-elected", "config-changed", "start"}
)

func Test(t *testing.T) { gc.TestingT(t) }

func TestMain(m *testing.M) { goleak.VerifyTestMain(withJujuc{m}) }

type withJujuc struct{ m *testing.M }

func (w withJujuc) Run() int {
	dir, err := os.MkdirTemp("", "jujuc")
	if err == nil {
		defer os.RemoveAll(dir)
		jujuc = filepath.Join(dir, "jujuc")
		build := exec.Command("go", "build", "-buildvcs=false", "-o", jujuc, "../../cmd/jujuc")
		build.Stderr = os.Stderr
		err = errors.Join(build.Run(), os.Chmod(dir, 0o755))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot build jujuc:", err)
		return 1
	}
	return w.m.Run()
}

func await(c *gc.C, what string, done func() bool) {
	poll, deadline := time.NewTicker(5*time.Millisecond), time.After(90*time.Second)
	defer poll.Stop()
	for !done() {
		select {
		case <-poll.C:
		case <-deadline:
			c.Fatalf("timed out waiting for %s", what)
		}
	}
}

func running(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

// rig is a real controller, with charms whose hooks do what a test writes in dir.
type rig struct {
	*apiservertest.Server
	dir string
	// clock is the agents'. It keeps pace with real time, and can be put forward.
	clock  *testclock.Clock
	pacer  worker.Worker
	agents []*unitAgent
	pipes  []*os.File
}

func (r *rig) SetUpTest(c *gc.C) {
	*r = rig{Server: apiservertest.Start(c), dir: c.MkDir(), clock: testclock.NewClock(time.Now())}
	r.pacer = worker.Go(func(ctx context.Context) error {
		const step = 2 * time.Millisecond
		ticker := time.NewTicker(step)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return nil
			case <-r.clock.Alarms():
			case <-ticker.C:
				r.clock.Advance(step)
			}
		}
	})
}

func (r *rig) TearDownTest(c *gc.C) {
	for _, a := range r.agents {
		a.stop(c)
		c.Logf("%s has not accounted for %q; its log:\n%s", a.name, a.unread(), a.log())
	}
	for _, pipe := range r.pipes {
		pipe.Close()
	}
	c.Check(worker.Stop(r.pacer), jc.ErrorIsNil)
	r.Close(c)
}

// charm returns a charm that keeps a journal of its hooks, and runs the scripts given to on.
func (r *rig) charm(name string, metadata ...string) charmtest.Files {
	return charmtest.New(name, metadata...).With("config.yaml", `
options:
  text: {type: string}
  word: {type: string, default: "no"}
  big: {type: int, default: 9007199254740993}
  ratio: {type: float, default: 0.5}
  enabled: {type: boolean, default: false}
`).With("dispatch", `#!/bin/sh
dir='`+r.dir+`' me=${JUJU_UNIT_NAME%/*}-${JUJU_UNIT_NAME#*/}
echo $JUJU_HOOK_NAME $JUJU_REMOTE_UNIT >>"$dir/$me.journal"
for script in "$dir/$me.$JUJU_HOOK_NAME.sh" "$dir/$JUJU_HOOK_NAME.sh"; do
	[ ! -e "$script" ] || . "$script"
done
`)
}

// on sets the script of a hook, such as "start" for all units or "web-0.start" for one.
func (r *rig) on(c *gc.C, hook, script string) {
	c.Assert(atomicfile.Write(filepath.Join(r.dir, hook+".sh"), []byte(script+"\n"), 0o600), jc.ErrorIsNil)
}

// hold makes a hook run a script and then wait, in a child process, until it is released.
func (r *rig) hold(c *gc.C, hook, script string) (release func()) {
	path := filepath.Join(r.dir, "hold")
	c.Assert(syscall.Mkfifo(path, 0o600), jc.ErrorIsNil)
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	c.Assert(err, jc.ErrorIsNil)
	r.pipes = append(r.pipes, pipe)
	r.on(c, hook, script+"\n"+`head -n1 "$dir/hold" & echo $! >"$dir/$me.blocked"; wait`)
	return func() {
		_, err := pipe.WriteString("go\n")
		c.Assert(err, jc.ErrorIsNil)
	}
}

// awaitBlocked returns the id of the child process in which a held hook waits.
func (a *unitAgent) awaitBlocked(c *gc.C) (pid int) {
	await(c, "the hook to block", func() bool {
		pid, _ = strconv.Atoi(strings.TrimSpace(a.rig.read(a.stem() + ".blocked")))
		return pid != 0
	})
	return pid
}

func (r *rig) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(r.dir, name))
	return string(content)
}

func (r *rig) exists(name string) bool {
	_, err := os.Stat(filepath.Join(r.dir, name))
	return err == nil
}

func (r *rig) configure(c *gc.C, application, text string) {
	change := state.ConfigChange{Settings: charm.Settings{"text": []byte(strconv.Quote(text))}}
	c.Assert(r.Model.UpdateApplicationConfig(ctx, application, change), jc.ErrorIsNil)
}
