package machinelock_test

import (
	"context"
	"sync"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/machinelock"
)

func (s *lockSuite) queue(c *gc.C) (names []string) {
	queue, err := s.lock.Inspect()
	c.Assert(err, jc.ErrorIsNil)
	if queue.Holder != nil {
		names = append(names, "held by "+queue.Holder.String())
	}
	for _, waiter := range queue.Waiters {
		names = append(names, waiter.String())
	}
	return names
}

func (s *lockSuite) TestInspectShowsOnlyThoseWhoAreStillThere(c *gc.C) {
	c.Check(s.queue(c), gc.HasLen, 0)
	held := s.acquire(c)
	c.Assert(held.Announce("db/0", "running install hook"), jc.ErrorIsNil)

	ctx, giveUp := context.WithCancel(context.Background())
	var waiters sync.WaitGroup
	for _, name := range []string{"web/1", "web/0"} {
		waiting := make(chan struct{})
		tell := sync.OnceFunc(func() { close(waiting) })
		waiters.Go(func() {
			_, err := s.lock.For(name, "a hook").Acquire(ctx, func(machinelock.Holder) error { tell(); return nil })
			c.Check(err, gc.Equals, context.Canceled)
		})
		<-waiting
	}
	c.Check(s.queue(c), jc.DeepEquals, []string{"held by db/0 (running install hook)", "web/1 (a hook)", "web/0 (a hook)"})
	giveUp()
	waiters.Wait()
	c.Check(s.queue(c), jc.DeepEquals, []string{"held by db/0 (running install hook)"})
	held.Release()
}
