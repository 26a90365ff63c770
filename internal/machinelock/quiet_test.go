package machinelock_test

import (
	"context"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/machinelock"
)

func (s *lockSuite) TestQuietWaitsForWorkAndThenKeepsItOut(c *gc.C) {
	ctx := context.Background()
	done, err := s.lock.Working(ctx)
	c.Assert(err, jc.ErrorIsNil)
	finished := false
	release, err := s.lock.Quiet(ctx, "machine 0", "upgrading", func(holder machinelock.Holder) error {
		if holder.Name == "a task" && !finished {
			// The work can have the machine lock meanwhile.
			s.acquire(c).Release()
			done()
			finished = true
		}
		return nil
	})
	c.Assert(err, jc.ErrorIsNil)
	c.Check(finished, jc.IsTrue)

	impatient, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
	defer cancel()
	_, err = s.lock.Working(impatient)
	c.Check(errors.Is(err, context.DeadlineExceeded), jc.IsTrue)

	release()
	done, err = s.lock.Working(ctx)
	c.Assert(err, jc.ErrorIsNil)
	done()
}
