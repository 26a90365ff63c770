package trial

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/core/version"
)

const (
	// maxStarts catches a version that takes its guard, or the machine, down with it.
	maxStarts = 3
	// drainTime bounds the wait for a pipe that something else has inherited.
	drainTime = 5 * time.Second
	maxLine   = 4096
)

// Guard is the old version's side of a trial.
type Guard struct {
	Machine Machine
	// Args are those of this jujud, without its name.
	Args []string
	// Signals delivers those to pass on. Each asks the agent to end.
	Signals <-chan os.Signal
	Stderr  io.Writer
	Clock   clock.Clock
}

// Due reports whether a trial is under way that this version is to guard.
func (m Machine) Due() bool {
	record, err := m.Record()
	return err == nil && record.Failure == "" && record.From == version.CurrentBinary() && !m.installed(record.To)
}

// Run runs the new version for as long as it lasts, even once it is kept, and
// returns the status to exit with. If it fails its trial, the machine's files
// are as they were, wentBack is set, and the caller is to run the agent itself.
func (g Guard) Run() (status int, wentBack bool) {
	record, err := g.Machine.Record()
	failure := fmt.Sprintf("it was cut off %d times, with the process that watched it", maxStarts)
	if err == nil && record.Starts < maxStarts {
		record.Starts++
		if err = g.Machine.write(record); err == nil {
			status, failure, err = g.watch(record)
		}
	}
	if g.Machine.installed(record.To) {
		return status, false
	} else if err != nil {
		failure = err.Error()
	}
	// The candidate may have added files to restore.
	if latest, err := g.Machine.Record(); err == nil {
		record = latest
	}
	if failure == "" {
		// With no record, the agent has uninstalled itself.
		if record.Starts = 0; record.Attempt != "" {
			g.complain(g.Machine.write(record))
		}
		return status, false
	}
	if err := g.Machine.restore(record); err != nil {
		failure += "; and then " + err.Error()
	}
	record.Failure, record.Saved = failure, nil
	fmt.Fprintf(g.Stderr, "going back from %s to %s: %s\n", record.To.Number, record.From.Number, failure)
	g.complain(g.Machine.write(record))
	return 0, true
}

func (g Guard) complain(err error) {
	if err != nil {
		fmt.Fprintf(g.Stderr, "WARNING %v\n", err)
	}
}

// watch runs the candidate to its end. failure is empty if that was in order.
func (g Guard) watch(record Record) (status int, failure string, _ error) {
	// The child is killed when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	child, err := g.start(record.To)
	if err != nil {
		return 0, "", errors.Annotate(err, "cannot start it")
	}
	silence := g.Clock.NewTimer(record.Timeout)
	defer silence.Stop()
	leaving := false
	for {
		select {
		case line := <-child.said:
			switch word, reason, _ := strings.Cut(line, " "); word {
			case wordHealthy:
				silence.Reset(record.Timeout)
			case wordLeaving:
				leaving = true
			case wordFailed:
				failure = cmp.Or(failure, reason)
			}
		case signal := <-g.Signals:
			leaving = true
			_ = child.cmd.Process.Signal(signal) // It may have ended already.
		case <-silence.Chan():
			if !g.Machine.installed(record.To) {
				failure = cmp.Or(failure, fmt.Sprintf("it went %v without becoming healthy", record.Timeout))
				_ = child.cmd.Process.Kill()
			}
		case lastWords := <-child.ended:
			state := child.cmd.ProcessState
			if failure == "" && !leaving {
				failure = strings.TrimSuffix(fmt.Sprintf("it crashed (%s): %s", state, lastWords), ": ")
			}
			if !state.Exited() {
				return 1, failure, nil
			}
			return state.ExitCode(), failure, nil
		}
	}
}

// child is a running candidate.
type child struct {
	cmd  *exec.Cmd
	said chan string
	// ended delivers its last words, after all that it said.
	ended chan string
}

func (g Guard) start(v version.Binary) (*child, error) {
	line, lineEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer lineEnd.Close()
	output, outputEnd, err := os.Pipe()
	if err != nil {
		line.Close()
		return nil, err
	}
	defer outputEnd.Close()
	closePipes := func() { line.Close(); output.Close() }

	cmd := exec.Command(filepath.Join(agent.SharedToolsDir(g.Machine.DataDir, v), "jujud"), slices.Concat(g.Args, []string{"--" + Flag})...)
	cmd.Stderr, cmd.ExtraFiles, cmd.SysProcAttr = outputEnd, []*os.File{lineEnd}, &syscall.SysProcAttr{}
	dieWithParent(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		closePipes()
		return nil, err
	}

	c := &child{cmd: cmd, said: make(chan string), ended: make(chan string)}
	heard, lastWords := make(chan struct{}), make(chan string)
	go func() {
		defer close(heard)
		eachLine(line, func(text string) { c.said <- text })
	}()
	go func() { lastWords <- g.relay(output) }()
	go func() {
		_ = cmd.Wait() // ProcessState says how it ended.
		cutOff := g.Clock.AfterFunc(drainTime, closePipes)
		<-heard
		words := <-lastWords
		cutOff.Stop()
		closePipes()
		c.ended <- words
	}()
	return c, nil
}

// relay copies the candidate's stderr, and returns the line that best says why it ended.
func (g Guard) relay(output io.Reader) string {
	var cause, last string
	eachLine(output, func(line string) {
		fmt.Fprintln(g.Stderr, line)
		last = cmp.Or(strings.TrimSpace(line), last)
		if cause == "" && (strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") || strings.HasPrefix(line, "ERROR ")) {
			cause = strings.TrimPrefix(line, "ERROR ")
		}
	})
	return cmp.Or(cause, last)
}

// eachLine reads to the end, and splits a line that is too long.
func eachLine(r io.Reader, fn func(string)) {
	for lines := bufio.NewReaderSize(r, maxLine); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		fn(string(line))
	}
}
