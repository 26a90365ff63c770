package clientfacades

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func registerMetrics(r *facade.Registry) {
	f := r.Facade("MetricsDebug", facade.OnModel, 2)
	facade.Method(f, "GetMetrics", facade.ModelReader, getMetrics)
	facade.Method(f, "SetMeterStatus", facade.ModelWriter, setMeterStatus)
}

func getMetrics(ctx context.Context, c *facade.Context, args params.Entities) (params.MetricResults, error) {
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.MetricResults, error) {
		// The empty name stands for the model.
		byName := map[string][]params.MetricResult{}
		for _, unit := range v.Metrics() {
			application, _, _ := strings.Cut(unit.Unit, "/")
			results := metricResults(unit)
			for _, name := range []string{"", application, unit.Unit} {
				byName[name] = append(byName[name], results...)
			}
		}
		of := func(name string) []params.MetricResult { return append([]params.MetricResult{}, byName[name]...) }
		if len(args.Entities) == 0 {
			return params.MetricResults{Results: []params.EntityMetrics{{Metrics: of("")}}}, nil
		}
		return params.MetricResults{Results: each(args.Entities, func(entity params.Entity) params.EntityMetrics {
			name, err := meteredName(entity.Tag)
			if err == nil && names.IsValidUnit(name) {
				_, err = v.Unit(name)
			} else if err == nil {
				_, err = v.Application(name)
			}
			if err != nil {
				return params.EntityMetrics{Metrics: []params.MetricResult{}, Error: facade.WireError(err)}
			}
			return params.EntityMetrics{Metrics: of(name)}
		})}, nil
	})
}

func metricResults(unit state.UnitMetrics) []params.MetricResult {
	results := each(unit.Batch.Metrics, func(m agentapi.Metric) params.MetricResult {
		labels := map[string]string{}
		maps.Copy(labels, m.Labels)
		return params.MetricResult{Unit: unit.Unit, Time: unit.Batch.Created, Key: m.Key, Value: m.Value, Labels: labels}
	})
	slices.SortStableFunc(results, func(a, b params.MetricResult) int { return cmp.Compare(a.Key, b.Key) })
	return results
}

func setMeterStatus(ctx context.Context, c *facade.Context, args params.MeterStatusParams) (params.ErrorResults, error) {
	return errorResults(args.Statuses, func(arg params.MeterStatusParam) error {
		name, err := meteredName(arg.Tag)
		if err != nil {
			return err
		}
		return c.Model.SetMeterStatus(ctx, name, agentapi.MeterStatus{Code: strings.ToUpper(arg.Code), Info: arg.Info})
	}), nil
}

func meteredName(text string) (string, error) {
	tag, err := parseTag(names.ParseTag, text)
	if err != nil {
		return "", err
	}
	if tag.Kind() != names.UnitTagKind && tag.Kind() != names.ApplicationTagKind {
		return "", errors.NewNotValid(nil, "want a unit or an application, got "+text)
	}
	return tag.Id(), nil
}
