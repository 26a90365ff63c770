package controller

import (
	"crypto/tls"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/names"
)

func (s *suite) TestCertificateFollowsTheMachinesAddresses(c *gc.C) {
	// Agents dial the private address first, so they never try the public one.
	const private, public = "127.0.0.2", "127.0.0.77"
	verifies := func(host string) bool {
		config, err := pki.ClientConfig(s.conf.CACert)
		c.Assert(err, jc.ErrorIsNil)
		config.ServerName = host
		conn, err := tls.Dial("tcp", s.conf.APIAddresses[0], config)
		return err == nil && conn.Close() == nil
	}
	c.Assert(s.bootstrap(c), jc.ErrorIsNil)
	s.start(c)
	st := s.backend(c).state
	s.awaitStarted(c, st)
	conn, err := api.Open(s.ctx, api.Info{
		Addrs: s.conf.APIAddresses, CACert: s.conf.CACert, Tag: names.NewUserTag("admin"), Password: statetest.AdminPassword,
	}, api.DialOpts{Timeout: agenttest.Patience})
	c.Assert(err, jc.ErrorIsNil)
	defer conn.Close()
	c.Check(verifies(public), jc.IsFalse)

	model := st.Model(statetest.ControllerModelUUID)
	c.Assert(model.GiveAddresses(s.ctx, "0", new(public), new(private)), jc.ErrorIsNil)
	agenttest.Await(c, "TLS to verify against the new address", func() bool { return verifies(public) })
	saved, err := servingPair(agenttest.Saved(c, s.conf)).TLS()
	c.Assert(err, jc.ErrorIsNil)
	c.Check(saved.Leaf.VerifyHostname(public), jc.ErrorIsNil)

	c.Assert(model.GiveAddresses(s.ctx, "0", new(""), nil), jc.ErrorIsNil)
	agenttest.Await(c, "the withdrawn address to go", func() bool { return !verifies(public) })
	c.Check(verifies(pki.ServerName), jc.IsTrue)
	_, err = conn.Models(s.ctx)
	c.Check(err, jc.ErrorIsNil, gc.Commentf("a connection must outlast its certificate"))
}
