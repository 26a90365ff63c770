package cli

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"github.com/grigri-dev/grigri/api/params"
)

func execCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec (--all | --machine IDS | --application NAMES | --unit NAMES) -- COMMAND [ARGUMENT...]",
		Short: "Run a command on machines, or in units with their hook tools",
		Long: `Run a command on machines, or in units with their hook tools.

A single word is a script for bash. Several are a program and its arguments.`,
		Example: `  grigri exec --all -- uptime
  grigri exec --unit web/leader -- 'config-get port; is-leader'`,
		Args: positional("command+"),
	}
	var request params.RunParams
	flags := cmd.Flags()
	all := flags.Bool("all", false, "Run on every machine")
	flags.StringSliceVar(&request.Machines, "machine", nil, "The machines' `ids`")
	flags.StringSliceVarP(&request.Applications, "application", "a", nil, "Run in every unit of these `applications`")
	flags.VarPF(flags.Lookup("application").Value, "app", "", "").Hidden = true
	flags.StringSliceVarP(&request.Units, "unit", "u", nil, "The `units`, such as web/0 or web/leader")
	request.Parallel = flags.Bool("parallel", true, "Run without the machine lock, which hooks hold")
	request.ExecutionGroup = flags.String("execution-group", "", "Take turns with the tasks of the group with this `name`")
	refuseFlags(cmd, "Grigri runs no Kubernetes charms", "operator")
	launcher := inv.addLauncher(cmd, 5*time.Minute, "How long to wait, and how long the command may run; 0 for no limit")

	return inv.onModel(cmd, func(words []string) (_ modelAction, err error) {
		if err := checkExecTargets(request, *all); err != nil {
			return nil, err
		}
		if err := launcher.check(); err != nil {
			return nil, err
		}
		if request.Commands, err = shellLine(words); err != nil {
			return nil, err
		}
		if !*launcher.background {
			request.Timeout = *launcher.wait
		}
		return func(ctx context.Context, model modelConn) error {
			return launcher.launch(ctx, model, func() (params.EnqueuedActions, error) {
				if *all {
					return model.RunOnAllMachines(ctx, request)
				}
				return model.Run(ctx, request)
			})
		}, nil
	})
}

func checkExecTargets(request params.RunParams, all bool) error {
	named := len(request.Machines)+len(request.Applications)+len(request.Units) > 0
	switch {
	case all && named:
		return usageErrorf("cannot use --all with --machine, --application or --unit")
	case !all && !named:
		return usageErrorf("no target specified: give --all, --machine, --application or --unit")
	}
	return cmp.Or(machineKind.check(request.Machines...), applicationKind.check(request.Applications...), receiverKind.check(request.Units...))
}

var assignment = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*=`)

// shellLine leaves a single word alone and quotes several. NAME=VALUE before the
// program stays an assignment, as in "JUJU_DISPATCH_PATH=hooks/start ./dispatch".
func shellLine(words []string) (string, error) {
	if len(words) == 1 {
		if strings.TrimSpace(words[0]) == "" || !utf8.ValidString(words[0]) {
			return "", usageErrorf("cannot run the command: it is empty, or is not UTF-8 text")
		}
		return words[0], nil
	}
	var line []string
	for _, word := range words {
		name := assignment.FindString(word)
		quoted, err := syntax.Quote(word[len(name):], syntax.LangBash)
		if err != nil {
			return "", usageErrorf("cannot pass %q to a shell: %v", word, err)
		}
		line = append(line, name+quoted)
	}
	return strings.Join(line, " "), nil
}
