package pki_test

import (
	"crypto/x509"
	"testing"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/pki"
)

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct {
	now    time.Time
	ca     *pki.CA
	server pki.KeyPair
}

var _ = gc.Suite(&suite{})

func (s *suite) SetUpTest(c *gc.C) {
	s.now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	made, err := pki.NewCA("api", s.now)
	c.Assert(err, jc.ErrorIsNil)
	s.ca, err = pki.ParseCA(made.PEM().Cert, made.PEM().Key)
	c.Assert(err, jc.ErrorIsNil)
	s.server, err = s.ca.IssueServer(s.now, "127.1.2.3", "::1", "ctl.example", "localhost")
	c.Assert(err, jc.ErrorIsNil)
}

func parse(c *gc.C, pair pki.KeyPair) *x509.Certificate {
	cert, err := pair.TLS()
	c.Assert(err, jc.ErrorIsNil)
	return cert.Leaf
}

func (s *suite) verify(c *gc.C, ca *pki.CA, name string, at time.Time) error {
	config, err := pki.ClientConfig(ca.PEM().Cert)
	c.Assert(err, jc.ErrorIsNil)
	_, err = parse(c, s.server).Verify(x509.VerifyOptions{Roots: config.RootCAs, DNSName: name, CurrentTime: at})
	return err
}

func (s *suite) TestServerIsKnownByItsNamesOnly(c *gc.C) {
	for _, name := range []string{"juju-apiserver", "localhost", "127.1.2.3", "::1", "ctl.example"} {
		c.Check(s.verify(c, s.ca, name, s.now), jc.ErrorIsNil)
	}
	c.Check(s.verify(c, s.ca, pki.PeerName, s.now), gc.NotNil)
}

func (s *suite) TestOtherAuthorityIsRefused(c *gc.C) {
	other, err := pki.NewCA("api", s.now)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(s.verify(c, other, pki.ServerName, s.now), gc.ErrorMatches, ".*unknown authority.*")
	_, err = pki.ParseCA(s.ca.PEM().Cert, other.PEM().Key)
	c.Check(err, gc.ErrorMatches, "cannot load certificate authority: .*does not match.*")
}

func (s *suite) TestValidToASlowClock(c *gc.C) {
	c.Check(s.verify(c, s.ca, pki.ServerName, s.now.Add(-48*time.Hour)), jc.ErrorIsNil)
}

func (s *suite) TestKeyIdentifiersForStrictVerifiers(c *gc.C) {
	root := parse(c, s.ca.PEM())
	c.Check(root.SubjectKeyId, gc.Not(gc.HasLen), 0)
	c.Check(parse(c, s.server).AuthorityKeyId, jc.DeepEquals, root.SubjectKeyId)
}

func (s *suite) TestBadInput(c *gc.C) {
	_, err := pki.ParseCA(s.server.Cert, s.server.Key)
	c.Check(err, gc.ErrorMatches, `.*"juju-apiserver" may not sign certificates`)
	_, err = pki.ClientConfig("text")
	c.Check(err, gc.ErrorMatches, "cannot read CA certificate: .*")
}
