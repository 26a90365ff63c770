package common

import (
	"context"
	"encoding/json"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
)

// EngineReporter answers "grigri engine" for a machine or unit with self's
// report. Gate it on nothing: the report is how an operator sees a shut gate.
func EngineReporter(self dependency.Reporter) dependency.Manifold {
	return reporter(self, agentapi.NewEngines)
}

// ModelEngineReporter is EngineReporter for a model's engine.
func ModelEngineReporter(self dependency.Reporter) dependency.Manifold {
	return reporter(self, agentapi.NewModelEngines)
}

func reporter(self dependency.Reporter, newClient func(agentapi.Caller) agentapi.Engines) dependency.Manifold {
	return engine.Manifold1(APICaller, func(ctx context.Context, conn *api.Conn) error {
		controller := newClient(conn)
		for {
			request, err := controller.AwaitRequest(ctx)
			if err != nil {
				return errors.Trace(err)
			}
			report, err := json.Marshal(self.Report())
			if err != nil {
				return errors.Annotate(err, "cannot encode the engine's report")
			}
			if err := controller.Answer(ctx, request, report); err != nil {
				return errors.Annotate(err, "cannot send the engine's report")
			}
		}
	})
}
