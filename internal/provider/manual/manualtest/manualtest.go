// Package manualtest is a host for package manual to log in to. It runs nothing,
// since the scripts would change the machine that the tests are on: it answers
// them, and keeps a note of each.
package manualtest

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/sshclient/sshtest"
)

// Host is an empty Ubuntu host, whose own address is 10.0.0.7, called sshtest.Alias.
type Host struct {
	*sshtest.Server

	mu      sync.Mutex
	facts   map[string]string
	install func(ctx context.Context, script string) (stderr string, exitStatus int)
	calls   []string
}

// Start starts a host. The caller must Close it.
func Start(c *gc.C) *Host {
	h := &Host{}
	h.SetFacts(nil)
	h.OnInstall(func(context.Context, string) (string, int) { return "", 0 })
	h.Server = sshtest.Start(c, h.answer)
	return h
}

// SetFacts makes the host differ from the usual one in these lines of its inspection.
func (h *Host) SetFacts(changes map[string]string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.facts = map[string]string{
		"system": "Linux", "base": "ubuntu@24.04", "machine": "x86_64", "cores": "2", "memory": "4194304", "systemd": "yes",
	}
	maps.Copy(h.facts, changes)
}

// OnInstall sets what stands for each script that would change the host.
func (h *Host) OnInstall(install func(ctx context.Context, script string) (stderr string, exitStatus int)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.install = install
}

// Calls returns, in order, which functions of host.sh have been called, and forgets them.
func (h *Host) Calls() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	calls := slices.DeleteFunc(h.calls, func(call string) bool { return call == "true" })
	h.calls = nil
	return calls
}

func (h *Host) answer(ctx context.Context, session sshtest.Session) int {
	if strings.Contains(session.Command, "SSH_CONNECTION") {
		fmt.Fprintln(session.Stdout, "Welcome!\ngrigri-connected 0 192.0.2.1 50000 10.0.0.7 22")
		_, _ = io.Copy(io.Discard, session.Stdin)
		return 0
	}
	input, _ := io.ReadAll(session.Stdin)
	_, script, _ := strings.Cut(string(input), "\n# The call:\n")
	call := strings.Fields(script + " push")[0]
	h.mu.Lock()
	h.calls = append(h.calls, call)
	facts, install := h.facts, h.install
	h.mu.Unlock()
	switch call {
	case "inspect":
		for name, value := range facts {
			fmt.Fprintf(session.Stdout, "\ngrigri %s %s", name, value)
		}
	case "last_log_lines":
		fmt.Fprintln(session.Stdout, "the agent's last words")
	case "claim":
		stderr, status := install(ctx, script)
		fmt.Fprint(session.Stderr, stderr)
		return status
	}
	return 0
}
