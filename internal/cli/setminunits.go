package cli

import (
	"context"
	"regexp"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
)

// negativeNumber finds one that was taken for a flag.
var negativeNumber = regexp.MustCompile(` in (-\d+)$`)

func setMinUnitsCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set-min-units APPLICATION N",
		Short: "Keep an application at a minimum number of units",
		Long: `Keep an application at a minimum number of units.

The controller adds units whenever there are fewer: at once for one that is
removed, and after the model's lost-unit-timeout for one whose agent is lost.
It never removes a unit. 0 takes the minimum away.`,
		Example: `  grigri set-min-units web 3
  grigri set-min-units web 0`,
		Args: positional("application", "number of units"),
	}
	badNumber := func(text string) error {
		return usageErrorf("invalid number of units %q: want a whole number, or 0 for no minimum", text)
	}
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if number := negativeNumber.FindStringSubmatch(err.Error()); number != nil {
			return badNumber(number[1])
		}
		return err
	})
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		if err := applicationKind.check(args[0]); err != nil {
			return nil, err
		}
		n, err := strconv.Atoi(args[1])
		if err != nil || n < 0 {
			return nil, badNumber(args[1])
		}
		return func(ctx context.Context, model modelConn) error {
			return model.SetMinUnits(ctx, params.SetMinUnitsArgs{Application: args[0], MinUnits: n})
		}, nil
	})
}
