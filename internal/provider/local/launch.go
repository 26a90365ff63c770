package local

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/bootid"
)

// launch boots the machine, unless it is running. It is the whole work of a
// short-lived process, so that the supervisor is no child of whoever asked for
// the machine, and so that the mark is set where no other machine inherits it.
func (m machine) launch(ctx context.Context) error {
	lock, err := os.OpenFile(filepath.Join(m.root, lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return errors.Trace(err)
	}
	defer lock.Close()
	for {
		if locked, err := tryLock(lock); err != nil {
			return err
		} else if locked {
			break
		}
		if supervisor, ok := m.supervisor(); ok {
			return supervisor.signal(wakeSignal)
		}
		// Another launch is under way, or the supervisor is ending.
		if err := pause(ctx); err != nil {
			return errors.Annotatef(err, "%q is locked by a process that is not its supervisor", lock.Name())
		}
	}

	// A supervisor that was killed leaves its agent and workloads running.
	if err := endProcesses(ctx, m.mark()); err != nil {
		return err
	}
	if err := m.checkControllerPorts(); err != nil {
		return err
	}
	if err := bootid.Renew(m.paths().DataDir); err != nil {
		return errors.Trace(err)
	}
	return m.spawnSupervisor(lock)
}

func (m machine) checkControllerPorts() error {
	// A damaged agent.conf is for the agent to mend or report.
	conf, err := agent.Read(agent.ConfigPath(m.paths().DataDir, m.tag()))
	if err == nil && conf.Serving != nil {
		return checkPorts(conf.Values[agent.BindAddress], *conf.Serving, false)
	}
	return nil
}

func (m machine) spawnSupervisor(lock *os.File) error {
	if err := os.MkdirAll(m.paths().LogDir, 0o755); err != nil {
		return errors.Trace(err)
	}
	output, err := os.OpenFile(m.outputPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return errors.Trace(err)
	}
	defer output.Close()
	if err := setMark(m.mark()); err != nil {
		return errors.Annotate(err, `cannot set the limit on file locks ("ulimit -x"), by which a machine's processes are known`)
	}
	keepDescriptors()
	syscall.Umask(0o022)

	cmd := exec.Command(m.jujud(), "supervise", "--root", m.root, "--detached")
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = output, output, []*os.File{lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return errors.Trace(err)
	}
	supervisor, _, _ := inspect(cmd.Process.Pid)
	// The width is fixed, so each line replaces the last whole.
	_, err = lock.WriteAt(fmt.Appendf(nil, "%-10d %-20d\n", supervisor.pid, supervisor.started), 0)
	return errors.Trace(err)
}

// keepDescriptors keeps what this process inherited from its children. A pipe
// or a lock of the operator's shell would otherwise stay open as long as the machine.
func keepDescriptors() {
	open, _ := readDir("/proc/self/fd")
	for _, name := range open {
		if fd, err := strconv.Atoi(name); err == nil && fd > 2 {
			syscall.CloseOnExec(fd)
		}
	}
}
