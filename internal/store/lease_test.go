package store_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/store"
)

type leaseSuite struct{ fixture }

var _ = gc.Suite(&leaseSuite{})

func (s *leaseSuite) claim(c *gc.C, holder string, duration time.Duration) bool {
	granted, err := s.store.Claim(s.ctx, "lead", holder, duration)
	c.Check(err, jc.ErrorIsNil)
	return granted
}

func (s *leaseSuite) TestOneOfManyClaimantsWins(c *gc.C) {
	var winners atomic.Int32
	var wg sync.WaitGroup
	for i := range 10 {
		wg.Go(func() {
			if s.claim(c, fmt.Sprint(i), time.Hour) {
				winners.Add(1)
			}
		})
	}
	wg.Wait()
	c.Check(winners.Load(), gc.Equals, int32(1))
	made, err := s.store.Client().Leases(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	// The losers make none, but a grant that is slow to be answered is sent again.
	c.Check(len(made.Leases), jc.LessThan, 4)
}

func (s *leaseSuite) TestRenewalWritesNothingEvenAfterRestart(c *gc.C) {
	c.Assert(s.claim(c, "a", time.Hour), jc.IsTrue)
	before := s.store.Revision()
	s.reopen(c)
	c.Check(s.claim(c, "b", time.Hour), jc.IsFalse)
	c.Check(s.claim(c, "a", time.Hour), jc.IsTrue)
	c.Check(s.store.Revision(), gc.Equals, before)
}

func (s *leaseSuite) TestOnlyTheHolderReleases(c *gc.C) {
	c.Assert(s.claim(c, "a", time.Hour), jc.IsTrue)
	c.Assert(s.store.Release(s.ctx, "lead", "b"), jc.ErrorIsNil)
	c.Check(s.claim(c, "b", time.Hour), jc.IsFalse)
	c.Assert(s.store.Release(s.ctx, "lead", "a"), jc.ErrorIsNil)
	c.Check(s.claim(c, "b", time.Hour), jc.IsTrue)
}

func (s *leaseSuite) TestLapsesUnlessLengthened(c *gc.C) {
	c.Assert(s.claim(c, "a", time.Second), jc.IsTrue)
	c.Assert(s.claim(c, "a", time.Hour), jc.IsTrue)
	granted, err := s.store.Claim(s.ctx, "brief", "a", time.Second)
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(granted, jc.IsTrue)
	c.Assert(s.store.Watch(s.ctx, func(r store.Reader) (bool, error) {
		_, held := store.Holder(r, "brief")
		return !held, nil
	}), jc.ErrorIsNil)
	c.Check(s.claim(c, "b", time.Hour), jc.IsFalse)
}

func (s *leaseSuite) TestFencesAWriteUnderWay(c *gc.C) {
	c.Assert(s.claim(c, "a", time.Hour), jc.IsTrue)
	err := s.store.Update(s.ctx, func(tx *store.Tx) error {
		if err := tx.RequireLease("lead", "a"); err != nil {
			return err
		}
		s.update(c, func(tx *store.Tx) { tx.DropLease("lead") })
		return increment(tx)
	})
	c.Check(err, jc.Satisfies, is(store.ErrLeaseNotHeld))
	c.Check(s.number(c, "counter"), gc.Equals, 0)
}
