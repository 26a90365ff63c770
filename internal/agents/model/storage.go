package model

import (
	"context"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/storageprovisioner"
)

const storageProvisionerName = "storage-provisioner"

// storageProvisioner makes, attaches, detaches and destroys the cloud's volumes.
func storageProvisioner(env common.Env) dependency.Manifold {
	logger := env.Logger("storageprovisioner")
	return engine.Manifold2(common.APICaller, environKey, func(ctx context.Context, conn *api.Conn, environ provider.Environ) error {
		source, ok := environ.(provider.VolumeSource)
		if !ok {
			// The controller gives no volumes to a cloud that has none.
			<-ctx.Done()
			return ctx.Err()
		}
		return storageprovisioner.Provisioner{
			Controller: agentapi.NewModelStorage(conn), Backend: source.Volumes(), Clock: env.Clock, Logger: logger,
		}.Run(ctx)
	})
}
