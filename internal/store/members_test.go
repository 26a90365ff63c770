package store_test

import (
	"context"
	"net"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/internal/store/storetest"
)

// membersSuite starts from a store of one that others can reach.
type membersSuite struct{ fixture }

var _ = gc.Suite(&membersSuite{})

func (s *membersSuite) SetUpTest(c *gc.C) {
	s.fixture.SetUpTest(c)
	s.config = storetest.Config(c)
	s.config.PeerAddress, s.config.Ephemeral = freeAddress(c), false
	s.reopen(c)
	s.config.Create = false
}

// retry repeats a step that an election, or a member that is behind, can refuse.
func (f *fixture) retry(c *gc.C, step func(context.Context) error) {
	f.eventually(c, "the step succeeds", func() bool { return step(f.ctx) == nil })
}

// admit returns the configuration of a new learner.
func (f *fixture) admit(c *gc.C, name string) store.Config {
	config := f.config
	config.Dir, config.Name, config.PeerAddress = c.MkDir(), name, freeAddress(c)
	config.Create, config.Join = false, []string{f.config.PeerAddress}
	f.await(c, name, func(m store.Member) bool { return m.Name != "" }, func(ctx context.Context) error {
		return f.store.AddLearner(ctx, name, config.PeerAddress)
	})
	return config
}

// await attempts a change until the named member is as wanted. An attempt may apply and yet time out.
func (f *fixture) await(c *gc.C, name string, wanted func(store.Member) bool, change func(context.Context) error) {
	f.retry(c, func(ctx context.Context) error {
		members, err := f.store.Members(ctx)
		if err != nil {
			return err
		}
		var found store.Member
		for _, member := range members {
			if member.Name == name {
				found = member
			}
		}
		if wanted(found) {
			return nil
		}
		return errors.Errorf("not yet: %v", change(ctx))
	})
}

func (f *fixture) promote(c *gc.C, name string) {
	f.await(c, name, func(m store.Member) bool { return m.Voter }, func(ctx context.Context) error { return f.store.Promote(ctx, name) })
}

// grow adds a voter, which the caller must close.
func (f *fixture) grow(c *gc.C, name string) (*store.Store, store.Config) {
	config := f.admit(c, name)
	member := f.open(c, config)
	f.promote(c, name)
	f.retry(c, func(ctx context.Context) error { _, err := member.Members(ctx); return err })
	config.Join = nil
	return member, config
}

func (s *membersSuite) read(c *gc.C, member *store.Store, key string) (n int) {
	s.retry(c, func(ctx context.Context) error {
		return member.View(ctx, func(r store.Reader) error { n, _ = store.Get[int](r, key); return nil })
	})
	return n
}

func (s *membersSuite) TestLearnerCopiesTheStoreAndOnlyThenVotes(c *gc.C) {
	s.put(c, "before", 1)
	c.Assert(s.store.Tidy(s.ctx), jc.ErrorIsNil)
	config := s.admit(c, "second")
	c.Check(s.store.Promote(s.ctx, "second"), jc.Satisfies, is(errors.NotYetAvailable))
	// A learner that never starts costs no quorum.
	s.put(c, "meanwhile", 2)
	c.Check(s.store.Alone(), jc.IsTrue)

	second := s.open(c, config)
	defer second.Close()
	c.Check([]int{s.read(c, second, "before"), s.read(c, second, "meanwhile")}, jc.DeepEquals, []int{1, 2})
	s.promote(c, "second")
	c.Check(s.store.Alone(), jc.IsFalse)

	// A voter that has lost its data may not start afresh.
	config.Dir = c.MkDir()
	_, err := store.Open(s.ctx, config)
	c.Check(err, gc.ErrorMatches, ".*the other controllers do not expect second as a new member")
}

func (s *membersSuite) TestRemovedMemberStopsAndStaysOut(c *gc.C) {
	config := s.admit(c, "second")
	second := s.open(c, config)
	s.read(c, second, "anything")
	s.await(c, "second", func(m store.Member) bool { return m.Name == "" }, func(ctx context.Context) error { return s.store.Remove(ctx, "second") })
	c.Check(second.Wait(), jc.Satisfies, is(store.ErrRemoved))
	config.Join = nil
	_, err := store.Open(s.ctx, config)
	c.Check(err, jc.Satisfies, is(store.ErrRemoved))

	// Let in again, it starts from nothing.
	again := s.admit(c, "second")
	again.Dir = config.Dir
	s.put(c, "since", 3)
	second = s.open(c, again)
	defer second.Close()
	c.Check(s.read(c, second, "since"), gc.Equals, 3)
}

func (s *membersSuite) TestSurvivorSecedesAndRefusesTheOther(c *gc.C) {
	second, config := s.grow(c, "second")
	s.retry(c, func(ctx context.Context) error {
		return second.Update(ctx, func(tx *store.Tx) error { tx.Put("kept", 4); return nil })
	})
	s.read(c, s.store, "kept")
	c.Assert(second.Close(), jc.ErrorIsNil)
	s.eventually(c, "quorum goes", func() bool { return s.store.Quorum() != nil })
	c.Check(s.store.View(store.Unconfirmed(s.ctx), func(r store.Reader) error {
		c.Check(store.Has(r, "kept"), jc.IsTrue)
		return nil
	}), jc.ErrorIsNil)

	s.config.Secede = true
	s.reopen(c)
	c.Check(s.store.Alone(), jc.IsTrue)
	c.Check(s.read(c, s.store, "kept"), gc.Equals, 4)

	second, err := store.Open(s.ctx, config)
	if err == nil {
		err = second.Wait()
	}
	c.Check(err, jc.Satisfies, is(store.ErrRemoved))

	s.config.Secede = false
	s.reopen(c)
	third, _ := s.grow(c, "third")
	defer third.Close()
	c.Check(s.read(c, third, "kept"), gc.Equals, 4)
}

func (s *membersSuite) TestThePeerPortIsOnlyWhereTheOthersKnowTheMember(c *gc.C) {
	_, port, err := net.SplitHostPort(s.config.PeerAddress)
	c.Assert(err, jc.ErrorIsNil)
	// Nothing else uses these hosts, so nothing else can take the port there.
	s.config = storetest.Config(c)
	s.config.PeerAddress, s.config.Advertise = ":"+port, "127.77.0.1:"+port
	s.reopen(c)
	awaitOnly := func(want string) {
		s.eventually(c, "it listens at "+want+" alone", func() bool {
			for _, host := range []string{"127.77.0.1", "127.77.0.2", "127.77.0.3"} {
				conn, err := net.Dial("tcp", net.JoinHostPort(host, port))
				if err == nil {
					conn.Close()
				}
				if (err == nil) != (host == want) {
					return false
				}
			}
			return true
		})
	}
	awaitOnly("127.77.0.1")
	s.retry(c, func(ctx context.Context) error { return s.store.Readdress(ctx, s.config.Name, "127.77.0.2:"+port) })
	awaitOnly("127.77.0.2")
	s.reopen(c)
	awaitOnly("127.77.0.2")
}
