// Package rig lets tests use Grigri as an operator does: through the real
// binaries, with nothing to go on but their output, files and processes.
package rig

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/juju/errors"
	gc "gopkg.in/check.v1"
)

// Patience bounds every command and wait. It is only reached when a test fails.
const Patience = 3 * time.Minute

// Checkout returns the path of a file in the repository.
func Checkout(elem ...string) string {
	// Tests run in their package's directory.
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return filepath.Join(append([]string{dir}, elem...)...)
}

// Make runs make in the repository.
func Make(args ...string) error {
	out, err := exec.Command("make", append([]string{"-C", Checkout()}, args...)...).CombinedOutput()
	return errors.Annotatef(err, "cannot make %s: %s", strings.Join(args, " "), out)
}

// Operator runs the grigri in Bin with Data as its JUJU_DATA.
type Operator struct {
	Bin, Data string
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Code           int
}

func (r Result) String() string { return fmt.Sprintf("exit %d\n%s%s", r.Code, r.Stdout, r.Stderr) }

// Try runs grigri, as the function Try does.
func (o Operator) Try(args ...string) Result {
	env := []string{"JUJU_DATA=" + o.Data, "SSH_AUTH_SOCK=", "JUJU_MODEL=", "JUJU_CONTROLLER="}
	return Try(env, filepath.Join(o.Bin, "grigri"), args...)
}

// Try runs a program with env added to its environment. One that cannot start, or runs out of Patience, has code -1.
func Try(env []string, program string, args ...string) Result {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return Result{Stderr: err.Error(), Code: -1}
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// Run runs grigri, which must succeed, and returns its output without surrounding space.
func (o Operator) Run(c *gc.C, args ...string) string {
	result := o.Try(args...)
	c.Assert(result.Code, gc.Equals, 0, gc.Commentf("grigri %s: %s", strings.Join(args, " "), result))
	return strings.TrimSpace(result.Stdout)
}

// Poll asks at each interval until the answer is yes, and reports whether it was within Patience.
func Poll(interval time.Duration, done func() bool) bool {
	tick := time.NewTicker(interval)
	defer tick.Stop()
	deadline := time.After(Patience)
	for !done() {
		select {
		case <-tick.C:
		case <-deadline:
			return false
		}
	}
	return true
}

// PollCommand is Poll for a question that starts a process. The longer the wait,
// the less often it asks, which leaves the processors to what is being waited for.
func PollCommand(done func() bool) bool {
	const shortest, longest = 50 * time.Millisecond, 500 * time.Millisecond
	for began := time.Now(); !done(); {
		waited := time.Since(began)
		if waited > Patience {
			return false
		}
		<-time.After(min(max(waited/10, shortest), longest))
	}
	return true
}

// Await waits for a condition, and fails the test with the model's status and log if it never holds.
func (o Operator) Await(c *gc.C, what string, done func() bool) {
	if !PollCommand(done) {
		c.Fatalf("gave up waiting for %s\n%s\n%s", what, o.Try("status", "--relations"), o.Try("debug-log", "--no-tail", "--limit", "60"))
	}
}
