package clientfacades

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

func registerAgentCredentials(r *facade.Registry) {
	f := r.Facade("AgentCredentials", facade.OnModel, 1)
	facade.Method(f, "Describe", facade.ModelReader, describeAgent)
	facade.Action(f, "Reissue", facade.ModelAdmin, reissueCredentials)
}

func describeAgent(ctx context.Context, c *facade.Context, args params.Entity) (params.AgentStanding, error) {
	agent, err := parseTag(names.ParseTag, args.Tag)
	if err != nil {
		return params.AgentStanding{}, err
	}
	return state.ReadModel(ctx, c.Model, func(v state.ModelView) (params.AgentStanding, error) {
		machine, err := v.AgentMachine(agent)
		standing := params.AgentStanding{
			Machine: machine.ID, InstanceID: machine.Instance.ID,
			Settled: !v.AwaitsPassword(agent) && c.Presence.Connected(c.ModelUUID, agent),
		}
		if err == nil && !machine.Enrolled && machine.Host() == "" {
			standing.Provider = v.Cloud().Type
		}
		return standing, err
	})
}

func reissueCredentials(ctx context.Context, c *facade.Context, args params.ReissueArgs) error {
	agent, err := parseTag(names.ParseTag, args.Tag)
	if err != nil {
		return err
	}
	machine, err := state.ReadModel(ctx, c.Model, func(v state.ModelView) (state.Machine, error) { return v.AgentMachine(agent) })
	_, isUnit := agent.(names.UnitTag)
	switch {
	case err != nil:
		return err
	case isUnit && !c.Presence.Connected(c.ModelUUID, names.NewMachineTag(machine.ID)):
		return refuse(errors.NotValid, "they come from the agent of machine %[1]s, which is not connected\nSee why with \"grigri why %[1]s\".", machine.ID)
	case !isUnit && machine.IsController && !c.Caller.Is(facade.Superuser):
		// A controller's agent may act in every model.
		return facade.ErrPermission
	}
	return c.Model.ReissueCredentials(ctx, agent, args.Password, args.Nonce)
}
