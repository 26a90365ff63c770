package store_test

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/store"
)

type subscriptionSuite struct{ fixture }

var _ = gc.Suite(&subscriptionSuite{})

// counted is a Subscription that counts its wakes.
type counted struct {
	*store.Subscription
	wakes atomic.Int64
}

func (s *subscriptionSuite) subscribe() *counted {
	sub := &counted{}
	sub.Subscription = s.store.Subscribe(func() { sub.wakes.Add(1) })
	return sub
}

func (s *subscriptionSuite) read(sub *counted, key string) error {
	return sub.Read(s.ctx, func(r store.Reader) error {
		getKey(key)(r)
		return nil
	})
}

// woken counts the wakes so far. Counting the watchers waits for any that are being given out.
func (s *subscriptionSuite) woken(sub *counted) int64 {
	s.store.Figures()
	return sub.wakes.Swap(0)
}

func (s *subscriptionSuite) TestWakesOnceForEachRead(c *gc.C) {
	sub := s.subscribe()
	c.Assert(s.read(sub, "a"), jc.ErrorIsNil)
	c.Check(sub.Stale(), jc.IsFalse)
	s.put(c, "a", 1)
	s.put(c, "a", 2)
	c.Check(s.woken(sub), gc.Equals, int64(1))
	c.Check(sub.Stale(), jc.IsTrue)

	c.Assert(s.read(sub, "b"), jc.ErrorIsNil)
	s.put(c, "a", 3)
	c.Check(s.woken(sub), gc.Equals, int64(0))

	sub.Close()
	c.Assert(s.read(sub, "b"), jc.ErrorIsNil)
	s.put(c, "b", 1)
	c.Check(s.woken(sub), gc.Equals, int64(0))
	c.Check(s.store.Figures().Watchers, gc.Equals, 0)
}

func (s *subscriptionSuite) TestManyThatShareKeysComeAndGo(c *gc.C) {
	random := rand.New(rand.NewPCG(1, 2))
	key := func() string { return fmt.Sprint("key", random.IntN(3)) }
	subs, watching := make([]*counted, 20), map[*counted]string{}
	for round := range 50 {
		changed := key()
		for i, sub := range subs {
			if sub != nil && random.IntN(3) == 0 {
				sub.Close()
				sub = nil
			}
			if sub == nil {
				sub = s.subscribe()
			}
			if subs[i] = sub; sub.Stale() {
				watching[sub] = key()
				c.Assert(s.read(sub, watching[sub]), jc.ErrorIsNil)
			}
		}
		s.put(c, changed, round)
		for _, sub := range subs {
			c.Assert(s.woken(sub) == 1, gc.Equals, watching[sub] == changed)
		}
		c.Assert(s.store.Figures().Watchers, gc.Equals, len(subs))
	}
}

func (s *subscriptionSuite) TestEndsWithTheStore(c *gc.C) {
	sub := s.subscribe()
	c.Assert(sub.Read(s.ctx, func(store.Reader) error { return nil }), jc.ErrorIsNil)
	c.Assert(s.store.Close(), jc.ErrorIsNil)
	c.Check(s.woken(sub), gc.Equals, int64(1))
	c.Check(s.read(sub, "a"), jc.Satisfies, is(store.ErrClosed))
}
