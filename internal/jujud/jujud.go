// Package jujud is the command line of the agent binary.
//
// Its exit status tells a service manager what to do: after 0 the agent is to
// stay stopped, and after anything else it is to be started again.
package jujud

import (
	"fmt"
	"io"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agents/machine"
	"github.com/grigri-dev/grigri/internal/provider/local"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/internal/trial"
	"github.com/grigri-dev/grigri/names"
)

// Release is what takes a machine and a store from earlier releases to this one.
type Release struct {
	Steps      []machine.UpgradeStep
	Migrations []store.Migration
}

// Main runs jujud with args, which leave out the program's name, and returns
// its exit status: 1 for a failure, and 2 for wrong usage.
func Main(args []string, stdout, stderr io.Writer) int {
	return Release{Steps: machine.UpgradeSteps(), Migrations: state.Migrations()}.Main(args, stdout, stderr)
}

// Main is the function Main for a given release.
func (release Release) Main(args []string, stdout, stderr io.Writer) int {
	// A command only checks its arguments and chooses the job, so whatever
	// cobra returns is a mistake in usage.
	job := func() error { return nil }
	root := &cobra.Command{
		Use:               "jujud",
		Short:             "The Grigri agent",
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	add := func(use, short string, choose func(args []string) error) *cobra.Command {
		cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
		cmd.RunE = func(_ *cobra.Command, args []string) error { return choose(args) }
		root.AddCommand(cmd)
		return cmd
	}

	p := process{release: release, stderr: stderr}
	var id string
	machine := add("machine --machine-id ID", "Run a machine's agent", func([]string) error {
		if !names.IsValidMachine(id) {
			return errors.Errorf("--machine-id needs an id such as 0, not %q", id)
		}
		job = func() error { return p.machine(names.NewMachineTag(id), args) }
		return nil
	})
	machine.Flags().StringVar(&id, "machine-id", "", "the machine's id")
	machine.Flags().BoolVar(&p.onTrial, trial.Flag, false, "")
	machine.Flags().Lookup(trial.Flag).Hidden = true

	unit := add("unit --unit-name NAME", "Run a unit's agent as a process of its own", func([]string) error {
		if !names.IsValidUnit(id) {
			return errors.Errorf("--unit-name needs a name such as db/0, not %q", id)
		}
		job = func() error { return p.run(names.NewUnitTag(id), runUnit) }
		return nil
	})
	unit.Flags().StringVar(&id, "unit-name", "", "the unit's name")

	bootstrap := add("bootstrap-state", "Make a new controller's store", func([]string) error {
		job = func() error { return p.run(installedMachine(p.dataDir), p.bootstrapState) }
		return nil
	})

	for _, cmd := range []*cobra.Command{machine, unit, bootstrap} {
		cmd.Flags().StringVar(&p.dataDir, "data-dir", agent.PathsUnder("/").DataDir, "the machine's data directory")
		cmd.Flags().BoolVar(&p.debug, "debug", false, "log at DEBUG until the model's logging-config is known")
		cmd.Flags().BoolVar(&p.showLog, "show-log", false, "copy the agent's log to standard error")
	}

	root.AddCommand(execCommand(&job, stdout, stderr), introspectCommand(&job, stdout))

	add("version", "Print the agent's version", func([]string) error {
		fmt.Fprintln(stdout, version.CurrentBinary())
		return nil
	})

	supervise := add("supervise", "Keep a machine of the local cloud running", func(args []string) error {
		job = func() error { return local.Supervise(args) }
		return nil
	})
	supervise.Args, supervise.DisableFlagParsing, supervise.Hidden = cobra.ArbitraryArgs, true, true

	// A nil slice would make cobra read os.Args.
	root.SetArgs(append([]string{}, args...))
	root.SetOut(stdout)
	root.SetErr(stderr)
	if cmd, err := root.ExecuteC(); err != nil {
		fmt.Fprintf(stderr, "ERROR %v\nSee \"%s --help\".\n", err, cmd.CommandPath())
		return 2
	}
	err := job()
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	} else if err != nil {
		fmt.Fprintf(stderr, "ERROR %v\n", err)
		return 1
	}
	return 0
}
