package machinelock_test

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/juju/clock"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/machinelock"
	"github.com/grigri-dev/grigri/internal/procgroup"
)

func Test(t *testing.T) { gc.TestingT(t) }

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type lockSuite struct{ lock machinelock.Lock }

var _ = gc.Suite(&lockSuite{})

func (s *lockSuite) SetUpTest(c *gc.C) { s.lock = machinelock.New(c.MkDir(), clock.WallClock) }

func patiently(machinelock.Holder) error { return nil }

func (s *lockSuite) acquire(c *gc.C) *machinelock.Held {
	held, err := s.lock.Acquire(context.Background(), patiently)
	c.Assert(err, jc.ErrorIsNil)
	return held
}

func (s *lockSuite) TestHoldersNeverOverlap(c *gc.C) {
	var inside atomic.Int32
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			for range 20 {
				held := s.acquire(c)
				c.Check(inside.Add(1), gc.Equals, int32(1))
				c.Check(held.Announce("db/0", "running start hook"), jc.ErrorIsNil)
				inside.Add(-1)
				held.Release()
			}
		})
	}
	all.Wait()
}

func (s *lockSuite) TestWaiterHearsWhoHoldsItAndCanGiveUp(c *gc.C) {
	held := s.acquire(c)
	c.Assert(held.Announce("db/0", "a purpose that is longer than the next"), jc.ErrorIsNil)
	c.Assert(held.Announce("db/0", "running install hook"), jc.ErrorIsNil)
	_, err := s.lock.Acquire(context.Background(), func(holder machinelock.Holder) error { return errors.New(holder.String()) })
	c.Check(err, gc.ErrorMatches, `db/0 \(running install hook\)`)

	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_, err = s.lock.Acquire(ctx, patiently)
	c.Check(err, gc.Equals, context.Canceled)

	// Neither abandoned wait keeps the lock.
	held.Release()
	s.acquire(c).Release()
}

// orphan leaves a process that echoes its input, in a group whose leader has exited.
func orphan(c *gc.C, prelude string) (group procgroup.Group, alive func() bool) {
	cmd := exec.Command("sh", "-c", prelude+"exec 3<&0; cat <&3 &")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdin, input, err := os.Pipe()
	c.Assert(err, jc.ErrorIsNil)
	output, stdout, err := os.Pipe()
	c.Assert(err, jc.ErrorIsNil)
	cmd.Stdin, cmd.Stdout = stdin, stdout
	c.Assert(cmd.Start(), jc.ErrorIsNil)
	stdin.Close()
	stdout.Close()
	group, err = procgroup.LedBy(cmd.Process.Pid)
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(cmd.Wait(), jc.ErrorIsNil)
	return group, func() bool {
		defer output.Close()
		_, _ = io.WriteString(input, "hello\n")
		input.Close()
		line, _ := bufio.NewReader(output).ReadString('\n')
		return line == "hello\n"
	}
}

// inherit has one holder leave the groups behind, in turn, for the next.
func (s *lockSuite) inherit(c *gc.C, groups ...procgroup.Group) {
	held := s.acquire(c)
	for _, group := range groups {
		c.Assert(held.SetProcesses(group), jc.ErrorIsNil)
	}
	held.Release()
	s.acquire(c).Release()
}

func (s *lockSuite) TestNextHolderEndsWhatWasLeftRunning(c *gc.C) {
	for _, prelude := range []string{"", "trap '' TERM; "} {
		group, alive := orphan(c, prelude)
		s.inherit(c, group)
		c.Check(alive(), jc.IsFalse)
	}
}

func (s *lockSuite) TestWithdrawnGroupLivesOn(c *gc.C) {
	group, alive := orphan(c, "")
	s.inherit(c, group, procgroup.Group{})
	c.Check(alive(), jc.IsTrue)
}

func (s *lockSuite) TestStrangerWithTheSameNumberIsLeftAlone(c *gc.C) {
	group, alive := orphan(c, "")
	otherBoot, otherSession := group, group
	otherBoot.Boot = "earlier"
	otherSession.Session++
	s.inherit(c, otherBoot)
	s.inherit(c, otherSession)
	c.Check(alive(), jc.IsTrue)
}
