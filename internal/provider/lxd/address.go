package lxd

import (
	"context"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/lxdclient"
)

const (
	addressTimeout  = 2 * time.Minute
	addressInterval = 250 * time.Millisecond
)

// networkOf returns the network of an instance's first interface, or a zero one if LXD does not list it.
func (e *environ) networkOf(ctx context.Context, instance lxdclient.Instance) (lxdclient.Network, error) {
	nic := instance.ExpandedDevices[instance.ExpandedDevices.FirstNIC()]
	networks, err := e.client.Networks(ctx)
	for _, network := range networks {
		if network.Name == nic["network"] || network.Name == nic["parent"] {
			return network, nil
		}
	}
	return lxdclient.Network{}, err
}

func isIPv4(address string) bool { return !strings.Contains(address, ":") }

// awaitAddresses waits for an IPv4 address, unless the network has none to give:
// a firewall that drops DHCP leaves an instance with IPv6 alone, and no way out.
func (e *environ) awaitAddresses(ctx context.Context, instance lxdclient.Instance) ([]string, error) {
	network, err := e.networkOf(ctx, instance)
	if err != nil {
		return nil, err
	}
	ipv6Only := network.Managed && network.Type == "bridge" && slices.Contains([]string{"", "none"}, network.Config["ipv4.address"])
	for deadline := e.clock.Now().Add(addressTimeout); e.clock.Now().Before(deadline); {
		addresses, err := e.client.Addresses(ctx, instance)
		if err != nil || len(addresses) > 0 && (ipv6Only || isIPv4(addresses[0])) {
			return addresses, err
		}
		select {
		case <-e.clock.After(addressInterval):
		case <-ctx.Done():
			return nil, errors.Annotatef(context.Cause(ctx), "%s has no address yet", instance.Name)
		}
	}
	return nil, errors.Errorf("%s got no address from network %s in %v\n"+
		"A firewall on this host, such as ufw or firewalld, may be dropping DHCP. For ufw, run \"sudo ufw allow in on %[2]s\" and \"sudo ufw route allow in on %[2]s\".",
		instance.Name, network.Name, addressTimeout)
}

// pinnedNIC returns the device that reserves a controller's address, which its
// clients and agents have no other way to learn. There is none for any other
// machine, or where LXD does not hand out the addresses.
func (e *environ) pinnedNIC(ctx context.Context, instance lxdclient.Instance, address string) (lxdclient.Devices, error) {
	if !isController(instance) || !isIPv4(address) {
		return nil, nil
	}
	network, err := e.networkOf(ctx, instance)
	if err != nil || !network.Managed || network.Type != "bridge" || network.Config["ipv4.dhcp"] == "false" {
		return nil, err
	}
	_, subnet, _ := net.ParseCIDR(network.Config["ipv4.address"])
	if subnet == nil || !subnet.Contains(net.ParseIP(address)) {
		return nil, nil
	}
	name := instance.ExpandedDevices.FirstNIC()
	nic := maps.Clone(instance.ExpandedDevices[name])
	nic["ipv4.address"] = address
	return lxdclient.Devices{name: nic}, nil
}
