package store_test

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/store"
)

func (s *membersSuite) TestDefragmentsInTurnAndOnlyWithQuorumToSpare(c *gc.C) {
	s.config.Quota = 16 << 20
	s.reopen(c)
	second, _ := s.grow(c, "second")
	defer second.Close()
	third, _ := s.grow(c, "third")
	defer third.Close()
	write := func(fn func(*store.Tx)) {
		s.retry(c, func(ctx context.Context) error {
			return s.store.Update(ctx, func(tx *store.Tx) error { fn(tx); return nil })
		})
	}
	write(func(tx *store.Tx) {
		for i := range 16 {
			tx.PutBulk(fmt.Sprint("large/", i), strings.Repeat("x", 128<<10))
		}
	})
	write(func(tx *store.Tx) { tx.DeleteBulkPrefix("large/"); tx.Put("kept", 1) })
	waits := func(member *store.Store, reason string) {
		s.eventually(c, reason, func() bool {
			_ = s.store.Tidy(s.ctx)
			freed, err := member.Defragment(s.ctx)
			c.Assert(freed, gc.Equals, int64(0))
			return errors.Is(err, errors.NotYetAvailable) && strings.Contains(err.Error(), reason)
		})
	}

	s.retry(c, func(ctx context.Context) error {
		_, err := third.Claim(ctx, store.DefragmentLease, "third", time.Hour)
		return err
	})
	waits(s.store, "another controller's turn")
	s.retry(c, func(ctx context.Context) error { return third.Release(ctx, store.DefragmentLease, "third") })
	s.eventually(c, "the file shrinks", func() bool {
		freed, _ := s.store.Defragment(s.ctx)
		return freed > 1<<20
	})
	c.Check(s.read(c, s.store, "kept"), gc.Equals, 1)

	s.retry(c, func(ctx context.Context) error { return third.Release(ctx, store.DefragmentLease, s.config.Name) })
	c.Assert(third.Close(), jc.ErrorIsNil)
	waits(second, "too few to keep quorum")
}
