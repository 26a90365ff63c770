package state_test

import (
	"fmt"
	"net/netip"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type networkSuite struct{ fixture }

var _ = gc.Suite(&networkSuite{})

func cidrs(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

func (s *networkSuite) open(c *gc.C, unit string, sequence int64, ports string) error {
	change := network.PortChange{Range: must(network.ParsePortRange(ports))(c)}
	return s.Model.CommitHook(s.ctx, unit, agentapi.Commit{Sequence: sequence, Ports: []network.PortChange{change}})
}

func (s *networkSuite) TestUnitsOfAMachineCannotShareAPort(c *gc.C) {
	machine := statetest.AddMachine(c, s.Model)
	s.deploy(c, webCharm(), state.DeployArgs{NumUnits: 2, Placement: []string{machine, machine}})
	ok(c, s.open(c, "web/0", 1, "80-90"))
	s.refused(c, errors.NotValid, `.*port range conflicts with 80-90/tcp \(unit "web/0"\)`, func() error { return s.open(c, "web/1", 1, "90") })
	ok(c, s.open(c, "web/1", 1, "90/udp"))
	ok(c, s.Model.DestroyUnit(s.ctx, "web/0", gently))
	ok(c, s.open(c, "web/1", 2, "90"))
}

func (s *networkSuite) TestFirewallRecords(c *gc.C) {
	id := statetest.AddMachine(c, s.Model)
	ingress := network.Ingress{{Protocol: network.ICMP}: network.Everywhere()}
	rules := agentapi.FirewallRules{Enabled: true, Ingress: map[string]network.Ingress{id: ingress, "99": ingress}}
	ok(c, s.Model.SetFirewallRules(s.ctx, rules))
	s.view(c, func(v state.ModelView) { c.Check(must(v.Firewall(id))(c).Ingress, jc.DeepEquals, ingress) })
	must(s.Model.DestroyMachine(s.ctx, id, gently))(c)
	s.finishMachine(c, id)

	controller := s.State.Model(statetest.ControllerModelUUID)
	ok(c, controller.SetFirewallRules(s.ctx, agentapi.FirewallRules{Enabled: true}))
	firewall := statetest.Read(c, controller, func(v state.ModelView) network.Firewall { f, _ := v.Firewall("0"); return f })
	c.Check(fmt.Sprint(firewall.Ingress), gc.Equals, "map[17070/tcp:[0.0.0.0/0 ::/0]]")
}

func (s *networkSuite) TestTheLocalCloudHasNoFirewall(c *gc.C) {
	s.reopen(c, func(args *state.InitializeArgs) { args.Controller.Cloud.Type = "local" })
	ok(c, s.Model.UpdateConfig(s.ctx, map[string]any{"firewall-mode": "instance"}, nil))
	c.Check(statetest.Read(c, s.Model, state.ModelView.FirewallInputs).Enabled, jc.IsFalse)
}

func (s *networkSuite) TestImportKeepsTheOperatorsSpaces(c *gc.C) {
	reimport := func(texts ...string) (subnets []string) {
		var found []network.Subnet
		for _, cidr := range cidrs(texts...) {
			found = append(found, network.Subnet{CIDR: cidr, ProviderID: "id"})
		}
		ok(c, s.Model.ImportSubnets(s.ctx, found))
		for _, subnet := range statetest.Read(c, s.Model, state.ModelView.Networks).Subnets {
			subnets = append(subnets, subnet.CIDR.String()+" "+subnet.Space)
		}
		return subnets
	}
	reimport("10.1.0.0/24", "10.2.0.0/24", "10.3.0.0/24")
	ok(c, s.Model.AddSpace(s.ctx, "dmz", cidrs("10.2.0.0/24", "10.9.0.0/24")))
	c.Check(reimport("10.2.0.0/24", "10.1.0.0/24"), jc.DeepEquals, []string{"10.1.0.0/24 alpha", "10.2.0.0/24 dmz", "10.9.0.0/24 dmz"})
	ok(c, s.Model.RemoveSpace(s.ctx, "dmz"))
	c.Check(reimport("10.2.0.0/24"), jc.DeepEquals, []string{"10.2.0.0/24 alpha"})
}

func (s *networkSuite) TestABindingChoosesTheAddresses(c *gc.C) {
	s.related(c)
	machine := s.snapshot(c, "web/0").MachineID
	ok(c, s.Model.SetMachineAddresses(s.ctx, machine, "host", []cloud.Address{
		{Value: "10.1.0.5", Scope: "local-cloud", Interface: "eth0"},
		{Value: "172.17.0.1", Scope: "local-cloud", Interface: "br-1"},
		{Value: "10.2.0.5", Scope: "local-cloud", Interface: "eth1"},
	}))
	ok(c, s.Model.GiveAddresses(s.ctx, machine, nil, new("web.internal")))
	ok(c, s.Model.AddSpace(s.ctx, "data", cidrs("10.2.0.0/24")))
	ok(c, s.Model.AddSpace(s.ctx, "far", cidrs("10.3.0.0/24")))
	s.refused(c, errors.NotValid, `cannot bind "web": machine . has no address in space "far"\n.*--force.*`, func() error {
		return s.Model.Bind(s.ctx, "web", map[string]string{"db": "far"}, false)
	})
	// The machine of web/1 is not in the space.
	ok(c, s.Model.Bind(s.ctx, "web", map[string]string{"db": "data"}, true))
	c.Check(s.snapshot(c, "web/0").BoundAddresses, jc.DeepEquals, map[string]string{"db": "10.2.0.5"})

	var relation int
	for _, r := range s.snapshot(c, "web/0").Relations {
		if r.Endpoint == "db" {
			relation = r.ID
		}
	}
	ok(c, s.Model.CommitHook(s.ctx, "web/0", agentapi.Commit{Sequence: 1, RefreshAddresses: true}))
	s.view(c, func(v state.ModelView) {
		c.Check(must(v.NetworkInfo("web/0", "db"))(c).Bind, jc.DeepEquals,
			[]cloud.Address{{Value: "10.2.0.5", Scope: "local-cloud", Interface: "eth1", CIDR: "10.2.0.0/24"}})
		c.Check(must(v.Databag("web/0", relation, "web/0"))(c).Values, jc.DeepEquals,
			map[string]string{"private-address": "10.2.0.5", "ingress-address": "10.2.0.5", "egress-subnets": "10.2.0.5/32"})
		ring := must(v.NetworkInfo("web/0", "ring"))(c)
		c.Check(ring.Ingress, jc.DeepEquals, []string{"web.internal"})
		c.Check(ring.Bind, jc.DeepEquals, []cloud.Address{{Value: "10.1.0.5", Scope: "local-cloud", Interface: "eth0"}})
	})
}

func (s *networkSuite) TestOnlyItsOwnContainerTrustsAHostsBridge(c *gc.C) {
	s.reopen(c, func(args *state.InitializeArgs) { args.Controller.Cloud.Type = "lxd" })
	host := statetest.AddMachine(c, s.Model)
	id := must(s.Model.AddMachine(s.ctx, state.MachineArgs{Placement: "lxd:" + host}))(c).ID
	ok(c, s.Model.SetFirewallRules(s.ctx, agentapi.FirewallRules{Enabled: true, Peers: []netip.Addr{netip.MustParseAddr("10.1.0.5")}}))
	peers := func(id string) (text string) {
		s.view(c, func(v state.ModelView) { text = fmt.Sprint(must(v.Firewall(id))(c).Peers) })
		return text
	}
	behind := func(bridge string) cloud.Instance {
		return cloud.Instance{
			ID: "guest", MachineID: id, Addresses: []cloud.Address{{Value: "10.5.0.7"}}, HostAddresses: []netip.Addr{netip.MustParseAddr(bridge)},
		}
	}
	ok(c, s.Model.SetInstance(s.ctx, id, behind("10.5.0.1")))
	c.Check(peers(id), gc.Equals, "[10.1.0.5 10.5.0.1]")
	c.Check(peers(host), gc.Equals, "[10.1.0.5]")
	must(s.Model.RecordSightings(s.ctx, []agentapi.Sighting{{Instance: behind("10.5.0.2")}}))(c)
	c.Check(peers(id), gc.Equals, "[10.1.0.5 10.5.0.2]")
}
