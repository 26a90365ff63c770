package jujud

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/machinelock"
	"github.com/grigri-dev/grigri/internal/uniter/jujuexec"
	"github.com/grigri-dev/grigri/internal/uniter/relay"
	"github.com/grigri-dev/grigri/internal/uniter/runner"
	"github.com/grigri-dev/grigri/names"
)

// exitStatus is the error of a command that has said all there is to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// execution is one run of juju-exec.
type execution struct {
	jujuexec.Request
	dataDir, unit  string
	noContext      bool
	stdout, stderr io.Writer
}

// execCommand is juju-exec. It sets job once it has accepted its arguments.
func execCommand(job *func() error, stdout, stderr io.Writer) *cobra.Command {
	e := &execution{stdout: stdout, stderr: stderr}
	cmd := &cobra.Command{
		Use:   "exec ([-u] UNIT | --no-context) COMMANDS",
		Short: "Run shell commands with a unit's hook tools, as juju-exec",
		RunE: func(_ *cobra.Command, args []string) error {
			*job = e.run
			return e.parse(args)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&e.dataDir, "data-dir", agent.PathsUnder("/").DataDir, "the machine's data directory")
	flags.StringVarP(&e.unit, "unit", "u", "", "the unit, which a machine with only one does not need")
	flags.BoolVar(&e.noContext, "no-context", false, "only hold the machine lock")
	flags.StringVarP(&e.Relation, "relation", "r", "", "run as in a hook of the relation with this id")
	flags.StringVar(&e.RemoteUnit, "remote-unit", "", "the remote unit of that hook")
	flags.StringVar(&e.RemoteApplication, "remote-app", "", "the remote application of that hook")
	flags.BoolVar(&e.ForceRemoteUnit, "force-remote-unit", false, "accept a remote unit that is not in the relation")
	return cmd
}

func (e *execution) parse(args []string) error {
	if len(args) > 0 && e.unit == "" && !e.noContext && (len(args) > 1 || unitName(args[0]) != "") {
		e.unit, args = args[0], args[1:]
	}
	switch {
	case e.unit != "" && unitName(e.unit) == "":
		return errors.Errorf("%q is not a unit such as db/0", e.unit)
	case len(args) == 0:
		return errors.New("missing commands")
	case len(args) > 1:
		return errors.Errorf("unrecognized args: %q; put the commands in one pair of quotes", args[1:])
	case e.noContext && e.unit+e.Relation != "":
		return errors.New("--no-context takes no unit or relation")
	case e.Relation == "" && e.RemoteUnit+e.RemoteApplication != "":
		return errors.New("a remote unit or application needs --relation")
	}
	e.unit, e.Commands = unitName(e.unit), args[0]
	return nil
}

// unitName reads a unit's name or tag. It is empty for anything else.
func unitName(text string) string {
	if tag, err := names.ParseUnitTag(text); err == nil {
		return tag.Id()
	} else if names.IsValidUnit(text) {
		return text
	}
	return ""
}

func (e *execution) run() error {
	if hook := os.Getenv(relay.ContextVariable); hook != "" {
		return errors.Errorf("juju-exec cannot be called from within a hook, have context %q", hook)
	}
	if e.noContext {
		return e.underLock()
	}
	if err := e.chooseUnit(); err != nil {
		return errors.Annotate(err, "cannot run the commands")
	}
	result, err := jujuexec.Send(agent.Dir(e.dataDir, names.NewUnitTag(e.unit)), e.Request, func(activity string) {
		fmt.Fprintf(e.stderr, "Waiting for unit %s: %s\n", e.unit, activity)
	})
	if err != nil {
		return errors.Annotatef(err, "cannot run the commands in unit %s", e.unit)
	}
	_, outErr := e.stdout.Write(result.Output.Stdout)
	_, errErr := e.stderr.Write(result.Output.Stderr)
	if result.Status != agentapi.TaskCompleted {
		return errors.New(result.Message)
	} else if result.Message != "" {
		fmt.Fprintln(e.stderr, "WARNING", result.Message)
	}
	if code := result.Output.Code; code != nil && *code != 0 {
		return exitStatus(*code)
	}
	return errors.Annotate(cmp.Or(outErr, errErr), "cannot write the output")
}

// chooseUnit checks that the unit is on this machine, or takes the only one that is.
func (e *execution) chooseUnit() error {
	entries, err := os.ReadDir(agent.BaseDir(e.dataDir))
	if err != nil {
		return errors.Trace(err)
	}
	var units []string
	for _, entry := range entries {
		if unit := unitName(entry.Name()); unit != "" && (e.unit == "" || e.unit == unit) {
			units = append(units, unit)
		}
	}
	switch {
	case len(units) == 1:
		e.unit = units[0]
		return nil
	case e.unit != "":
		return errors.Errorf("unit %q not found on this machine", e.unit)
	case len(units) == 0:
		return errors.New("this machine has no units; pass --no-context")
	}
	return errors.Errorf("this machine has several units; name one of %s", strings.Join(units, ", "))
}

// underLock runs the commands while no hook does.
func (e *execution) underLock() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	var told string
	held, err := machinelock.New(e.dataDir, clock.WallClock).For("juju-exec", "to run commands").Acquire(ctx, func(holder machinelock.Holder) error {
		if holder.String() != told {
			told = holder.String()
			fmt.Fprintf(e.stderr, "Waiting for the machine lock, which is held by %s\n", told)
		}
		return nil
	})
	if err != nil {
		return errors.Trace(err)
	}
	defer held.Release()
	if err := held.Announce("juju-exec", "running commands"); err != nil {
		return errors.Trace(err)
	}
	environment := map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		environment[name] = value
	}
	err = runner.Process{
		Shell: []string{"-c", e.Commands}, Environment: environment,
		Stdout: e.stdout, Stderr: e.stderr, Clock: clock.WallClock, Track: held.SetProcesses,
	}.Run(ctx)
	if failure, ok := errors.AsType[*runner.Failure](err); ok && failure.Code != 0 {
		return exitStatus(failure.Code)
	}
	return errors.Trace(err)
}
