//go:build system

package system

import (
	"slices"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
)

// haSuite runs controllers on three hosts.
type haSuite struct{ natSuite }

var _ = gc.Suite(&haSuite{})

func (s *haSuite) TestOnLXD(c *gc.C) {
	before := lxdFootprint(c)
	s.bootstrap(c, "ha", "--config", "firewall-mode=instance")
	s.Run(c, "enable-ha")
	machines := s.AwaitVoters(c, "0", "1", "2")
	for _, machine := range machines {
		c.Check(lxc(c, "config", "show", machine.InstanceID), gc.Not(jc.Contains), "PRIVATE KEY")
		c.Check(lxc(c, "config", "device", "get", machine.InstanceID, "eth0", "ipv4.address"), gc.Equals, machine.Address)
	}

	c.Log("With the first one frozen, another reaches LXD.")
	lxc(c, "pause", machines["0"].InstanceID)
	s.Await(c, "its container to go", func() bool {
		// The failover may cut a request short.
		s.Try("remove-machine", "-m", "controller", "0", "--force", "--no-wait", "--no-prompt")
		return !slices.Contains(containers(c), machines["0"].InstanceID)
	})
	s.AwaitVoters(c, "1", "2")

	s.Run(c, "destroy-controller", "ha", "--no-prompt")
	c.Check(lxdFootprint(c), jc.DeepEquals, before)
}

// Each host is behind a NAT of its own, so the others know it only by the address that it is given.
func (s *haSuite) TestOnEnrolledHosts(c *gc.C) {
	sites := []site{newSite("north", 1), newSite("south", 2), newSite("west", 3)}
	for _, at := range sites {
		s.build(c, at)
		s.trust(c, at)
	}
	s.Run(c, append([]string{"bootstrap", "manual/operator@north", "ha", "--private-address", sites[0].public}, offline...)...)
	c.Check(s.Try("enable-ha").Stderr, jc.Contains, "the manual cloud starts no machines")
	for _, at := range sites[1:] {
		s.Run(c, "add-machine", "-m", "controller", "ssh:operator@"+at.name, "--private-address", at.public)
	}
	c.Check(s.Run(c, "enable-ha", "--to", "1,2"), gc.Equals, "maintaining machines: 0\nconverting machines: 1, 2")
	s.AwaitVoters(c, "0", "1", "2")

	s.Run(c, "destroy-controller", "ha", "--no-prompt")
	for _, at := range sites {
		awaitInside(c, at.name, `[ -z "$(`+traces+`)" ]`)
	}
}
