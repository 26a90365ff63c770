package pki_test

import (
	"crypto/x509"
	"time"

	"github.com/juju/clock/testclock"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/pki/pkitest"
)

func (s *suite) TestOnlyAClockYearsAheadRefusesAndIsBlamed(c *gc.C) {
	c.Check(s.verify(c, s.ca, pki.ServerName, time.Unix(1, 0)), jc.ErrorIsNil)
	c.Check(s.verify(c, s.ca, pki.ServerName, s.now.AddDate(9, 0, 0)), jc.ErrorIsNil)
	late := s.now.AddDate(11, 0, 0)
	err := pki.BlameClock(s.verify(c, s.ca, pki.ServerName, late), late)
	c.Check(errors.Is(err, pki.ErrClock), jc.IsTrue)
	c.Check(err, gc.ErrorMatches, "a clock is wrong: this host's says 2041-01-01, .* ends on 2040-01-01")

	other := s.verify(c, s.ca, "stranger", s.now)
	c.Check(pki.BlameClock(other, s.now), gc.Equals, other)
}

func (s *suite) TestAuthorityOutlastsAnyController(c *gc.C) {
	late := s.now.AddDate(500, 0, 0)
	var err error
	s.server, err = s.ca.IssueServer(late)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(s.verify(c, s.ca, pki.ServerName, late), jc.ErrorIsNil)
}

func (s *suite) TestDatedAuthorityStaysTrustedAndIsRenewedForOthers(c *gc.C) {
	dated := pkitest.Ending(c, s.ca.PEM(), "Grigri", s.now.AddDate(-1, 0, 0))
	c.Check(s.verify(c, dated, pki.ServerName, s.now), jc.ErrorIsNil)

	strictly := func(caPEM string) error {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(caPEM))
		_, err := parse(c, s.server).Verify(x509.VerifyOptions{Roots: roots, CurrentTime: s.now})
		return err
	}
	c.Check(strictly(dated.PEM().Cert), gc.ErrorMatches, ".*expired.*")
	lasting, err := dated.Lasting()
	c.Assert(err, jc.ErrorIsNil)
	c.Check(strictly(lasting), jc.ErrorIsNil)
	again, err := dated.Lasting()
	c.Assert(err, jc.ErrorIsNil)
	c.Check(again, gc.Equals, lasting)
}

func (s *suite) TestAnOperatorsAuthorityKeepsItsDates(c *gc.C) {
	theirs := pkitest.Ending(c, s.ca.PEM(), "Example", s.now.AddDate(-1, 0, 0))
	var err error
	s.server, err = theirs.IssueServer(s.now)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(pki.BlameClock(s.verify(c, theirs, pki.ServerName, s.now), s.now), gc.ErrorMatches, "x509: .*expired.*")
	lasting, err := theirs.Lasting()
	c.Assert(err, jc.ErrorIsNil)
	c.Check(lasting, gc.Equals, theirs.PEM().Cert)
}

func (s *suite) TestPeerCertificateRenewsAtHalfItsLife(c *gc.C) {
	clk := testclock.NewClock(s.now)
	get := s.ca.PeerCertificate(clk)
	for _, step := range []struct{ years, ends int }{{0, 2040}, {4, 2040}, {6, 2046}, {30, 2070}} {
		clk.Advance(s.now.AddDate(step.years, 0, 0).Sub(clk.Now()))
		cert, err := get()
		c.Assert(err, jc.ErrorIsNil)
		c.Check(cert.Leaf.NotAfter.Year(), gc.Equals, step.ends)
	}
}
