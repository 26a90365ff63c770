package uniter_test

import (
	"fmt"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

func (s *toolsSuite) openPorts(c *gc.C) string {
	return statetest.Read(c, s.Model, func(v state.ModelView) string { return fmt.Sprint(v.OpenPorts("web/0")) })
}

func (s *toolsSuite) TestNetworkTranscript(c *gc.C) {
	web := s.deploy(c, s.charm("web", "provides: {site: http}", "extra-bindings: {admin: null}"), 1)[0]
	address := cloud.Address{Value: "127.0.0.1", Scope: "local-cloud", Interface: "eth0", MAC: "00:16:3e:00:00:01", CIDR: "127.0.0.0/8"}
	c.Assert(s.Model.SetMachineAddresses(ctx, "0", "host", []cloud.Address{address}), jc.ErrorIsNil)
	s.replay(c, "install", "network.txt", func() { web.start(c) })
	web.expect(c, setup...)
	c.Check(s.openPorts(c), gc.Equals, "map[80/tcp:[admin juju-info] 8000-8010/udp:[site]]")
}

func (s *toolsSuite) TestAFailedHookOpensNothing(c *gc.C) {
	s.on(c, "install", "open-port 80; exit 1")
	web := s.deploy(c, s.charm("web"), 1)[0].start(c)
	await(c, "the hook to fail", func() bool { return web.status(c).Agent.Status == "error" })
	c.Check(s.openPorts(c), gc.Equals, "map[]")
}
