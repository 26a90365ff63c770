// Package cli is the grigri command line. Its commands, flags, output and exit
// codes are Juju's, so that scripts written for juju run unchanged.
//
// Stdout holds only a command's result. Progress, prompts and errors go to
// stderr. Each command is a file of its own and a line in commands.go.
//
// Both streams are behind a terminal.Guard, so no command can pass on control characters by mistake.
package cli

import (
	"context"
	stderrors "errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// errUsage marks a mistake in the command line itself.
const errUsage = errors.ConstError("bad arguments")

// exitStatus ends a command as the program that it ran ended, which has said why.
type exitStatus int

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// Process is all that a command takes from its surroundings.
type Process struct {
	// Args leaves out the program's name.
	Args           []string
	Getenv         func(string) string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Clock          clock.Clock
}

// invocation is one run of one command.
type invocation struct {
	Process
	// stdout and stderr are the Process's.
	stdout, stderr terminal.Guard
	progress       *terminal.Progress
	quiet, verbose bool
	// parsed is set once the command line has been accepted.
	parsed bool
}

// Main runs a command and returns its exit code. Ending ctx interrupts it.
func Main(ctx context.Context, process Process) int {
	inv := &invocation{Process: process}
	inv.Stdin = interruptibleReader{ctx, process.Stdin}
	inv.stdout.Raw, inv.stderr.Raw = process.Stdout, process.Stderr
	inv.Stdout, inv.Stderr = &inv.stdout, &inv.stderr
	width, _ := terminal.Width(inv.Stderr)
	if inv.Getenv("TERM") == "dumb" {
		width = 0
	}
	inv.progress = terminal.NewProgress(inv.stderr.Raw, width, inv.Clock)

	cmd, err := inv.rootCommand().ExecuteContextC(inv.withKeyboard(ctx, process.Stdin))
	inv.progress.Done()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	inv.printError(err)
	if !inv.parsed || errors.Is(err, errUsage) {
		inv.progress.Printf("See \"%s --help\".", cmd.CommandPath())
		return exitUsage
	}
	return exitFailure
}

func (inv *invocation) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "grigri",
		Short: "Run Juju machine charms",
		Example: `  grigri bootstrap local dev
  grigri deploy ./web
  grigri status`,
		Version:          version.CurrentBinary().String(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { inv.parsed = true },
	}
	root.SetVersionTemplate("{{.Version}}\n")
	// Given nil, cobra would read the real process's arguments.
	root.SetArgs(append([]string{}, inv.Args...))
	root.SetOut(inv.Stdout)
	root.SetErr(inv.Stderr)

	flags := root.PersistentFlags()
	flags.BoolVarP(&inv.quiet, "quiet", "q", false, "Show no progress, only results and errors")
	flags.BoolVarP(&inv.verbose, "verbose", "v", false, "Show each connection, and where an error arose")
	for _, synonym := range []string{"debug", "show-log"} {
		flags.BoolVar(&inv.verbose, synonym, false, "")
		flags.Lookup(synonym).Hidden = true
	}
	// The client keeps no log for this to configure.
	flags.String("logging-config", "", "")
	flags.Lookup("logging-config").Hidden = true
	// No login opens a browser, so there is nothing to turn off.
	flags.BoolP("no-browser-login", "B", false, "")
	flags.Lookup("no-browser-login").Hidden = true

	for _, group := range commandGroups() {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title + ":"})
		for _, newCommand := range group.commands {
			cmd := newCommand(inv)
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	addHelp(root)
	inv.addJujuNames(root)
	if len(inv.Args) > 0 && strings.HasPrefix(inv.Args[0], cobra.ShellCompRequestCmd) {
		inv.addCompletion(root)
	}
	return root
}

// printError gives each of several joined errors a line of its own.
func (inv *invocation) printError(err error) {
	// fmt.Errorf can wrap several errors too, but it adds words of its own.
	if joined, ok := err.(interface{ Unwrap() []error }); ok && stderrors.Join(joined.Unwrap()...).Error() == err.Error() {
		for _, err := range joined.Unwrap() {
			inv.printError(err)
		}
		return
	}
	inv.progress.Printf("ERROR %s", strings.TrimSpace(strings.Replace(err.Error(), context.Canceled.Error(), "interrupted", 1)))
	if params.ErrCode(err) == params.CodeUnauthorized && strings.HasSuffix(err.Error(), "permission denied") {
		inv.progress.Printf(`This needs more access than you have. An administrator can give it with "grigri grant".`)
	}
	inv.debugf("%s", errors.ErrorStack(err))
}

func (inv *invocation) infof(format string, args ...any) {
	if !inv.quiet {
		inv.progress.Printf(format, args...)
	}
}

func (inv *invocation) warnf(format string, args ...any) {
	inv.progress.Printf("WARNING "+format, args...)
}

func (inv *invocation) debugf(format string, args ...any) {
	if inv.verbose {
		inv.progress.Printf("DEBUG "+format, args...)
	}
}

// doing names what the command is waiting for, until the next call or output.
func (inv *invocation) doing(format string, args ...any) {
	if !inv.quiet {
		inv.progress.Doing(format, args...)
	}
}

// print writes a result.
func (inv *invocation) print(text string) error { return inv.printTo(inv.Stdout, text) }

// printExact writes data for a program to read: exactly, unless a terminal would obey it.
func (inv *invocation) printExact(data string) error {
	if terminal.Is(inv.Stdout) {
		return inv.print(data)
	}
	return inv.printTo(inv.stdout.Raw, data)
}

func (inv *invocation) printValue(value string) error { return inv.printExact(value + "\n") }

func (inv *invocation) printTo(w io.Writer, text string) error {
	inv.progress.Done()
	_, err := io.WriteString(w, text)
	return errors.Annotate(err, "cannot write the output")
}

func usageErrorf(format string, args ...any) error {
	return usageError(errors.Errorf(format, args...))
}

func usageError(err error) error {
	if err == nil {
		return nil
	}
	return errors.WithType(err, errUsage)
}

// positional checks a command's arguments against their descriptions. One that
// ends in "?" may be left out, one in "+" may repeat, and one in "*" may do both.
func positional(wanted ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		for i, name := range wanted {
			if i >= len(args) && !strings.ContainsAny(name, "?*") {
				return errors.Errorf("no %s specified", strings.TrimSuffix(name, "+"))
			}
		}
		repeats := slices.ContainsFunc(wanted, func(name string) bool { return strings.ContainsAny(name, "+*") })
		if len(args) > len(wanted) && !repeats {
			return errors.Errorf("unrecognized args: %q", args[len(wanted):])
		}
		return nil
	}
}
