package store_test

import (
	"time"

	"github.com/juju/clock"
	"github.com/juju/clock/testclock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/clocktest"
	"github.com/grigri-dev/grigri/internal/pki/pkitest"
	"github.com/grigri-dev/grigri/internal/store"
)

// renewalClock leaves it to the test when the certificate is looked at.
type renewalClock struct {
	clock.Clock
	manual clock.Clock
}

func (r renewalClock) NewTimer(d time.Duration) clock.Timer {
	if d == store.RenewalPoll {
		return r.manual.NewTimer(d)
	}
	return r.Clock.NewTimer(d)
}

// etcd checks dates by the real clock, so the member begins in the past, and its certificate and CA have really expired.
func (s *membersSuite) TestCertificateIsRenewedInARunningMember(c *gc.C) {
	date, manual := clocktest.New(clock.WallClock, -11*clocktest.Year), testclock.NewClock(time.Now())
	s.config.PeerCA = pkitest.Ending(c, s.config.PeerCA.PEM(), "Grigri", time.Now().Add(-clocktest.Year))
	s.config.Clock = renewalClock{date, manual}
	s.config.Dir, s.config.Create = c.MkDir(), true
	s.reopen(c)
	s.config.Clock = clock.WallClock
	s.put(c, "before", 1)
	c.Assert(s.store.Figures().CertificateEnds.Before(time.Now()), jc.IsTrue)

	date.Set(0)
	c.Assert(manual.WaitAdvance(store.RenewalPoll, time.Minute, 1), jc.ErrorIsNil)
	s.eventually(c, "the certificate is renewed", func() bool { return s.store.Figures().CertificateEnds.After(time.Now()) })
	second := s.open(c, s.admit(c, "second"))
	defer second.Close()
	c.Check(s.read(c, second, "before"), gc.Equals, 1)
}

func (s *storeSuite) TestLeaseOutlastsJumpsOfTheClock(c *gc.C) {
	date := clocktest.New(clock.WallClock, 0)
	s.config.Clock = date
	s.reopen(c)
	for _, offset := range []time.Duration{0, 5 * time.Hour, -5 * time.Hour} {
		date.Set(offset)
		for _, holder := range []string{"first", "second"} {
			granted, err := s.store.Claim(s.ctx, "leader", holder, time.Hour)
			c.Assert(err, jc.ErrorIsNil)
			c.Check(granted, gc.Equals, holder == "first")
		}
	}
}

func (s *storeSuite) TestAStartRenewsOnlyWhatIsDue(c *gc.C) {
	ends := func(offset time.Duration) time.Time {
		s.config.Clock = clocktest.New(clock.WallClock, offset)
		s.reopen(c)
		return s.store.Figures().CertificateEnds
	}
	first := s.store.Figures().CertificateEnds
	c.Check(ends(-40*clocktest.Year), gc.Equals, first)
	c.Check(ends(11*clocktest.Year).After(first.AddDate(10, 0, 0)), jc.IsTrue)
}
