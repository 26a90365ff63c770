package tests

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// diskSuite runs a controller and a machine in a mount namespace of its own,
// each with its data on a tmpfs. It fills one by shrinking it, which takes no memory.
type diskSuite struct {
	localSuite
	// holder keeps the namespace, and enter is nsenter's way into it.
	holder *exec.Cmd
	enter  []string
}

var _ = gc.Suite(&diskSuite{})

func (s *diskSuite) SetUpTest(c *gc.C) {
	s.Operator, s.holder = rig.Operator{Bin: c.MkDir(), Data: c.MkDir()}, nil
	create, join := []string{"--mount"}, []string{"--mount"}
	if os.Getuid() != 0 {
		create, join = append(create, "--map-root-user"), append(join, "--user", "--preserve-credentials")
	}
	holder := exec.Command("unshare", append(create, "sh", "-c", "echo; exec cat")...)
	_, err := holder.StdinPipe()
	c.Assert(err, jc.ErrorIsNil)
	output, err := holder.StdoutPipe()
	c.Assert(err, jc.ErrorIsNil)
	if err = holder.Start(); err == nil {
		s.holder = holder
		_, err = bufio.NewReader(output).ReadString('\n')
	}
	if err != nil {
		c.Skip(fmt.Sprintf("cannot make a mount namespace with unshare: %v", err))
	}
	s.enter = append(join, "--target", strconv.Itoa(holder.Process.Pid))
	if result := s.try(`mount -t tmpfs -o size=1m tmpfs "$1"`, c.MkDir()); result.Code != 0 {
		c.Skip("cannot mount a tmpfs in a mount namespace: " + result.String())
	}
	wrapper := fmt.Sprintf("#!/bin/sh\nexec nsenter %s %q \"$@\"\n", strings.Join(s.enter, " "), filepath.Join(bin, "grigri"))
	// A file that this process had open for writing could be busy in a child that another suite forks.
	s.sh(c, `printf %s "$2" >"$1" && chmod +x "$1"`, filepath.Join(s.Bin, "grigri"), wrapper)
}

func (s *diskSuite) TearDownTest(c *gc.C) {
	s.localSuite.TearDownTest(c)
	if s.holder != nil {
		_ = s.holder.Process.Kill()
		_ = s.holder.Wait()
	}
}

func (s *diskSuite) try(script string, args ...string) rig.Result {
	return rig.Try(nil, "nsenter", append(append(s.enter[:len(s.enter):len(s.enter)], "sh", "-c", script, "sh"), args...)...)
}

// sh runs a script in the namespace.
func (s *diskSuite) sh(c *gc.C, script string, args ...string) string {
	result := s.try(script, args...)
	c.Assert(result.Code, gc.Equals, 0, gc.Commentf("%s: %s", script, result))
	return strings.TrimSpace(result.Stdout)
}

const (
	// fillDisk leaves the tmpfs at $1 with no free block. Its use may grow between the two commands.
	fillDisk  = `until mount -o remount,size=$(df -k --output=used "$1" | tail -1 | tr -d ' ')k tmpfs "$1"; do :; done`
	clearDisk = `mount -o remount,size=2g tmpfs "$1"`
)

// moveToTmpfs restarts a machine's agent with its data directory on a tmpfs, and returns that directory.
func (s *diskSuite) moveToTmpfs(c *gc.C, address string) (dir string) {
	pid := s.agentPID(c, address)
	supervisor, err := strconv.Atoi(s.sh(c, `sed -n 's/^PPid:\s*//p' /proc/$1/status`, strconv.Itoa(pid)))
	c.Assert(err, jc.ErrorIsNil)
	dir = s.sh(c, `tr '\0' '\n' </proc/$1/cmdline | sed -n '/^--data-dir$/{n;p}'`, strconv.Itoa(pid))
	c.Assert(strings.HasPrefix(dir, s.Data+"/"), jc.IsTrue)
	c.Assert(syscall.Kill(supervisor, syscall.SIGSTOP), jc.ErrorIsNil)
	s.sh(c, `while grep -h ^State: /proc/$1/task/*/status | grep -qv stopped; do :; done`, strconv.Itoa(supervisor))
	c.Assert(syscall.Kill(pid, syscall.SIGKILL), jc.ErrorIsNil)
	s.sh(c, `while grep -hs ^State: /proc/$1/task/*/status | grep -qv zombie; do :; done`, strconv.Itoa(pid))
	s.sh(c, `cd "$1" && mount -t tmpfs -o size=2g tmpfs "$1" && cp -a . "$1"`, dir)
	c.Assert(syscall.Kill(supervisor, syscall.SIGCONT), jc.ErrorIsNil)
	return dir
}

func (s *diskSuite) awaitOutput(c *gc.C, want string, args ...string) {
	var last rig.Result
	if !rig.Poll(rig.Patience/2000, func() bool {
		last = s.Try(args...)
		return strings.Contains(last.Stdout+last.Stderr, want)
	}) {
		c.Fatalf("gave up waiting for %q from %q: %s", want, args, last)
	}
}

func (s *diskSuite) TestController(c *gc.C) {
	s.bootstrap(c, "disk")
	s.Run(c, "switch", "controller")
	address := s.AwaitStatus(c, "an address", func(s rig.Status) bool { return s.Machines["0"].Address != "" }).Machines["0"].Address
	dir := s.moveToTmpfs(c, address)
	reserved := func() bool { return s.try(`test -s "$1/db/reserve"`, dir).Code == 0 }
	s.Await(c, "the controller", func() bool { return s.Try("status").Code == 0 && reserved() })

	// The freed reserve lets small changes through, but no upload.
	s.sh(c, fillDisk, dir)
	s.Await(c, "the reserve to be freed", func() bool { return !reserved() })
	s.Run(c, "model-config", "-m", "default", "update-status-hook-interval=7m")
	s.awaitOutput(c, "is full (", "deploy", "-m", "default", rig.Checkout("tests/testdata/probe"))
	s.awaitOutput(c, " on the disk of "+dir, "doctor")

	// With that room gone too, nothing is written, but the controller still answers.
	s.sh(c, `mount -o remount,size=$(($(df -k --output=used "$1" | tail -1) + 8192))k tmpfs "$1"`, dir)
	refused := s.Try("model-config", "-m", "default", "update-status-hook-interval=8m")
	c.Check(refused.Stderr, gc.Matches, `(?s).*cannot write to the store on controller machine-0: the disk of .* is full .*`)
	s.Run(c, "status")

	s.sh(c, clearDisk, dir)
	s.Await(c, "the reserve to be retaken", reserved)

	// An agent that starts on a full disk makes room for itself.
	pid := s.agentPID(c, address)
	c.Assert(syscall.Kill(pid, syscall.SIGSTOP), jc.ErrorIsNil)
	s.sh(c, fillDisk, dir)
	s.crash(c, pid)
	s.awaitOutput(c, "7m", "model-config", "-m", "default", "update-status-hook-interval")
	s.sh(c, `grep -rq --include=machine-0.log "starting on a full disk" "$1"`, s.Data)
	s.awaitOutput(c, "disk full: ", "status")
	s.awaitOutput(c, "has a full disk", "why")

	s.sh(c, clearDisk, dir)
	s.Run(c, "model-config", "-m", "default", "update-status-hook-interval=9m")
	s.AwaitStatus(c, "the report to clear", func(s rig.Status) bool { return s.Machines["0"].Agent.Message == "" })
}

func (s *diskSuite) TestMachine(c *gc.C) {
	s.bootstrap(c, "disk")
	s.Run(c, "model-config", "automatically-retry-hooks=false")
	probe := c.MkDir()
	s.Run(c, "deploy", rig.Checkout("tests/testdata/probe"), "--config", "dir="+probe)
	attempts := func(hook string) int {
		journal, _ := os.ReadFile(filepath.Join(probe, "probe-0"))
		return strings.Count(string(journal), hook+"\n")
	}
	s.Await(c, "start", func() bool { return attempts("start") > 0 })
	dir := s.moveToTmpfs(c, s.AwaitActive(c, "probe/0").Machines["0"].Address)
	awaitRound := func(message string) {
		s.AwaitStatus(c, message, func(s rig.Status) bool {
			unit := s.Unit("probe/0")
			return unit.Agent.Current == "idle" && strings.TrimSpace(unit.Workload.Message) == message
		})
	}
	// fillDuring fills the disk while a round's hook runs, and clears it once the unit waits.
	fillDuring := func(round string) {
		hold := filepath.Join(probe, "hold")
		s.sh(c, `mkfifo "$1"`, hold)
		s.Run(c, "config", "probe", "round="+round)
		s.Await(c, "round "+round, func() bool { return attempts("round-"+round) > 0 })
		// With its last block full, the next save needs space.
		s.sh(c, `printf "%$((4096 - $(stat -c %s "$1") % 4096))s" "" >>"$1"`, filepath.Join(dir, "agents/unit-probe-0/state/progress.json"))
		s.sh(c, fillDisk, dir)
		s.sh(c, `exec 3>"$1" && rm -f "$1" "$2" && echo >&3`, hold, filepath.Join(probe, "fail"))
		s.AwaitStatus(c, "the unit to wait", func(s rig.Status) bool {
			return s.Unit("probe/0").Agent.Message == "waiting for machine 0 to have space: its disk is full"
		})
		s.sh(c, clearDisk, dir)
	}
	s.Run(c, "config", "probe", "round=1")
	awaitRound("round 1 after")

	// A hook that commits, but whose end cannot be saved, does not run again.
	fillDuring("2")
	awaitRound("round 2 after 1,")
	c.Check(attempts("round-2"), gc.Equals, 1)

	// One that fails on a full disk does, and the unit needs no resolving.
	s.sh(c, `touch "$1/fail"`, probe)
	fillDuring("3")
	awaitRound("round 3 after 1,2,")
	c.Check(attempts("round-3"), gc.Equals, 2)
}
