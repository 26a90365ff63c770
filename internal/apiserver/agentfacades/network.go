package agentfacades

import (
	"context"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/internal/state"
)

func registerUnitNetwork(f *facade.Facade) {
	facade.Query(f, "Ports", facade.Unit, readAsUnit(state.ModelView.UnitPorts))
	facade.Method(f, "NetworkInfo", facade.Unit, func(ctx context.Context, c *facade.Context, args agentapi.BindingArgs) (agentapi.NetworkInfo, error) {
		return state.ReadModel(ctx, c.Model, func(v state.ModelView) (agentapi.NetworkInfo, error) {
			return v.NetworkInfo(c.Caller.Tag.Id(), args.Binding)
		})
	})
}

func registerNetworkWorkers(r *facade.Registry) {
	f := r.Facade("Firewaller", facade.OnModel, agentapi.Version)
	watchForController(f, "Watch", func(v state.ModelView) (agentapi.FirewallInputs, error) { return v.FirewallInputs(), nil })
	facade.Action(f, "SetRules", facade.ControllerAgent, func(ctx context.Context, c *facade.Context, rules agentapi.FirewallRules) error {
		return asResponsible(c).SetFirewallRules(ctx, rules)
	})

	f = r.Facade("SpaceImporter", facade.OnModel, agentapi.Version)
	facade.Action(f, "Import", facade.ControllerAgent, func(ctx context.Context, c *facade.Context, args agentapi.ImportArgs) error {
		return asResponsible(c).ImportSubnets(ctx, args.Subnets)
	})

	f = r.Facade("HostFirewall", facade.OnModel, agentapi.Version)
	facade.Watch(f, "Watch", facade.Machine, func(c *facade.Context, v state.View) (network.Firewall, error) {
		model, err := v.In(c.ModelUUID)
		if err != nil {
			return network.Firewall{}, err
		}
		return model.Firewall(c.Caller.Tag.Id())
	})
	facade.Action(f, "SetProblem", facade.Machine, func(ctx context.Context, c *facade.Context, args agentapi.ProblemArgs) error {
		return c.Model.SetFirewallProblem(ctx, c.Caller.Tag.Id(), args.Message)
	})
}
