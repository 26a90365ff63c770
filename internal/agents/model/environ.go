package model

import (
	"context"
	"reflect"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/worker"
)

// environTracker opens the model's provider and shares it. New model config is
// applied in place, so that it interrupts no machine's start.
func environTracker(open openEnviron) dependency.Manifold {
	return dependency.Manifold{
		Inputs: []string{common.AgentName, common.APICallerName},
		Output: engine.Output[provider.Environ](),
		Start: func(inputs dependency.Context) (worker.Worker, error) {
			a, err := common.Agent.Get(inputs)
			if err != nil {
				return nil, errors.Trace(err)
			}
			conn, err := common.APICaller.Get(inputs)
			if err != nil {
				return nil, errors.Trace(err)
			}
			ctx, cancel := engine.StartContext(inputs)
			defer cancel()
			watch := agentapi.NewModel(conn).WatchEnviron()
			seen, err := watch(ctx, "")
			if err != nil {
				return nil, errors.Annotate(err, "cannot read the model's cloud")
			}
			config := a.CurrentConfig()
			environ, err := open(provider.Spec{
				Cloud:          seen.Value.Cloud,
				ControllerUUID: config.Controller.Id(),
				ModelUUID:      config.Model.Id(),
				Config:         seen.Value.Config,
			})
			if err != nil {
				return nil, showProblem(ctx, conn, errors.Annotatef(err, "cannot open cloud %q", seen.Value.Cloud.Name))
			}
			if err := agentapi.NewModel(conn).SetProblem(ctx, ""); err != nil {
				return nil, errors.Trace(err)
			}
			return tracker{environ: environ, Worker: worker.Go(func(ctx context.Context) error {
				return watch.Each(ctx, func(next agentapi.Environ) error {
					if !reflect.DeepEqual(next.Cloud, seen.Value.Cloud) {
						return dependency.ErrBounce
					}
					return errors.Annotate(environ.SetConfig(next.Config), "cannot apply the model's configuration")
				})
			})}, nil
		},
	}
}

type tracker struct {
	worker.Worker
	environ provider.Environ
}

func (t tracker) Output() provider.Environ { return t.environ }

// showProblem puts a provider's error in the model's status, and returns it.
func showProblem(ctx context.Context, conn *api.Conn, err error) error {
	// The engine reports err and retries, whether or not this gets through.
	_ = agentapi.NewModel(conn).SetProblem(ctx, provider.Brief(err)+"; retrying")
	return err
}
