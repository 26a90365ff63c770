package fortress_test

import (
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/fortress"
	"github.com/grigri-dev/grigri/worker/workertest"
)

const errBoom = errors.ConstError("boom")

type fortressSuite struct{}

var _ = gc.Suite(fortressSuite{})

type site struct {
	worker.Worker
	fortress.Guard
	guest fortress.Guest
}

func newSite(c *gc.C) site {
	manifold := fortress.Manifold()
	w, err := manifold.Start(nil)
	c.Assert(err, jc.ErrorIsNil)
	s := site{Worker: w}
	c.Assert(manifold.Output(w, &s.Guard), jc.ErrorIsNil)
	c.Assert(manifold.Output(w, &s.guest), jc.ErrorIsNil)
	return s
}

// soon aborts once everything that can happen has happened.
func soon() fortress.Abort {
	abort := make(chan struct{})
	time.AfterFunc(time.Second, func() { close(abort) })
	return abort
}

func (s site) tryVisit() error { return s.guest.Visit(func() error { return errBoom }, soon()) }

func (s site) occupy(c *gc.C, result error) worker.Worker {
	w, err := fortress.Occupy(s.guest, func() (worker.Worker, error) { return workertest.NewErrorWorker(result), nil }, nil)
	c.Assert(err, jc.ErrorIsNil)
	return w
}

func (fortressSuite) TestVisitsWaitForUnlock(c *gc.C) {
	bubbles.Run(func() {
		s := newSite(c)
		c.Check(s.tryVisit(), gc.Equals, fortress.ErrAborted)
		time.AfterFunc(time.Millisecond, func() { c.Check(s.Unlock(), jc.ErrorIsNil) })
		c.Check(s.tryVisit(), gc.Equals, errBoom)
		workertest.CleanKill(c, s)
	})
}

func (fortressSuite) TestLockdownWaitsForEveryVisit(c *gc.C) {
	bubbles.Run(func() {
		s := newSite(c)
		c.Assert(s.Unlock(), jc.ErrorIsNil)
		first, second := s.occupy(c, nil), s.occupy(c, nil)
		first.Kill()
		c.Check(s.Lockdown(soon()), gc.Equals, fortress.ErrAborted)
		c.Check(s.tryVisit(), gc.Equals, fortress.ErrAborted)
		c.Check(s.Worker.(worker.Reporter).Report(), jc.DeepEquals, map[string]any{"locked": true, "visits": 1})

		time.AfterFunc(time.Millisecond, second.Kill)
		c.Check(s.Lockdown(soon()), jc.ErrorIsNil)
		c.Check(s.Unlock(), jc.ErrorIsNil)
		c.Check(s.tryVisit(), gc.Equals, errBoom)
	})
}

func (fortressSuite) TestUnlockDefeatsALockdown(c *gc.C) {
	bubbles.Run(func() {
		s := newSite(c)
		c.Assert(s.Unlock(), jc.ErrorIsNil)
		defer s.occupy(c, nil).Kill()
		time.AfterFunc(time.Millisecond, func() { c.Check(s.Unlock(), jc.ErrorIsNil) })
		c.Check(s.Lockdown(nil), gc.ErrorMatches, ".* unlocked meanwhile")
	})
}

func (fortressSuite) TestDyingFortressRefusesButOutlastsItsVisits(c *gc.C) {
	bubbles.Run(func() {
		s := newSite(c)
		c.Assert(s.Unlock(), jc.ErrorIsNil)
		occupant := s.occupy(c, nil)
		s.Kill()
		for _, err := range []error{s.tryVisit(), s.Unlock(), s.Lockdown(nil)} {
			c.Check(err, gc.Equals, fortress.ErrShutdown)
		}
		workertest.CheckAlive(c, s)
		occupant.Kill()
		c.Check(workertest.CheckKilled(c, s), jc.ErrorIsNil)
	})
}

func (fortressSuite) TestFailedOccupantLeavesNoVisit(c *gc.C) {
	for want, start := range map[string]fortress.StartFunc{
		"boom":                             func() (worker.Worker, error) { return nil, errBoom },
		"(?s)panic resulted in: oops.*":    func() (worker.Worker, error) { panic("oops") },
		".* neither a worker nor an error": func() (worker.Worker, error) { return nil, nil },
	} {
		bubbles.Run(func() {
			s := newSite(c)
			c.Assert(s.Unlock(), jc.ErrorIsNil)
			_, err := fortress.Occupy(s.guest, start, nil)
			c.Check(err, gc.ErrorMatches, want)
			c.Check(s.Lockdown(soon()), jc.ErrorIsNil)
		})
	}
}

func (fortressSuite) TestOccupantThatLeftSomethingRunningKeepsItsVisit(c *gc.C) {
	checked := false
	// The visit's goroutine is meant to last for ever, which the bubble reports.
	c.Check(func() {
		bubbles.Run(func() {
			s := newSite(c)
			c.Assert(s.Unlock(), jc.ErrorIsNil)
			s.occupy(c, worker.ErrStuck).Kill()
			checked = c.Check(s.Lockdown(soon()), gc.Equals, fortress.ErrAborted)
		})
	}, gc.PanicMatches, "deadlock: main bubble goroutine has exited.*")
	c.Check(checked, jc.IsTrue)
}
