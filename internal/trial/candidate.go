package trial

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/version"
)

const (
	// Flag is added to the arguments of a jujud that is on trial.
	Flag = "on-trial"
	// lineDescriptor is where that jujud has a pipe to its guard.
	lineDescriptor = 3
)

// What a candidate tells its guard, one to a line.
const (
	wordHealthy = "healthy"
	wordLeaving = "leaving"
	// wordFailed is followed by the reason.
	wordFailed = "failed"
)

// Candidate is the new version's side of a trial. A nil one is not on trial.
type Candidate struct {
	machine Machine
	line    io.Writer
	kept    atomic.Bool
}

// NewCandidate returns the Candidate that talks to its guard through line.
func NewCandidate(machine Machine, line io.Writer) *Candidate {
	return &Candidate{machine: machine, line: line}
}

// InheritedLine returns the line of a process that was started with Flag.
func InheritedLine() io.Writer {
	syscall.CloseOnExec(lineDescriptor)
	return os.NewFile(lineDescriptor, "line to the guard")
}

// OnTrial reports whether the old version may yet take over.
func (c *Candidate) OnTrial() bool { return c != nil && !c.kept.Load() }

func (c *Candidate) say(words string) {
	if c.OnTrial() {
		// A guard that has gone takes this process with it.
		_, _ = fmt.Fprintln(c.line, words)
	}
}

// Healthy gives the candidate the trial's whole timeout again.
func (c *Candidate) Healthy() { c.say(wordHealthy) }

// Leaving says that the process is about to end in order, as for a reboot.
func (c *Candidate) Leaving() { c.say(wordLeaving) }

// GiveUp asks for the old version, and returns the error with which the agent must then end.
func (c *Candidate) GiveUp(reason string) error {
	c.say(wordFailed + " " + strings.Join(strings.Fields(reason), " "))
	return errors.Annotatef(ErrRestart, "going back to the previous version: %s", reason)
}

// Preserve has going back undo whatever is done to some files from now on.
func (c *Candidate) Preserve(paths ...string) error {
	if !c.OnTrial() || len(paths) == 0 {
		return nil
	}
	record, err := c.machine.Record()
	if err != nil {
		return err
	}
	return c.machine.save(record, paths...)
}

// Keep makes this version the one that the service manager starts.
func (c *Candidate) Keep() error {
	record, err := c.machine.Record()
	if err != nil {
		return err
	}
	if err := c.machine.install(version.CurrentBinary()); err != nil {
		return errors.Annotate(err, "cannot make this version the agent's own")
	}
	c.kept.Store(true)
	return c.machine.Forget(record)
}
