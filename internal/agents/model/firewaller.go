package model

import (
	"context"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/network"
)

const (
	firewallerName = "firewaller"

	// nameLifetime is how long the addresses of a machine's DNS name are believed.
	nameLifetime = time.Minute
	// lookupTimeout is the longest that DNS can hold up a change to the rules.
	lookupTimeout = 5 * time.Second
)

// firewaller works out what each machine lets in, for its host-firewall to apply.
func firewaller(logger loggo.Logger) dependency.Manifold {
	return engine.Manifold2(common.APICaller, clockKey, func(ctx context.Context, conn *api.Conn, clock clock.Clock) error {
		controller := agentapi.NewFirewaller(conn)
		peers := peerResolver{lookup: net.DefaultResolver.LookupNetIP, clock: clock, logger: logger}
		var set *agentapi.FirewallRules
		return common.EachAndEvery(ctx, clock, nameLifetime, controller.Watch(), func(in agentapi.FirewallInputs) error {
			rules := agentapi.FirewallRules{Enabled: in.Enabled, Peers: peers.resolve(ctx, in.Addresses), Ingress: map[string]network.Ingress{}}
			for machine, workloads := range in.Workloads {
				rules.Ingress[machine] = network.IngressFor(workloads, in.Spaces)
			}
			if reflect.DeepEqual(set, &rules) {
				return nil
			}
			set = &rules
			return errors.Trace(controller.SetRules(ctx, rules))
		})
	})
}

// peerResolver turns machines' addresses, some of which are names, into IP addresses.
type peerResolver struct {
	lookup func(ctx context.Context, network, name string) ([]netip.Addr, error)
	clock  clock.Clock
	logger loggo.Logger
	names  map[string]*resolvedName
}

type resolvedName struct {
	ips     []netip.Addr
	expires time.Time
}

// resolve returns the addresses in order. A name that fails keeps those that it last had.
func (r *peerResolver) resolve(ctx context.Context, addresses []string) []netip.Addr {
	var ips []netip.Addr
	names := make(map[string]*resolvedName)
	for _, address := range addresses {
		if ip, err := netip.ParseAddr(address); err == nil {
			ips = append(ips, ip)
		} else if names[address] = r.names[address]; names[address] == nil {
			names[address] = &resolvedName{}
		}
	}
	r.names = names
	r.refresh(ctx)
	for _, name := range names {
		ips = append(ips, name.ips...)
	}
	for i, ip := range ips {
		ips[i] = ip.Unmap().WithZone("")
	}
	slices.SortFunc(ips, netip.Addr.Compare)
	return slices.Compact(ips)
}

func (r *peerResolver) refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var lookups sync.WaitGroup
	defer lookups.Wait()
	now := r.clock.Now()
	for name, known := range r.names {
		if now.Before(known.expires) {
			continue
		}
		known.expires = now.Add(nameLifetime)
		lookups.Go(func() {
			if ips, err := r.lookup(ctx, "ip", name); err == nil {
				known.ips = ips
			} else {
				r.logger.Warningf("cannot resolve %s, so the model's firewalls may drop its traffic: %v", name, err)
			}
		})
	}
}
