package controller

import (
	"crypto/tls"
	"time"

	"github.com/juju/clock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/clocktest"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/pki/pkitest"
	"github.com/grigri-dev/grigri/internal/state"
)

func (s *suite) TestCertificatesThatExpiredWhileOffOrRunningAreRenewed(c *gc.C) {
	serving := s.conf.Serving
	ca := pkitest.Ending(c, pki.KeyPair{Cert: s.conf.CACert, Key: serving.CAPrivateKey}, "Grigri", time.Now().Add(-clocktest.Year))
	expired, err := ca.IssueServer(time.Now().Add(-11*clocktest.Year), "127.0.0.1")
	c.Assert(err, jc.ErrorIsNil)
	s.conf.CACert, serving.PeerCACert, serving.Cert, serving.PrivateKey = ca.PEM().Cert, ca.PEM().Cert, expired.Cert, expired.Key
	date := clocktest.New(clock.WallClock, 0)
	s.env = agenttest.Env(c, s.conf)
	s.env.Clock = date
	c.Assert(s.bootstrap(c), jc.ErrorIsNil)
	s.start(c)
	st := s.backend(c).state
	s.awaitStarted(c, st)

	lasting, err := ca.Lasting()
	c.Assert(err, jc.ErrorIsNil)
	agenttest.Await(c, "new machines to be given a CA with no end", func() bool {
		controller, err := state.Read(s.ctx, st, state.View.Controller)
		return err == nil && controller.CACert == lasting
	})

	date.Set(20 * clocktest.Year)
	// Hosts that agree with the controller, and hosts that do not, are all served.
	for _, now := range []func() time.Time{date.Now, time.Now} {
		config, err := pki.ClientConfig(s.conf.CACert)
		c.Assert(err, jc.ErrorIsNil)
		config.Time = now
		conn, err := tls.Dial("tcp", s.conf.APIAddresses[0], config)
		c.Assert(err, jc.ErrorIsNil)
		c.Check(conn.Close(), jc.ErrorIsNil)
	}
	saved, err := servingPair(agenttest.Saved(c, s.conf)).TLS()
	c.Assert(err, jc.ErrorIsNil)
	c.Check(pki.Due(saved.Leaf, date.Now()), jc.IsFalse)
	c.Check(saved.Leaf.VerifyHostname("127.0.0.1"), jc.ErrorIsNil)
	c.Check(s.backends, gc.HasLen, 0, gc.Commentf("the store must not restart"))
}
