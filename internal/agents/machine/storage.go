package machine

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/bootid"
	"github.com/grigri-dev/grigri/internal/hoststorage"
	"github.com/grigri-dev/grigri/internal/storageprovisioner"
)

const storageProvisionerName = "storage-provisioner"

// storageProvisioner makes, attaches, detaches and destroys the storage that lives on the machine.
func storageProvisioner(env common.Env) dependency.Manifold {
	logger := env.Logger("storageprovisioner")
	return engine.Manifold2(common.Agent, common.APICaller, func(ctx context.Context, a agent.Agent, conn *api.Conn) error {
		config := a.CurrentConfig()
		boot, err := bootid.Current(config.Paths.DataDir)
		if err != nil {
			return errors.Trace(err)
		}
		root, ok := common.HostRoot(config)
		if !ok {
			// An agent that is not a service of this host stays inside its own directory.
			root = config.Dir()
		}
		return storageprovisioner.Provisioner{
			Controller: agentapi.NewMachineStorage(conn),
			Backend:    &hoststorage.Host{Root: root, DataDir: config.Paths.DataDir, ModelUUID: config.Model.Id(), Boot: boot},
			Clock:      env.Clock,
			Logger:     logger,
		}.Run(ctx)
	})
}
