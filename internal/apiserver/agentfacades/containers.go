package agentfacades

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func registerContainerProvisioners(r *facade.Registry) {
	for _, kind := range []string{cloud.LXD, cloud.KVM} {
		f := r.Facade(agentapi.ContainerFacade(kind), facade.OnModel, agentapi.Version)
		ownContainers(kind).register(f)
		facade.Action(f, "SetSupport", facade.Machine, func(ctx context.Context, c *facade.Context, args agentapi.SupportArgs) error {
			return c.Model.SetContainerSupport(ctx, c.Caller.Tag.Id(), kind, args.Obstacle)
		})
		facade.Query(f, "ModelConfig", facade.Machine, func(ctx context.Context, c *facade.Context) (config.Model, error) {
			return state.ReadModel(ctx, c.Model, func(v state.ModelView) (config.Model, error) { return v.Config(), nil })
		})
	}
}

// ownContainers is the charge of a machine's agent.
func ownContainers(kind string) charge {
	return charge{
		who:   facade.Machine,
		model: func(c *facade.Context) *state.ModelState { return c.Model },
		machines: func(c *facade.Context, v state.ModelView) []state.Machine {
			return v.Containers(c.Caller.Tag.Id(), kind)
		},
		check: func(c *facade.Context, id string) error {
			if !names.IsValidMachine(id) {
				return errors.NotValidf("machine id %q", id)
			}
			if tag := names.NewMachineTag(id); tag.Parent() != c.Caller.Tag || tag.ContainerType() != kind {
				return facade.ErrPermission
			}
			return nil
		},
	}
}
