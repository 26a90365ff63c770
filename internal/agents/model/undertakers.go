package model

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/provider"
)

// removeMachines is the machine-undertaker: it deletes the records of machines
// whose instances are gone.
func removeMachines(ctx context.Context, conn *api.Conn) error {
	controller := agentapi.NewMachineUndertaker(conn)
	return controller.Watch().Each(ctx, func(marked []string) (failed error) {
		for _, id := range marked {
			if err := controller.Remove(ctx, id); err != nil {
				failed = err
			}
		}
		return failed
	})
}

// removeModel is the undertaker. Once the dying model is empty it makes it Dead,
// releases what it has in the cloud and removes it. The controller's own model
// stops at Dead, since this worker runs on one of its instances.
func removeModel(ctx context.Context, conn *api.Conn, environ provider.Environ) error {
	controller := agentapi.NewUndertaker(conn)
	var model agentapi.Watched[agentapi.DyingModel]
	for !model.Value.Empty {
		var err error
		if model, err = controller.Watch()(ctx, model.Token); err != nil {
			return errors.Trace(err)
		}
	}
	if err := controller.MarkDead(ctx); err != nil || model.Value.IsController {
		return errors.Trace(err)
	}
	attempt, cancel := context.WithTimeout(ctx, provider.Timeout)
	defer cancel()
	if err := environ.Destroy(attempt); err != nil {
		return showProblem(ctx, conn, errors.Annotate(err, "cannot release the model's cloud resources"))
	}
	return errors.Trace(controller.Remove(ctx))
}
