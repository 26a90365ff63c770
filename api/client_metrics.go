package api

import (
	"context"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/names"
)

var metricsFacade = clientFacade{"MetricsDebug", 2}

// Metrics returns the latest charm metrics of some units and applications, or else of the whole model.
func (c *Conn) Metrics(ctx context.Context, of ...names.Tag) ([]params.MetricResult, error) {
	var args params.Entities
	for _, tag := range of {
		args.Entities = append(args.Entities, params.Entity{Tag: tag.String()})
	}
	reply, err := callFor[params.MetricResults](ctx, c, metricsFacade, "GetMetrics", args)
	if err != nil {
		return nil, err
	}
	var all []params.MetricResult
	for _, result := range reply.Results {
		if result.Error != nil {
			return nil, result.Error
		}
		all = append(all, result.Metrics...)
	}
	return all, nil
}

// SetMeterStatus gives a unit, or all of an application's, the code GREEN, AMBER or RED.
func (c *Conn) SetMeterStatus(ctx context.Context, of names.Tag, code, info string) error {
	args := params.MeterStatusParams{Statuses: []params.MeterStatusParam{{Tag: of.String(), Code: code, Info: info}}}
	reply, err := callFor[params.ErrorResults](ctx, c, metricsFacade, "SetMeterStatus", args)
	if err == nil && len(reply.Results) > 0 && reply.Results[0].Error != nil {
		return reply.Results[0].Error
	}
	return err
}
