package local

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/names"
)

const (
	// agentGrace is how long an agent has to stop before it is killed.
	agentGrace = 15 * time.Second

	// The delay before a restart doubles for as long as the agent fails within steadyAfter.
	minRestartDelay = 100 * time.Millisecond
	maxRestartDelay = 5 * time.Second
	steadyAfter     = 10 * time.Second

	launchTimeout = 2 * time.Minute
	// checkInterval is how often a supervisor looks after its files.
	checkInterval = 2 * time.Second
	maxOutputSize = 1 << 20

	// wakeSignal asks a supervisor to start an agent that has exited. It is
	// harmless to one that is too young to have a handler for it.
	wakeSignal = syscall.SIGCONT

	// lockDescriptor is where a supervisor inherits its locked lockFile.
	lockDescriptor = 3
)

// Supervise is "jujud supervise --root DIR": it boots the machine in DIR and
// returns. The supervisor that stays behind is the same command with --detached.
func Supervise(args []string) error {
	flags := flag.NewFlagSet("supervise", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	root := flags.String("root", "", "")
	detached := flags.Bool("detached", false, "")
	err := flags.Parse(args)
	tag, tagErr := names.ParseMachineTag(filepath.Base(*root))
	if err != nil || tagErr != nil || flags.NArg() > 0 || !filepath.IsAbs(*root) {
		return errors.New("cannot supervise: want --root and the directory of a local machine\nTo start machines, use \"grigri local start\".")
	}
	m := machine{root: filepath.Clean(*root), id: tag.Id()}
	if !*detached {
		ctx, cancel := context.WithTimeout(context.Background(), launchTimeout)
		defer cancel()
		return m.launch(ctx)
	}
	if markOf(os.Getpid()) != m.mark() {
		return errors.New("cannot supervise: --detached is only for the supervisor's own use")
	}
	syscall.CloseOnExec(lockDescriptor)
	s := supervisor{machine: m, clock: clock.WallClock, lock: os.NewFile(lockDescriptor, lockFile)}
	defer s.lock.Close()
	return s.run()
}

// supervisor is a machine's init: it runs the agent as systemd would with
// Restart=on-failure and KillMode=process, and adopts the machine's orphans.
type supervisor struct {
	machine machine
	clock   clock.Clock
	lock    *os.File

	// agent is the agent's pid, or zero. Only reap frees that pid, so it is safe to signal.
	agent   int
	started time.Time
	delay   time.Duration
	// restart fires when the agent is due to start again.
	restart <-chan time.Time
}

func (s *supervisor) run() error {
	stop, wake, exited := make(chan os.Signal, 1), make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	reboot := make(chan os.Signal, 1)
	signal.Notify(reboot, rebootSignal)
	signal.Notify(wake, wakeSignal)
	signal.Notify(exited, syscall.SIGCHLD)
	if err := adoptOrphans(); err != nil {
		return errors.Annotate(err, "cannot become a subreaper")
	}
	s.startAgent()
	check := s.clock.After(checkInterval)
	for {
		select {
		case <-stop:
			return s.shutDown(exited)
		case <-exited:
			s.reap()
		case <-reboot:
			s.reboot(exited)
		case <-s.restart:
			s.startAgent()
		case <-wake:
			if s.reap(); s.agent == 0 {
				s.startAgent()
			}
		case <-check:
			if !stillAt(s.lock, filepath.Join(s.machine.root, lockFile)) {
				// The machine's directory was deleted, so nothing could stop it later.
				return s.shutDown(exited)
			}
			s.trimOutput()
			check = s.clock.After(checkInterval)
		}
	}
}

func (s *supervisor) startAgent() {
	s.restart, s.started = nil, s.clock.Now()
	jujud := s.machine.jujud()
	args := []string{jujud, "machine", "--data-dir", s.machine.paths().DataDir, "--machine-id", s.machine.id}
	pid, err := syscall.ForkExec(jujud, args, &syscall.ProcAttr{
		Env:   os.Environ(),
		Files: []uintptr{0, 1, 2},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	if err != nil {
		s.agentFailed(fmt.Sprintf("cannot run %s: %v", jujud, err))
		return
	}
	s.agent = pid
}

// reap collects every child that has ended, adopted ones too.
func (s *supervisor) reap() {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		} else if pid <= 0 {
			return
		} else if pid != s.agent {
			continue
		}
		s.agent = 0
		switch {
		case status.Signaled():
			s.agentFailed(fmt.Sprintf("the agent ended on signal %d (%s)", status.Signal(), status.Signal()))
		case status.ExitStatus() != 0:
			s.agentFailed(fmt.Sprintf("the agent exited with status %d", status.ExitStatus()))
		default:
			s.logf(`the agent stopped cleanly; "grigri local start" starts it again`)
		}
	}
}

func (s *supervisor) agentFailed(how string) {
	if s.clock.Now().Sub(s.started) > steadyAfter {
		s.delay = 0
	}
	s.delay = min(max(2*s.delay, minRestartDelay), maxRestartDelay)
	s.restart = s.clock.After(s.delay)
	s.logf("%s; next start in %s", how, s.delay)
}

func (s *supervisor) shutDown(exited <-chan os.Signal) error {
	s.logf("stopping the machine")
	if s.agent != 0 {
		_ = syscall.Kill(s.agent, syscall.SIGTERM)
		_ = syscall.Kill(s.agent, syscall.SIGCONT)
	}
	for grace := s.clock.After(agentGrace); s.agent != 0; {
		select {
		case <-exited:
			s.reap()
		case <-grace:
			s.logf("the agent has not stopped after %s; killing it", agentGrace)
			_ = syscall.Kill(s.agent, syscall.SIGKILL)
			s.agent = 0
		}
	}
	defer s.reap()
	return endProcesses(context.Background(), s.machine.mark())
}

// trimOutput bounds the output file, and keeps its previous content beside it.
// Its writers append, so it can be cut where it is.
func (s *supervisor) trimOutput() {
	path := s.machine.outputPath()
	if info, err := os.Stat(path); err != nil || info.Size() <= maxOutputSize {
		return
	}
	if data, err := os.ReadFile(path); err == nil {
		// On a full disk the copy fails, and cutting the file matters all the more.
		_ = os.WriteFile(path+".1", data[max(len(data)-maxOutputSize, 0):], 0o600)
	}
	if err := os.Truncate(path, 0); err != nil {
		s.logf("%v", err)
	}
}

func (s *supervisor) logf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "%s supervisor: %s\n", s.clock.Now().UTC().Format(time.DateTime), fmt.Sprintf(format, args...))
}
