// Package runner runs a charm's entry point as a process, with hook tools on its PATH.
//
// It waits for that process only, so daemons that a finished hook started live
// on. An interrupted run is different: its whole process group has ended by the
// time that Run returns.
package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/internal/procgroup"
	"github.com/grigri-dev/grigri/internal/uniter/hookcontext"
	"github.com/grigri-dev/grigri/internal/uniter/relay"
)

// ErrNoEntryPoint says that the charm has nothing to run for the event.
const ErrNoEntryPoint = errors.ConstError("the charm has no entry point for the event")

// Failure is the error of a run that the charm is to blame for.
type Failure struct {
	Reason string
	// Killed says that the process ended on SIGTERM or SIGKILL, as in a shutdown.
	Killed bool
	// Code is the exit code as a shell would give it, and zero if the process never started.
	Code int
	// Cancelled says that the operator ended the run.
	Cancelled bool
	// Output has its last complaints, if they were kept.
	Output string
}

func (f *Failure) Error() string { return f.Reason }

// Process describes one run.
type Process struct {
	CharmDir string
	// DispatchPath is the event's path in the charm, such as hooks/install.
	DispatchPath string
	// Shell, if set, holds the arguments of a shell to run in place of an entry point.
	Shell []string
	// Environment is all but the variables that depend on the run.
	Environment map[string]string
	// Context is nil for a process that has no hook tools.
	Context *hookcontext.Context
	// Stdout and Stderr, if set, take the output in place of Logger.
	Stdout, Stderr io.Writer
	// Logger takes standard output at DEBUG and standard error at WARNING.
	Logger loggo.Logger
	// Tail, if set, also takes what is logged of standard error.
	Tail  *Tail
	Clock clock.Clock
	// Track is told of the process group when it starts, and given the zero
	// Group once nothing in it needs ending should the agent die.
	Track func(procgroup.Group) error
}

// Run runs the charm's dispatch, or else the file at DispatchPath. If ctx ends
// first, the error is its cause.
func (p Process) Run(ctx context.Context) error {
	cmd, err := p.command()
	if err != nil {
		return err
	}
	if p.Context != nil {
		event := path.Base(cmp.Or(p.DispatchPath, "exec"))
		contextID := fmt.Sprintf("%s-%s-%s", p.Context.Unit(), event, rand.Text())
		server, err := serveTools(ctx, contextID, p.Context)
		if err != nil {
			return errors.Annotate(err, "cannot open the socket for hook tools")
		}
		defer server.close()
		cmd.Env = append(cmd.Env, relay.ContextVariable+"="+contextID, relay.SocketVariable+"="+server.address, "JUJU_AGENT_SOCKET_NETWORK=unix")
	}

	stdout, err := p.openOutput(p.Stdout, loggo.DEBUG)
	if err != nil {
		return errors.Trace(err)
	}
	defer stdout.close()
	stderr, err := p.openOutput(p.Stderr, loggo.WARNING)
	if err != nil {
		return errors.Trace(err)
	}
	defer stderr.close()

	cmd.Dir, cmd.Stdout, cmd.Stderr = p.CharmDir, stdout.writer, stderr.writer
	for name, value := range p.Environment {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return p.supervise(ctx, cmd)
}

func (p Process) entryPoint() (string, error) {
	// Without this, a charm that someone deleted would seem to have no hooks.
	if _, err := os.Stat(p.CharmDir); err != nil {
		return "", &Failure{Reason: fmt.Sprintf("cannot read the charm: %v", err)}
	}
	for _, name := range []string{"dispatch", p.DispatchPath} {
		file := filepath.Join(p.CharmDir, name)
		if _, err := os.Stat(file); !errors.Is(err, os.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return file, nil
		}
	}
	return "", ErrNoEntryPoint
}

func (p Process) supervise(ctx context.Context, cmd *exec.Cmd) error {
	// The process is killed when the thread that started it exits.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := start(cmd); err != nil {
		return &Failure{Reason: err.Error()}
	}
	group, err := procgroup.LedBy(cmd.Process.Pid)
	if err == nil {
		err = p.Track(group)
	}
	if err != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
		return errors.Trace(err)
	}

	end := func() error { return group.End(context.WithoutCancel(ctx), p.Clock) }
	ended := make(chan error, 1)
	disarm := context.AfterFunc(ctx, func() {
		ended <- end()
		// A process that has left its group is still ours to stop.
		_ = cmd.Process.Kill()
	})
	failure := asFailure(cmd.Wait())

	var outcome error
	switch {
	case !disarm():
		outcome, err = context.Cause(ctx), <-ended
	case failure != nil && failure.Killed:
		outcome, err = failure, end()
	case failure != nil:
		outcome = failure
	}
	if err == nil {
		err = p.Track(procgroup.Group{})
	}
	if err != nil {
		return errors.Trace(err)
	}
	return outcome
}

// start starts cmd in a process group of its own.
func start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = processAttributes()
	err := cmd.Start()
	name := strings.TrimPrefix(cmd.Path, cmd.Dir+"/")
	switch {
	case errors.Is(err, syscall.ENOENT):
		return errors.Errorf("cannot run %s: the interpreter on its first line does not exist", name)
	case errors.Is(err, syscall.EACCES):
		return errors.Errorf("cannot run %s: it is not executable", name)
	case errors.Is(err, syscall.ENOEXEC):
		return errors.Errorf("cannot run %s: it has no #! line and is not a program for this machine", name)
	}
	return errors.Annotatef(err, "cannot run %s", name)
}

func asFailure(err error) *Failure {
	if err == nil {
		return nil
	}
	failure := &Failure{Reason: err.Error()}
	var exit *exec.ExitError
	if errors.As(err, &exit) {
		status, _ := exit.Sys().(syscall.WaitStatus)
		if failure.Code = exit.ExitCode(); status.Signaled() {
			failure.Code = 128 + int(status.Signal())
		}
		failure.Killed = status.Signal() == syscall.SIGTERM || status.Signal() == syscall.SIGKILL
	}
	return failure
}
