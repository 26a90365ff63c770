package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/internal/cli/statusview"
	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

const clearScreen = "\x1b[H\x1b[2J"

// The formats that only status has. The first three are the same.
const (
	formatLine    = "line"
	formatOneline = "oneline"
	formatShort   = "short"
	formatSummary = "summary"
)

func statusText(view statusview.Status, format string, options statusview.TableOptions) string {
	switch format {
	case formatLine, formatOneline, formatShort:
		return view.Lines()
	case formatSummary:
		return view.Summary()
	}
	return view.Table(options)
}

func statusCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [PATTERN...]",
		Short: "Show a model's applications, units and machines",
		Long: `Show a model's applications, units and machines.

A pattern is the name of an application, unit or machine, in which * matches
anything. The table cuts long messages short; json and yaml give them whole.
The short format (also line and oneline) has a line for each unit, and summary
counts machines and units by status.`,
		Example: `  grigri status --relations
  grigri status 'web/*' --format json
  grigri status --watch 2s`,
		Args: positional("pattern*"),
	}
	out := inv.addOutput(cmd, formatTabular, formatJSON, formatYAML, formatLine, formatOneline, formatShort, formatSummary)
	colour := inv.addColour(cmd)
	var options statusview.TableOptions
	cmd.Flags().BoolVar(&options.Relations, "relations", false, "Show relations in the table")
	cmd.Flags().BoolVar(&options.Relations, "integrations", false, "The same as --relations")
	utc := cmd.Flags().Bool("utc", false, "Show times in UTC")
	watch := cmd.Flags().Duration("watch", 0, "Show the status again at this `interval`, until interrupted")
	cmd.Flags().BoolVar(&options.Storage, "storage", false, "Show storage in the table")

	return inv.onModel(cmd, func(patterns []string) (modelAction, error) {
		if *watch < 0 {
			return nil, usageErrorf("cannot use --watch %v: want an interval such as 2s", *watch)
		}
		options.Colour = colour()
		times := statusview.LocalTimes(time.Local)
		if *utc {
			times = statusview.UTCTimes()
		}
		show := func(ctx context.Context, model modelConn) error {
			full, err := model.Status(ctx, patterns...)
			if err != nil {
				return err
			}
			view := statusview.New(full, model.ref.controller.Name, times)
			if *watch > 0 && *out.path == "" && terminal.Is(inv.Stdout) && inv.Getenv("TERM") != "dumb" {
				if err := inv.printTo(inv.stdout.Raw, clearScreen); err != nil {
					return err
				}
			}
			if err := out.write(view, func() string { return statusText(view, *out.format, options) }); err != nil {
				return err
			}
			switch {
			case *out.format != formatTabular:
			case len(view.Machines)+len(view.Applications) > 0:
				inv.pointToWhy(ctx, model, full)
			case len(patterns) > 0:
				inv.infof("\nNothing matched specified filter.")
			default:
				inv.infof("\nModel %q is empty.", model.ref.name)
			}
			return nil
		}
		if *watch == 0 {
			return show, nil
		}
		return func(ctx context.Context, model modelConn) error {
			model.Close()
			err := inv.redial(ctx, model.ref, redialDelay, func(ctx context.Context, model modelConn) (err error) {
				for err == nil {
					if err = show(ctx, model); err == nil {
						err = inv.pause(ctx, *watch)
					}
				}
				return err
			})
			if ctx.Err() != nil {
				return nil
			}
			return err
		}, nil
	})
}
