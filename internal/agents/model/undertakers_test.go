package model

import (
	"net/netip"
	"slices"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/state"
)

func (s *lxdSuite) TestADeadContainerGoesAndItsAddressIsTrustedNoMore(c *gc.C) {
	const container, address = "0/lxd/0", "10.9.0.7"
	awaitTrusted := func(want bool) {
		s.await(c, func(v state.ModelView) bool {
			firewall, err := v.Firewall("0")
			return err == nil && slices.Contains(firewall.Peers, netip.MustParseAddr(address)) == want
		})
	}
	c.Assert(s.model.UpdateConfig(s.ctx, map[string]any{config.FirewallModeKey: config.FirewallInstance}, nil), jc.ErrorIsNil)
	_, err := s.model.AddMachine(s.ctx, state.MachineArgs{Placement: "lxd:"})
	c.Assert(err, jc.ErrorIsNil)
	instance := cloud.Instance{ID: "guest", Addresses: []cloud.Address{{Value: address, Scope: "local-cloud"}}}
	c.Assert(s.model.SetInstance(s.ctx, container, instance), jc.ErrorIsNil)
	s.start(c)
	awaitTrusted(true)

	// As the container's agent and then its host's would.
	s.destroyMachine(c, container)
	c.Assert(s.model.EnsureMachineDead(s.ctx, container), jc.ErrorIsNil)
	c.Assert(s.model.MarkMachineForRemoval(s.ctx, container), jc.ErrorIsNil)
	s.await(c, func(v state.ModelView) bool { return !v.HasContainers("0") })
	awaitTrusted(false)
}
