package agentfacades

import (
	"context"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/state"
)

func registerHostKeeper(r *facade.Registry) {
	f := r.Facade("HostKeeper", facade.OnModel, agentapi.Version)
	facade.Watch(f, "WatchReboot", facade.Machine, func(c *facade.Context, v state.View) (agentapi.Reboot, error) {
		model, err := v.In(c.ModelUUID)
		if err != nil {
			return agentapi.Reboot{}, err
		}
		return model.Reboot(c.Caller.Tag.Id()), nil
	})
	facade.Action(f, "ClearReboot", facade.Machine, func(ctx context.Context, c *facade.Context, met agentapi.Reboot) error {
		return c.Model.ClearReboot(ctx, c.Caller.Tag.Id(), met.Boot)
	})
	facade.Watch(f, "WatchProxies", facade.Machine|facade.Unit, proxies)
	facade.Watch(f, "WatchAuthorizedKeys", facade.Machine, authorizedKeys)
	facade.Action(f, "SetHostKeys", facade.Machine, func(ctx context.Context, c *facade.Context, args agentapi.HostKeys) error {
		return c.Model.SetHostKeys(ctx, c.Caller.Tag.Id(), args.Keys)
	})
	facade.Action(f, "SetBlockDevices", facade.Machine, func(ctx context.Context, c *facade.Context, args agentapi.BlockDevices) error {
		return c.Model.SetBlockDevices(ctx, c.Caller.Tag.Id(), args.Devices)
	})
}

func proxies(c *facade.Context, v state.View) (agentapi.Proxies, error) {
	model, err := v.In(c.ModelUUID)
	if err != nil {
		return agentapi.Proxies{}, err
	}
	config := model.Config()
	return agentapi.Proxies{General: config.ProxySettings(), Apt: config.AptProxySettings(), Environment: config.HookEnvironment()}, nil
}

func authorizedKeys(c *facade.Context, v state.View) (string, error) {
	model, err := v.In(c.ModelUUID)
	if err != nil {
		return "", err
	}
	controller, err := v.Controller()
	return model.Config().AuthorizedKeys() + "\n" + controller.SystemKey, err
}

func requestReboot(ctx context.Context, c *facade.Context, request agentapi.Reboot) error {
	return c.Model.RequestReboot(ctx, c.Caller.Tag.Id(), request.Boot)
}
