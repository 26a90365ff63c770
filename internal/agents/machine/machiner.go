package machine

import (
	"context"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/agents/containers"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/worker"
)

// machiner reports the machine as started, makes it Dead once it is Dying and
// empty, and then ends the agent.
func machiner(env common.Env) dependency.Manifold {
	logger := env.Logger("machiner")
	return engine.Manifold2(common.Agent, common.APICaller, func(ctx context.Context, a agent.Agent, conn *api.Conn) error {
		controller := agentapi.NewMachiner(conn)
		return controller.Watch().Each(ctx, func(machine agentapi.MachineSnapshot) error {
			switch machine.Life {
			case life.Alive:
				host, err := describeHost(a.CurrentConfig())
				if err != nil {
					return errors.Trace(err)
				}
				return errors.Annotate(controller.Started(ctx, host), "cannot report the machine as started")
			case life.Dying:
				stopped := status.Info{Status: status.Stopped}
				left := slices.Concat(machine.Units, machine.Containers, machine.Storage)
				if machine.Controller {
					left = append(left, "its controller")
				}
				if len(left) > 0 {
					stopped.Message = "waiting for the removal of " + strings.Join(left, ", ")
				}
				if err := controller.SetStatus(ctx, stopped); err != nil || len(left) > 0 {
					return errors.Annotate(err, "cannot report the machine as stopped")
				}
				if err := controller.EnsureDead(ctx); err != nil {
					return errors.Trace(err)
				}
			}
			logger.Infof("the machine is dead")
			if err := agent.SetCanUninstall(a); err != nil {
				return errors.Trace(err)
			}
			return worker.ErrTerminateAgent
		})
	})
}

func describeHost(config agent.Config) (agentapi.Host, error) {
	hostname, err := os.Hostname()
	if err != nil {
		return agentapi.Host{}, errors.Annotate(err, "cannot read the host's name")
	}
	host := agentapi.Host{Hostname: hostname}
	if own := config.Values[agent.BindAddress]; own != "" {
		host.Addresses = []cloud.Address{{Value: own, Scope: "local-cloud"}}
		return host, nil
	}
	host.Addresses, err = interfaceAddresses()
	return host, errors.Annotate(err, "cannot list the host's addresses")
}

// interfaceAddresses leaves out devices that are down and the bridges of containers, which no other host can reach.
func interfaceAddresses() ([]cloud.Address, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var found []cloud.Address
	for _, device := range interfaces {
		if device.Flags&net.FlagUp == 0 || containers.IsBridge(device.Name) {
			continue
		}
		addresses, err := device.Addrs()
		if err != nil {
			return nil, err
		}
		for _, address := range addresses {
			cidr, err := netip.ParsePrefix(address.String())
			if err != nil || !cidr.Addr().IsGlobalUnicast() {
				continue
			}
			scope := "public"
			if cidr.Addr().IsPrivate() {
				scope = "local-cloud"
			}
			found = append(found, cloud.Address{
				Value: cidr.Addr().String(), Scope: scope,
				Interface: device.Name, MAC: device.HardwareAddr.String(), CIDR: cidr.Masked().String(),
			})
		}
	}
	return found, nil
}
