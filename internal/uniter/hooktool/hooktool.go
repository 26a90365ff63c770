// Package hooktool implements the commands that hooks call, such as config-get.
//
// Flags, output, exit codes and some of the wording of errors and help are Juju's
// interface: ops and charmhelpers parse them. A bad argument exits 2, a failure 1.
package hooktool

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/uniter/hookcontext"
	"github.com/grigri-dev/grigri/internal/uniter/relay"
)

// Files reaches the calling process's files. The path "-" reads its standard input.
type Files interface {
	ReadFile(path string) ([]byte, error)
	WriteFile(path, content string) error
}

// tool is one command.
type tool struct {
	name, arguments, summary string
	// define declares the tool's flags and returns its body, which is called
	// with the other arguments once the flags are parsed.
	define func(*invocation) body
}

type body func(ctx context.Context, args []string) error

func tools() []tool {
	return slices.Concat(unitTools(), resourceTools(), statusTools(), stateTools(), modelTools(), leadershipTools(),
		relationTools(), actionTools(), networkTools(), secretTools(), storageTools(), payloadTools(), metricTools())
}

// Names lists the tools.
func Names() []string {
	var names []string
	for _, t := range tools() {
		names = append(names, t.name)
	}
	return names
}

// invocation is one call of a tool.
type invocation struct {
	hook           *hookcontext.Context
	files          Files
	flags          flagSet
	stdout, stderr strings.Builder
}

// Run runs the named tool.
func Run(ctx context.Context, hook *hookcontext.Context, files Files, name string, args []string) relay.Result {
	in := &invocation{hook: hook, files: files}
	var code int
	if err := in.run(ctx, name, args); err != nil {
		code = 1
		if errors.Is(err, errUsage) {
			code = 2
		}
		fmt.Fprintf(&in.stderr, "ERROR %v\n", err)
	}
	return relay.Result{Code: code, Stdout: in.stdout.String(), Stderr: in.stderr.String()}
}

func (in *invocation) run(ctx context.Context, name string, args []string) error {
	all := tools()
	i := slices.IndexFunc(all, func(t tool) bool { return t.name == name })
	if i < 0 {
		return errors.Errorf("unknown command: %s", name)
	}
	t := all[i]
	body := t.define(in)
	args, err := in.flags.parse(args)
	if errors.Is(err, errHelp) {
		in.printHelp(t)
		return nil
	} else if err != nil {
		return err
	}
	if in.hook.Restricted() && name != "add-metric" && name != "juju-log" {
		return errors.Errorf("cannot use %s in collect-metrics or meter-status-changed, which have no access to the model", name)
	}
	return body(ctx, args)
}

func (in *invocation) printHelp(t tool) {
	usage := t.name
	if len(in.flags) > 0 {
		usage += " [options]"
	}
	fmt.Fprintf(&in.stdout, "Usage: %s\n\nSummary:\n%s\n", strings.TrimSpace(usage+" "+t.arguments), t.summary)
	if len(in.flags) > 0 {
		in.stdout.WriteString("\nOptions:\n" + in.flags.help())
	}
}

// errUsage marks an error as the caller's mistake.
const errUsage = errors.ConstError("bad usage")

func usagef(format string, args ...any) error {
	return errors.WithType(errors.Errorf(format, args...), errUsage)
}

// atMost refuses arguments beyond the first n.
func atMost(n int, args []string) error {
	if len(args) > n {
		return usagef("unrecognized args: %q", args[n:])
	}
	return nil
}

// optional returns the i'th argument, or "".
func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}
