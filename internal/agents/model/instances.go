package model

import (
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/agents/provisioner"
	"github.com/grigri-dev/grigri/worker"
)

// cloudWorker runs one of package provisioner's workers for the model's cloud.
func cloudWorker(logger loggo.Logger, start func(provisioner.Config) worker.Worker) dependency.Manifold {
	return dependency.Manifold{
		Inputs: []string{common.AgentName, common.APICallerName, clockName, environTrackerName},
		Start: func(inputs dependency.Context) (_ worker.Worker, err error) {
			config := provisioner.Config{Logger: logger, Harvest: true}
			if config.Agent, err = common.Agent.Get(inputs); err != nil {
				return nil, errors.Trace(err)
			}
			if config.Clock, err = clockKey.Get(inputs); err != nil {
				return nil, errors.Trace(err)
			}
			if config.Environ, err = environKey.Get(inputs); err != nil {
				return nil, errors.Trace(err)
			}
			conn, err := common.APICaller.Get(inputs)
			if err != nil {
				return nil, errors.Trace(err)
			}
			config.Controller = agentapi.NewProvisioner(conn)
			return start(config), nil
		},
	}
}
