package store_test

import (
	"context"
	"sync"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/store"
)

type watchSuite struct{ fixture }

var _ = gc.Suite(&watchSuite{})

// woken reports whether change makes a watcher of read run again. The change
// comes either while the watcher's function runs or while it waits.
func (s *watchSuite) woken(c *gc.C, read func(store.Reader), change func(), whileRunning bool) bool {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	result := make(chan error, 1)
	go func() {
		runs := 0
		result <- s.store.Watch(ctx, func(r store.Reader) (bool, error) {
			read(r)
			if runs++; runs == 1 && whileRunning {
				change()
			}
			return runs > 1, nil
		})
	}()
	settled := func() bool { return len(result) > 0 || s.store.Asleep() }
	s.eventually(c, "the watcher waits", settled)
	if !whileRunning {
		change()
		s.eventually(c, "the watcher settles", settled)
	}
	cancel()
	err := <-result
	if err != nil {
		c.Check(err, jc.Satisfies, is(context.Canceled))
	}
	return err == nil
}

func (s *watchSuite) TestWakesOnlyThoseConcerned(c *gc.C) {
	for _, test := range dependencies {
		for _, whileRunning := range []bool{false, true} {
			s.update(c, populate)
			woken := s.woken(c, test.read, func() { s.update(c, test.change) }, whileRunning)
			c.Check(woken, gc.Equals, test.concerns, gc.Commentf("%s, while running: %v", test.about, whileRunning))
		}
	}
	c.Check(s.store.Report()["watchers"], gc.Equals, 0)
}

func (s *watchSuite) TestReloadWakesEveryone(c *gc.C) {
	s.put(c, "b", 1)
	c.Check(s.woken(c, getKey("a"), s.store.Reload, false), jc.IsTrue)
	c.Check(s.woken(c, getKey("a"), s.store.Reload, true), jc.IsTrue)
}

func (s *watchSuite) TestMirrorNoticesCompaction(c *gc.C) {
	behind := s.store.Revision()
	s.put(c, "a", 1)
	s.put(c, "a", 2)
	c.Assert(s.store.Tidy(s.ctx), jc.ErrorIsNil)
	c.Check(s.store.FollowFrom(s.ctx, behind), jc.ErrorIsNil)
}

func (s *watchSuite) TestSeesWholeTransactionsInOrderAcrossCompaction(c *gc.C) {
	const last = 100
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			seen := -1
			c.Check(s.store.Watch(s.ctx, func(r store.Reader) (bool, error) {
				a, _ := store.Get[int](r, "a")
				b, _ := store.Get[int](r, "b")
				c.Check(a, gc.Equals, b)
				c.Check(a, jc.GreaterThan, seen)
				seen = a
				return a == last, nil
			}), jc.ErrorIsNil)
		})
	}
	for n := 1; n <= last; n++ {
		s.update(c, func(tx *store.Tx) { tx.Put("a", n); tx.Put("b", n) })
		if n%25 == 0 {
			c.Check(s.store.Tidy(s.ctx), jc.ErrorIsNil)
		}
	}
	wg.Wait()
}

func (s *watchSuite) TestReadsFromDiskWhatOnlyTheMirrorHasHeardOf(c *gc.C) {
	s.update(c, func(tx *store.Tx) { tx.PutBulk("a", 7) })
	reading, read := make(chan struct{}), make(chan int)
	go func() {
		var n int
		c.Check(s.store.ViewAhead(s.ctx, func(r store.Reader) {
			close(reading)
			n, _ = store.GetBulk[int](r, "a")
		}), jc.ErrorIsNil)
		read <- n
	}()
	<-reading
	s.put(c, "b", 1)
	c.Check(<-read, gc.Equals, 7)
}

func (s *watchSuite) TestEndsWithTheStore(c *gc.C) {
	err := s.store.Watch(s.ctx, func(store.Reader) (bool, error) {
		s.store.Kill()
		return false, nil
	})
	c.Check(err, jc.Satisfies, is(store.ErrClosed))
	c.Check(s.store.Update(s.ctx, increment), jc.Satisfies, is(store.ErrClosed))
	c.Check(s.store.Quorum(), jc.Satisfies, is(store.ErrClosed))
}
