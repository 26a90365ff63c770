package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/names"
)

// receiverKind is a unit, or whichever unit leads an application.
var receiverKind = entityKind{noun: "unit", example: "web/0 or web/leader", valid: func(name string) bool {
	application, leader := strings.CutSuffix(name, "/leader")
	return names.IsValidUnit(name) || leader && names.IsValidApplication(application)
}}

func runCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run UNIT... ACTION [KEY[.KEY...]=VALUE...]",
		Short: "Run one of a charm's actions",
		Long: `Run one of a charm's actions.

Each value is read as the type that the action declares for its key, and as YAML
if it declares none. Keys on the command line override those in --params.`,
		Example: `  grigri run db/leader backup target=/srv/backup compress.level=9
  grigri run web/0 web/1 reload --params params.yaml --wait 10m`,
		Args: positional("unit", "action+"),
	}
	file := cmd.Flags().String("params", "", "A YAML `file` of parameters, or - for standard input")
	asText := cmd.Flags().Bool("string-args", false, "Take every value on the command line as text")
	launcher := inv.addLauncher(cmd, time.Minute, "How long to wait for the results; 0 for no limit")

	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		if err := cmp.Or(receiverKind.check(args[0]), launcher.check()); err != nil {
			return nil, err
		}
		at := slices.IndexFunc(args, func(arg string) bool { return !receiverKind.valid(arg) })
		if at < 0 || strings.Contains(args[at], "=") {
			return nil, usageErrorf("no action specified")
		}
		units, name := args[:at], args[at]
		given, err := inv.readActionArgs(*file, args[at+1:], *asText)
		if err != nil {
			return nil, err
		}
		return func(ctx context.Context, model modelConn) error {
			actions, err := given.requests(ctx, model, units, name)
			if err != nil {
				return err
			}
			return launcher.launch(ctx, model, func() (params.EnqueuedActions, error) { return model.EnqueueOperation(ctx, actions...) })
		}, nil
	})
}

// requests asks each unit once, with the parameters as its own charm declares them.
func (a actionArgs) requests(ctx context.Context, model modelConn, units []string, name string) ([]params.Action, error) {
	var actions []params.Action
	parameters := map[string]json.RawMessage{}
	for i, unit := range units {
		if slices.Contains(units[:i], unit) {
			continue
		}
		application, _, _ := strings.Cut(unit, "/")
		if parameters[application] == nil {
			// What does not exist is for the operation to report, as in Juju.
			specs, err := model.CharmActions(ctx, names.NewApplicationTag(application))
			if err != nil && !errors.Is(err, errors.NotFound) {
				return nil, err
			}
			if parameters[application], err = a.encode(specs[name].Params); err != nil {
				return nil, errors.Annotate(err, "cannot read the parameters")
			}
		}
		if names.IsValidUnit(unit) {
			unit = names.NewUnitTag(unit).String()
		}
		actions = append(actions, params.Action{Receiver: unit, Name: name, Parameters: parameters[application]})
	}
	return actions, nil
}
