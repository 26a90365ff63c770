package unit

import (
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
)

// A host that wakes from a suspend sees only its date jump, though its lease has lapsed.
func (s *trackerSuite) TestLeaderAsksAgainAfterItsClockJumpsAhead(c *gc.C) {
	s.become(c, true)
	s.date.Set(3 * time.Hour)
	answer := s.isLeader(c)
	s.become(c, false)
	c.Check(next(c, answer), jc.IsFalse)
}

func (s *trackerSuite) TestSettingTheClockBackProlongsNoPromise(c *gc.C) {
	s.become(c, true)
	s.date.Set(-3 * time.Hour)
	c.Assert(s.clock.WaitAdvance(leaseDuration-promise+time.Second, patience, 1), jc.ErrorIsNil)
	next(c, s.claims)
	answer := s.isLeader(c)
	s.become(c, false)
	c.Check(next(c, answer), jc.IsFalse)
}
