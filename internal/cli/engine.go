package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/internal/cli/engineview"
	"github.com/grigri-dev/grigri/names"
)

func engineCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "engine (MACHINE | UNIT | model)",
		Short: "Show an agent's workers, and why any of them is not running",
		Long: `Show an agent's workers, and why any of them is not running.

The report comes live from the agent of a machine or a unit, or from the workers
that the controller runs for the model. The tree starts with each cause of
trouble, above the workers that wait for it. The formats dot, mermaid and svg
draw the graph, and json and yaml give the whole report.

While the controller is down, run "jujud introspect" on the machine.`,
		Example: `  grigri engine 0
  grigri engine web/0 --format json
  grigri engine model --format svg -o model.svg
  grigri engine -m controller 0`,
		Args: positional("machine, unit or \"model\""),
	}
	out := inv.addOutput(cmd, append(engineview.Formats(), formatJSON, formatYAML)...)
	colour := inv.addColour(cmd)
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		target := args[0]
		var title string
		switch {
		case names.IsValidMachine(target):
			title = "Machine " + target
		case names.IsValidUnit(target):
			title = "Unit " + target
		case target != "model":
			return nil, usageErrorf(`cannot show an engine for %q: want a machine such as 0, a unit such as web/0, or "model"`, target)
		}
		return func(ctx context.Context, model modelConn) error {
			if title == "" {
				title = "Model " + model.ref.name
			}
			inv.doing("Waiting for the report of %s", target)
			data, err := model.EngineReport(ctx, target)
			if err != nil {
				return err
			}
			report, err := engineview.Parse(data)
			if err != nil {
				return err
			}
			return out.write(data, func() string { return report.Render(*out.format, title, inv.Clock.Now(), colour()) })
		}, nil
	})
}
