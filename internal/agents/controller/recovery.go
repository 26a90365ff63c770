package controller

import (
	"context"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/provider/providers"
	"github.com/grigri-dev/grigri/internal/state"
)

// cloudPatience is how long clouds that hang may hold up a recovery, all told.
const cloudPatience = 30 * time.Second

// finishRecovery does nothing unless this controller has just gone on without the others.
func finishRecovery(ctx context.Context, st *state.State, self string, logger loggo.Logger) error {
	listing, cancel := context.WithTimeout(ctx, cloudPatience)
	defer cancel()
	dropped, err := st.Recovered(ctx, state.RecoveryArgs{
		Survivor:   self,
		InstanceID: provider.InstanceID,
		Instances: func(modelUUID string) ([]cloud.Instance, error) {
			instances, err := listInstances(listing, st.Model(modelUUID))
			if err != nil {
				logger.Warningf("cannot list the instances of model %s, so its pending machines count as started: %v", modelUUID, err)
			}
			return instances, err
		},
	})
	if err == nil && len(dropped) > 0 {
		logger.Warningf("recovered as the only controller, without machines %q", dropped)
	}
	return errors.Trace(err)
}

func listInstances(ctx context.Context, model *state.ModelState) ([]cloud.Instance, error) {
	spec, err := state.ReadModel(ctx, model, func(v state.ModelView) (provider.Spec, error) {
		controller, err := v.Controller()
		return provider.Spec{Cloud: v.Cloud(), ControllerUUID: controller.UUID, ModelUUID: model.UUID(), Config: v.Config()}, err
	})
	if err != nil {
		return nil, errors.Trace(err)
	}
	environ, err := providers.Open(spec)
	if err != nil {
		return nil, errors.Trace(err)
	}
	return environ.Instances(ctx)
}
