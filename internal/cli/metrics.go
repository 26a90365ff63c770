package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
	"github.com/grigri-dev/grigri/names"
)

// shownMetric has the fields that Juju prints.
type shownMetric struct {
	Unit      string            `json:"unit"`
	Timestamp time.Time         `json:"timestamp"`
	Metric    string            `json:"metric"`
	Value     string            `json:"value"`
	Labels    map[string]string `json:"labels,omitempty"`
}

func metricsCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "metrics [APPLICATION|UNIT...]",
		Short: "Show the latest metrics that charms have collected",
		Example: `  grigri metrics
  grigri metrics web/0 --format json`,
	}
	all := cmd.Flags().Bool("all", false, "Show every unit's metrics, as when none is named")
	out := inv.addOutput(cmd, formatTabular, formatJSON, formatYAML)
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		if *all && len(args) > 0 {
			return nil, usageErrorf("give either --all or names, not both")
		}
		tags, err := meteredTags(withoutOverlap(args)...)
		return func(ctx context.Context, model modelConn) error {
			metrics, err := model.Metrics(ctx, tags...)
			if err != nil {
				return err
			}
			shown := []shownMetric{}
			for _, m := range metrics {
				shown = append(shown, shownMetric{m.Unit, m.Time, m.Key, m.Value, m.Labels})
			}
			return out.write(shown, func() string {
				if len(shown) == 0 {
					inv.infof("No metrics to display. A unit sends them once it has started, if its charm has a metrics.yaml.")
					return ""
				}
				return metricsTable(shown)
			})
		}, err
	})
}

func metricsTable(metrics []shownMetric) string {
	table := terminal.Table{Header: []string{"UNIT", "TIMESTAMP", "METRIC", "VALUE", "LABELS"}}
	for _, m := range metrics {
		var labels []string
		for _, name := range slices.Sorted(maps.Keys(m.Labels)) {
			labels = append(labels, name+"="+m.Labels[name])
		}
		table.Add(m.Unit, m.Timestamp.Format(time.RFC3339), m.Metric, m.Value, strings.Join(labels, ","))
	}
	return table.String()
}

func setMeterStatusCommand(inv *invocation) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set-meter-status APPLICATION|UNIT GREEN|AMBER|RED",
		Short: "Set the meter status that a charm with metrics is told",
		Example: `  grigri set-meter-status web RED
  grigri set-meter-status web/0 AMBER --info over-quota`,
		Args: positional("application or unit", "status"),
	}
	info := cmd.Flags().String("info", "", "A `message` for the hook, in JUJU_METER_INFO")
	return inv.onModel(cmd, func(args []string) (modelAction, error) {
		tags, err := meteredTags(args[0])
		return func(ctx context.Context, model modelConn) error {
			return model.SetMeterStatus(ctx, tags[0], args[1], *info)
		}, err
	})
}

func meteredTags(args ...string) ([]names.Tag, error) {
	var tags []names.Tag
	for _, name := range args {
		switch {
		case names.IsValidUnit(name):
			tags = append(tags, names.NewUnitTag(name))
		case names.IsValidApplication(name):
			tags = append(tags, names.NewApplicationTag(name))
		default:
			return nil, usageErrorf("%q is not the name of an application or a unit, such as web or web/0", name)
		}
	}
	return tags, nil
}

// withoutOverlap drops a name that is repeated, and a unit whose application is named too.
func withoutOverlap(given []string) (distinct []string) {
	for _, name := range given {
		application, err := names.UnitApplication(name)
		if covered := err == nil && slices.Contains(given, application); !covered && !slices.Contains(distinct, name) {
			distinct = append(distinct, name)
		}
	}
	return distinct
}
