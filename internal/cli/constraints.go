package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

const constraintsHelp = `

The new constraints replace all the old ones, and "" clears them. Machines that
exist already stay as they are.`

func constraintsCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "constraints APPLICATION",
		Short:   "Show the constraints on an application's machines",
		Example: "  grigri constraints db",
		Args:    positional("application"),
	}
	show := inv.constraintsOutput(cmd)
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			application, err := model.ApplicationConfig(ctx, args[0])
			if err != nil {
				return err
			}
			return show(application.Constraints)
		}, applicationKind.check(args...)
	})
}

func modelConstraintsCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "model-constraints",
		Short:   "Show the constraints that a model's machines fall back on",
		Example: "  grigri model-constraints --format json",
		Args:    positional(),
	}
	show := inv.constraintsOutput(cmd)
	return inv.onModel(cmd, func([]string) (modelAction, error) {
		return func(ctx context.Context, model modelConn) error {
			cons, err := model.ModelConstraints(ctx)
			if err != nil {
				return err
			}
			return show(cons)
		}, nil
	})
}

func (inv *invocation) constraintsOutput(cmd *cobra.Command) func(constraints.Value) error {
	out := inv.addOutput(cmd, "constraints", formatJSON, formatYAML)
	return func(cons constraints.Value) error {
		return out.write(cons, func() string { return terminal.Line(cons.String()) + "\n" })
	}
}

func setConstraintsCommand(inv *invocation) *cobra.Command {
	const short = "Set the constraints on an application's new machines"
	cmd := &cobra.Command{
		Use:     "set-constraints APPLICATION NAME=VALUE...",
		Short:   short,
		Long:    short + "." + constraintsHelp,
		Example: "  grigri set-constraints db mem=8G cores=4",
		Args:    positional("application", "constraints+"),
	}
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		cons, err := constraints.Parse(args[1:]...)
		if err != nil {
			return nil, usageErrorf("%v", err)
		}
		return func(ctx context.Context, model modelConn) error {
			return model.SetConstraints(ctx, args[0], cons)
		}, applicationKind.check(args[0])
	})
}

func setModelConstraintsCommand(inv *invocation) *cobra.Command {
	const short = "Set the constraints that a model's new machines fall back on"
	cmd := &cobra.Command{
		Use:     "set-model-constraints NAME=VALUE...",
		Short:   short,
		Long:    short + "." + constraintsHelp,
		Example: "  grigri set-model-constraints mem=2G",
		Args:    positional("constraints+"),
	}
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		cons, err := constraints.Parse(args...)
		if err != nil {
			return nil, usageErrorf("%v", err)
		}
		return func(ctx context.Context, model modelConn) error { return model.SetModelConstraints(ctx, cons) }, nil
	})
}
