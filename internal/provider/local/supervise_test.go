//go:build linux

package local

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
)

func bootID(c *gc.C, m machine) string { return read(c, m.paths().DataDir, "boot-id") }

func (s *suite) TestKilledAgentReturnsAndItsWorkloadSurvives(c *gc.C) {
	m, _ := s.start(c, "0")
	workload, boot := daemon(c, m), bootID(c, m)
	for n := 1; n <= 2; n++ {
		kill(c, noted(c, m, "agents", n), syscall.SIGKILL)
	}
	checkAlive(c, true, noted(c, m, "agents", 3), workload)
	c.Check(bootID(c, m), gc.Equals, boot)
	c.Check(read(c, m.outputPath()), jc.Contains, "the agent ended on signal 9")

	c.Log("The supervisor has adopted the workload, and leaves no zombie of it.")
	_, parent, _ := inspect(workload.pid)
	c.Check(parent, gc.Equals, supervisorOf(c, m).pid)
	kill(c, workload, syscall.SIGKILL)
	eventually(c, "the workload to be reaped", func() bool {
		p, _, _ := inspect(workload.pid)
		return p != workload
	})
}

func (s *suite) TestAgentThatExitsCleanlyWaitsForStart(c *gc.C) {
	m, _ := s.start(c, "0")
	workload := daemon(c, m)
	kill(c, noted(c, m, "agents", 1), syscall.SIGTERM)
	eventually(c, "the supervisor's verdict", func() bool { return strings.Contains(read(c, m.outputPath()), "stopped cleanly") })
	c.Check(read(c, m.outputPath()), gc.Not(jc.Contains), "next start")

	c.Assert(Start(context.Background(), s.spec.Cloud), jc.ErrorIsNil)
	checkAlive(c, true, noted(c, m, "agents", 2), workload)
}

func (s *suite) TestStopAndStart(c *gc.C) {
	m, _ := s.start(c, "0")
	before, boot := []process{supervisorOf(c, m), noted(c, m, "agents", 1), daemon(c, m)}, bootID(c, m)
	c.Assert(Start(context.Background(), s.spec.Cloud), jc.ErrorIsNil)
	checkAlive(c, true, before...)

	c.Log("Frozen processes stop too.")
	for _, p := range before {
		c.Assert(syscall.Kill(p.pid, syscall.SIGSTOP), jc.ErrorIsNil)
	}
	for range 2 {
		c.Assert(Stop(context.Background(), s.spec.Cloud), jc.ErrorIsNil)
		checkAlive(c, false, before...)
	}

	c.Log("Starts that race make one supervisor.")
	errs := make(chan error)
	for range 3 {
		go func() { errs <- Start(context.Background(), s.spec.Cloud) }()
	}
	for range 3 {
		c.Check(<-errs, jc.ErrorIsNil)
	}
	agent := noted(c, m, "agents", 2)
	c.Check(bootID(c, m), gc.Not(gc.Equals), boot)
	eventually(c, "only a supervisor and an agent", func() bool {
		running, err := members(m.mark(), nil)
		return err == nil && len(running) == 2 && agent.alive()
	})
}

func (s *suite) TestStopAfterTheSupervisorWasKilled(c *gc.C) {
	m, instance := s.start(c, "0")
	other, _ := s.start(c, "1")
	own, others := []process{noted(c, m, "agents", 1), daemon(c, m)}, []process{supervisorOf(c, other), daemon(c, other)}
	kill(c, supervisorOf(c, m), syscall.SIGKILL)

	c.Log("A stranger works in the machine's directory, and has the supervisor's recorded identity.")
	cmd := exec.Command("sleep", "600")
	cmd.Dir = m.root
	c.Assert(cmd.Start(), jc.ErrorIsNil)
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	stranger, _, _ := inspect(cmd.Process.Pid)
	c.Assert(os.WriteFile(filepath.Join(m.root, lockFile), fmt.Appendln(nil, stranger.pid, stranger.started), 0o600), jc.ErrorIsNil)

	c.Assert(s.env.StopInstance(context.Background(), instance.ID), jc.ErrorIsNil)
	checkAlive(c, false, own...)
	checkAlive(c, true, append(others, stranger)...)

	c.Log("A pid with another start time is another process.")
	c.Check(process{pid: stranger.pid, started: stranger.started - 1}.signal(syscall.SIGKILL), jc.ErrorIsNil)
	c.Assert(stranger.signal(syscall.SIGTERM), jc.ErrorIsNil)
	c.Check(cmd.Wait(), gc.ErrorMatches, "signal: terminated")
}

func (s *suite) TestStartAfterTheSupervisorWasKilledReboots(c *gc.C) {
	m, _ := s.start(c, "0")
	before, boot := []process{noted(c, m, "agents", 1), daemon(c, m)}, bootID(c, m)
	kill(c, supervisorOf(c, m), syscall.SIGKILL)
	c.Assert(Start(context.Background(), s.spec.Cloud), jc.ErrorIsNil)
	checkAlive(c, false, before...)
	noted(c, m, "agents", 2)
	c.Check(bootID(c, m), gc.Not(gc.Equals), boot)
}

func (s *suite) TestWorkloadThatDropsTheMarkAndIgnoresSIGTERM(c *gc.C) {
	m, _ := s.start(c, "0")
	hook(c, m, noted(c, m, "agents", 1), `(setsid bash -c 'ulimit -S -x unlimited; trap "" TERM; echo $$ >workload; exec sleep 600' &)`)
	workload := noted(c, m, "workload", 1)
	c.Assert(markOf(workload.pid), gc.Equals, mark(0))
	c.Assert(Stop(context.Background(), s.spec.Cloud), jc.ErrorIsNil)
	checkAlive(c, false, workload)
}

// A controller's agent starts the other machines, so they descend from its supervisor.
func (s *suite) TestMachineOutlivesTheOneThatStartedIt(c *gc.C) {
	child, _ := s.start(c, "1")
	c.Assert(child.stop(context.Background()), jc.ErrorIsNil)
	parent, _ := s.start(c, "0")
	hook(c, parent, noted(c, parent, "agents", 1),
		`var/lib/juju/tools/machine-0/jujud supervise --root "${PWD%0}1" && echo $PPID > done`)
	noted(c, parent, "done", 1)
	running := []process{noted(c, child, "agents", 2), supervisorOf(c, child)}
	c.Assert(parent.stop(context.Background()), jc.ErrorIsNil)
	checkAlive(c, true, running...)
}

func (s *suite) TestSupervisorLooksAfterItsFiles(c *gc.C) {
	m, _ := s.start(c, "0")
	running := []process{supervisorOf(c, m), noted(c, m, "agents", 1), daemon(c, m)}
	hook(c, m, running[1], `head -c 1100000 /dev/zero >&2`)
	eventually(c, "the output to be cut", func() bool {
		_, err := os.Stat(m.outputPath() + ".1")
		return err == nil && len(read(c, m.outputPath())) < maxOutputSize
	})

	c.Log("Deleting JUJU_DATA ends the machine.")
	c.Assert(os.RemoveAll(s.clientDir), jc.ErrorIsNil)
	for _, p := range running {
		eventually(c, "the machine to end", func() bool { return !p.alive() })
	}
	c.Check(Start(context.Background(), s.spec.Cloud), gc.ErrorMatches, `(?s)the controller's directory .* is gone.*`)
}

func (s *suite) TestMachineKeepsNothingOfTheShellThatStartedIt(c *gc.C) {
	r, w, err := os.Pipe()
	c.Assert(err, jc.ErrorIsNil)
	defer r.Close()
	inherited, err := syscall.Dup(int(w.Fd()))
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(os.Setenv("OPERATOR_SECRET", "x"), jc.ErrorIsNil)
	defer os.Unsetenv("OPERATOR_SECRET")
	m, _ := s.start(c, "0")
	_, _ = w.Close(), syscall.Close(inherited)

	c.Check(read(c, fmt.Sprintf("/proc/%d/environ", noted(c, m, "agents", 1).pid)), gc.Not(jc.Contains), "OPERATOR_SECRET")
	c.Assert(r.SetReadDeadline(time.Now().Add(time.Minute)), jc.ErrorIsNil)
	_, err = r.Read(make([]byte, 1))
	c.Check(err, gc.Equals, io.EOF)
}
