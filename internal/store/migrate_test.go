package store_test

import (
	"context"
	"fmt"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	clientv3 "go.etcd.io/etcd/client/v3"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/store"
)

// migrateSuite has a store of the first format, run by a release that knows the second.
type migrateSuite struct{ fixture }

var _ = gc.Suite(&migrateSuite{})

func (s *migrateSuite) SetUpTest(c *gc.C) {
	s.fixture.SetUpTest(c)
	s.put(c, "old", 1)
	s.config.Format = 2
	s.reopen(c)
}

func noWrites(*store.Tx) error { return nil }

func migration(run func(*store.Tx) error) []store.Migration {
	return []store.Migration{{Description: "renumber", Run: run}}
}

// spread replaces the record "old" with n others, and one that is not mirrored.
func spread(n int) func(*store.Tx) error {
	return func(tx *store.Tx) error {
		tx.Delete("old")
		for i := range n {
			tx.Put(fmt.Sprint("new/", i), i)
		}
		tx.PutBulk("bulk", n)
		return nil
	}
}

func (s *migrateSuite) describe(r store.Reader) string {
	bulk, _ := store.GetBulk[int](r, "bulk")
	return fmt.Sprintf("format %d, old %t, new %d, bulk %d", store.Format(r), store.Has(r, "old"), len(store.Keys(r, "new/")), bulk)
}

const unmigrated = "format 1, old true, new 0, bulk 0"

func (s *migrateSuite) check(c *gc.C, want string) {
	s.view(c, func(r store.Reader) { c.Check(s.describe(r), gc.Equals, want) })
}

func (s *migrateSuite) awaitEmptyStaging(c *gc.C) {
	s.eventually(c, "nothing to be staged", func() bool {
		staged, err := s.store.Client().Get(s.ctx, "s/", clientv3.WithPrefix(), clientv3.WithCountOnly())
		return err == nil && staged.Count == 0
	})
}

func (s *migrateSuite) TestRehearsalChangesNothingAndHoldsNobodyUp(c *gc.C) {
	err := s.store.Rehearse(s.ctx, migration(func(tx *store.Tx) error {
		s.put(c, "meanwhile", 1)
		c.Check(store.Has(tx, "meanwhile"), jc.IsFalse)
		return spread(3)(tx)
	}))
	c.Check(err, jc.ErrorIsNil)
	s.check(c, unmigrated)
	err = s.store.Rehearse(s.ctx, migration(func(*store.Tx) error { return errors.New("odd record") }))
	c.Check(err, gc.ErrorMatches, "cannot renumber, for format 2: odd record")
}

func (s *migrateSuite) TestReadersSeeAllOfALargeMigrationOrNone(c *gc.C) {
	const n = store.MaxWrites + 1
	migrated := fmt.Sprintf("format 2, old false, new %d, bulk %[1]d", n)
	last := make(chan string)
	go func() {
		var seen string
		_ = s.store.Watch(s.ctx, func(r store.Reader) (bool, error) {
			seen = s.describe(r)
			return seen != unmigrated, nil
		})
		last <- seen
	}()
	c.Check(s.store.Migrate(s.ctx, migration(spread(n)), noWrites, increment), jc.ErrorIsNil)
	c.Check(<-last, gc.Equals, migrated)
	c.Check(s.number(c, "counter"), gc.Equals, 1)
	s.awaitEmptyStaging(c)

	c.Assert(s.store.Close(), jc.ErrorIsNil)
	earlier := s.config
	earlier.Format = 1
	_, err := store.Open(s.ctx, earlier)
	c.Check(err, jc.Satisfies, is(store.ErrNewerFormat))
	s.store = s.open(c, s.config)
	s.check(c, migrated)
}

func (s *migrateSuite) TestWritesWaitAndApplyAfterwards(c *gc.C) {
	written := make(chan error)
	err := s.store.Migrate(s.ctx, migration(func(tx *store.Tx) error {
		tried := make(chan struct{}, 100)
		go func() {
			written <- s.store.Update(s.ctx, func(tx *store.Tx) error {
				tried <- struct{}{}
				return increment(tx)
			})
		}()
		<-tried
		granted, err := s.store.Claim(s.ctx, "primary", "0", time.Hour)
		c.Check(granted, jc.IsTrue)
		tx.Put("counter", 10)
		return err
	}), noWrites, noWrites)
	c.Check(err, jc.ErrorIsNil)
	c.Check(<-written, jc.ErrorIsNil)
	c.Check(s.number(c, "counter"), gc.Equals, 11)
}

func (s *migrateSuite) TestWriteBegunBeforeThePauseIsMadeAgain(c *gc.C) {
	first := true
	s.update(c, func(tx *store.Tx) {
		if first {
			first = false
			c.Check(s.store.Migrate(s.ctx, migration(spread(1)), noWrites, noWrites), jc.ErrorIsNil)
			tx.Put("layout", 1)
		} else {
			tx.Put("layout", 2)
		}
	})
	c.Check(s.number(c, "layout"), gc.Equals, 2)
}

func (s *migrateSuite) TestFailureStaysPausedAcrossARestartUntilResumed(c *gc.C) {
	err := s.store.Migrate(s.ctx, migration(spread(3)), noWrites, func(*store.Tx) error { return errors.New("no") })
	c.Check(err, gc.ErrorMatches, "no")
	s.config.Format = 1
	s.reopen(c)
	ctx, cancel := context.WithCancel(s.ctx)
	err = s.store.Update(ctx, func(tx *store.Tx) error {
		c.Check(store.Paused(tx), jc.IsTrue)
		defer time.AfterFunc(10*time.Millisecond, cancel)
		return increment(tx)
	})
	c.Check(err, jc.Satisfies, is(context.Canceled))
	cancel()

	s.update(c, (*store.Tx).Resume)
	s.put(c, "counter", 5)
	s.check(c, unmigrated)
}

func (s *migrateSuite) TestResumeCallsItOff(c *gc.C) {
	err := s.store.Migrate(s.ctx, migration(func(tx *store.Tx) error {
		// As if an earlier batch had been staged.
		_, err := s.store.Client().Put(s.ctx, "s/m/r/new/9", "9")
		c.Check(err, jc.ErrorIsNil)
		s.update(c, (*store.Tx).Resume)
		return spread(3)(tx)
	}), noWrites, noWrites)
	c.Check(err, gc.ErrorMatches, "cannot stage the migration: the migration was called off, or taken over")
	s.awaitEmptyStaging(c)
	s.check(c, unmigrated)
}

// switchByHand leaves the store as a member does that dies just after the switch.
func (s *migrateSuite) switchByHand() error {
	_, err := s.store.Client().Txn(s.ctx).Then(
		clientv3.OpPut("s/m/r/new/0", "0"), clientv3.OpPut("s/m/r/old", ""),
		clientv3.OpPut("m/gate", `{"format":2,"settling":true}`), clientv3.OpPut("format", "2"),
	).Commit()
	return err
}

func (s *migrateSuite) TestEarlierReleaseStopsAtTheSwitchAndALaterOneFinishes(c *gc.C) {
	s.config.Format = 1
	s.reopen(c)
	// The store may stop before it answers.
	_ = s.switchByHand()
	c.Check(s.store.Wait(), jc.Satisfies, is(store.ErrNewerFormat))
	s.config.Format = 2
	s.store = s.open(c, s.config)
	s.check(c, "format 2, old false, new 1, bulk 0")
}
