package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/cli/statusview"
)

const (
	defaultHistorySize = 20
	// maxHistoryDays keeps --days within a time.Duration.
	maxHistoryDays = 100_000
)

var statusTypes = []string{"unit", "juju-unit", "workload", "machine", "juju-machine", "container", "juju-container", "application"}

func showStatusLogCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show-status-log (UNIT | MACHINE | APPLICATION)",
		Short: "Show the statuses that a unit, machine or application has had",
		Long: `Show the statuses that a unit, machine or application has had, oldest first.

A unit has the types juju-unit (its agent) and workload; a machine juju-machine
and machine (its instance); a container juju-container and container. An
application has only what its leader set. A removed one keeps its history.`,
		Example: `  grigri show-status-log web/0
  grigri show-status-log web/0 --type workload --days 2
  grigri show-status-log 0 -n 50 --format json`,
		Args: positional("unit, machine or application"),
	}
	out := inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	colour := inv.addColour(cmd)
	flags := cmd.Flags()
	kind := flags.String("type", "", "Show only statuses of this `type`")
	size := flags.IntP("size", "n", 0, "Show this `number` of the latest (default 20, unless a time is given)")
	days := flags.Int("days", 0, "Go back this `number` of days")
	from := flags.String("from-date", "", "Go back to this `date`, as YYYY-MM-DD")
	utc := flags.Bool("utc", false, "Show and read times in UTC")
	// An update-status hook leaves no status of its own to include.
	flags.Bool("include-status-updates", false, "")
	flags.Lookup("include-status-updates").Hidden = true

	return inv.onModel(cmd, func(args []string) (_ modelAction, err error) {
		kinds := []entityKind{unitKind, machineKind, applicationKind}
		at := slices.IndexFunc(kinds, func(k entityKind) bool { return k.valid(args[0]) })
		if at < 0 {
			return nil, usageErrorf("invalid name %q: want a unit such as web/0, a machine or an application", args[0])
		}
		if slices.Contains([]string{"model", "saas", "filesystem", "volume"}, *kind) {
			return nil, usageErrorf("cannot use --type %s: Grigri keeps a history only for units, machines and applications", *kind)
		}
		if *kind != "" && !slices.Contains(statusTypes, *kind) {
			return nil, usageErrorf("cannot use --type %q: want one of %s", *kind, strings.Join(statusTypes, ", "))
		}
		zone, times := time.Local, statusview.LocalTimes(time.Local)
		if *utc {
			zone, times = time.UTC, statusview.UTCTimes()
		}
		request := params.StatusHistoryRequest{Tag: kinds[at].tag(args[0]).String(), Kind: *kind}
		request.Filter, err = historyFilter(*size, *days, *from, zone)
		return func(ctx context.Context, model modelConn) error {
			statuses, err := model.StatusHistory(ctx, request)
			if err != nil {
				return err
			}
			if len(statuses) == 0 && *out.format == formatTabular {
				inv.infof("No status history available.")
			}
			view := statusview.NewHistory(statuses)
			return out.write(view, func() string { return view.Table(times, colour()) })
		}, err
	})
}

func historyFilter(size, days int, from string, zone *time.Location) (params.StatusHistoryFilter, error) {
	filter := params.StatusHistoryFilter{Size: size}
	switch {
	case size < 0 || days < 0:
		return filter, usageErrorf("cannot use a negative number for -n or --days")
	case days > 0 && from != "":
		return filter, usageErrorf("cannot use --days with --from-date")
	case days > 0:
		filter.Delta = new(time.Duration(min(days, maxHistoryDays)) * 24 * time.Hour)
	case from != "":
		date, err := time.ParseInLocation(time.DateOnly, from, zone)
		if err != nil {
			return filter, usageErrorf("cannot use --from-date %q: want a date such as 2026-01-31", from)
		}
		filter.Date = &date
	case size == 0:
		filter.Size = defaultHistorySize
	}
	return filter, nil
}
