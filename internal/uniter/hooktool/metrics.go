package hooktool

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm"
)

func metricTools() []tool {
	return []tool{{"add-metric", "key1=value1 [key2=value2 ...]", "Record metrics, in the collect-metrics hook.", addMetric}}
}

func addMetric(in *invocation) body {
	labelText := in.flags.text("", "labels for the values, as name=text,name=text", "l", "labels")
	return func(_ context.Context, args []string) error {
		if len(args) == 0 {
			return usagef("no metrics specified")
		}
		values, err := distinctPairs(args)
		if err != nil {
			return err
		}
		if _, given := values[charm.MetricUnits]; given {
			return usagef("cannot add %s: the unit adds it, if metrics.yaml declares it", charm.MetricUnits)
		}
		labels, err := distinctPairs(strings.FieldsFunc(*labelText, func(r rune) bool { return r == ',' }))
		if err != nil {
			return err
		}
		var metrics []agentapi.Metric
		for _, key := range slices.Sorted(maps.Keys(values)) {
			metrics = append(metrics, agentapi.Metric{Key: key, Value: values[key], Labels: labels})
		}
		return in.hook.AddMetrics(metrics...)
	}
}

// distinctPairs allows the padding that commands such as wc leave around a number.
func distinctPairs(args []string) (map[string]string, error) {
	pairs := map[string]string{}
	for _, arg := range args {
		key, value, ok := strings.Cut(arg, "=")
		if key = strings.TrimSpace(key); !ok {
			return nil, usagef(`expected "key=value", got %q`, arg)
		}
		if _, twice := pairs[key]; twice {
			return nil, usagef("key %q specified more than once", key)
		}
		pairs[key] = strings.TrimSpace(value)
	}
	return pairs, nil
}
