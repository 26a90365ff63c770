package cli

import (
	"context"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/internal/cli/whyview"
	"github.com/grigri-dev/grigri/internal/vitals"
)

func whyCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why [APPLICATION | UNIT | MACHINE | STORAGE | RELATION]",
		Short: "Explain what is unsettled, and how to fix it",
		Long: `Explain what is unsettled, and how to fix it.

Each paragraph follows something that waits to its root cause, and gives the
commands that are a way out. With no argument it covers the whole model, and
gives each cause once, with all that it holds up. Name a relation by its ends,
as in 'web db', or as relation-4.

It exits 1 if the controller could not be asked, having said why.`,
		Example: `  grigri why
  grigri why db/0
  grigri why 2 --format json`,
		Args: positional("entity?"),
	}
	out := inv.addOutput(cmd, "text", formatJSON, formatYAML)
	name := modelFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, subjects []string) error {
		ctx := cmd.Context()
		ref, err := inv.model(ctx, *name)
		if err != nil {
			return err
		}
		var explanation params.Explanation
		model, err := inv.dialModel(ctx, *name)
		if err == nil {
			defer model.Close()
			before := inv.Clock.Now()
			explanation, err = inv.explain(ctx, model, subjects...)
			if skew := -vitals.Skew(before, explanation.Time, inv.Clock.Now()); err == nil && skew.Abs() > vitals.SkewLimit {
				inv.warnf("this client's clock is %s the controller's. See which is wrong with \"grigri doctor\".", vitals.Offset(skew))
			}
		}
		outage := isOutage(err)
		switch {
		case outage:
			explanation = inv.aimRemedies(ctx, ref, explainOutage(ref.controller, err, inv.Clock.Now()))
		case err != nil:
			return err
		case len(explanation.Missing) > 0:
			return errors.Errorf("cannot explain %q: model %s has no such application, unit, machine, storage or relation\nSee what it has with \"grigri status --relations --storage\".",
				subjects[0], ref.name)
		}
		err = out.write(explanation, func() string {
			if len(explanation.Causes) > 0 {
				return whyview.Text(explanation)
			}
			if len(subjects) == 0 || subjects[0] == "model" {
				return terminal.Line("Model "+ref.name+" is settled.") + "\n"
			}
			return terminal.Line("Nothing holds up "+subjects[0]+".") + "\n"
		})
		if err == nil && outage {
			return exitStatus(exitFailure)
		}
		return err
	}
	return cmd
}

// explain asks why the subjects, or with none the model, are unsettled.
// whyview.Text shows the answer.
func (inv *invocation) explain(ctx context.Context, model modelConn, subjects ...string) (params.Explanation, error) {
	explanation, err := model.Why(ctx, subjects...)
	return inv.aimRemedies(ctx, model.ref, explanation), err
}

func (inv *invocation) aimRemedies(ctx context.Context, ref modelRef, explanation params.Explanation) params.Explanation {
	aim := inv.aimAt(ctx, ref)
	for _, cause := range explanation.Causes {
		for i, remedy := range cause.Remedies {
			cause.Remedies[i].Command = aim(remedy.Command)
		}
	}
	return explanation
}

// aimAt returns a function that makes a suggested command name the model or its
// controller, unless that is where it would go anyway.
func (inv *invocation) aimAt(ctx context.Context, ref modelRef) func(command string) string {
	if current, err := inv.model(ctx, ""); err == nil && current.String() == ref.String() {
		return func(command string) string { return command }
	}
	// Defining flags resets their variables, so these commands get an invocation of their own.
	root := (&invocation{Process: inv.Process}).rootCommand()
	return func(command string) string {
		args, ours := strings.CutPrefix(command, root.Name()+" ")
		cmd, _, err := root.Find(strings.Fields(args))
		if !ours || err != nil {
			return command
		}
		switch path := cmd.CommandPath(); {
		case cmd.Flags().Lookup("model") != nil:
			return strings.Replace(command, path, path+" -m "+ref.String(), 1)
		case cmd.Flags().Lookup("controller") != nil:
			return strings.Replace(command, path, path+" -c "+ref.controller.Name, 1)
		}
		return command
	}
}
