package worker_test

import (
	"context"
	"fmt"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/workertest"
)

const errBoom = errors.ConstError("boom")

type simpleSuite struct{}

var _ = gc.Suite(simpleSuite{})

func (simpleSuite) TestOnlyItsOwnCancellationIsACleanStop(c *gc.C) {
	bubbles.Run(func() {
		afterKill := func(err error) error {
			return worker.Stop(worker.Go(func(ctx context.Context) error {
				<-ctx.Done()
				return err
			}))
		}
		c.Check(afterKill(errors.Annotate(context.Canceled, "cannot call")), jc.ErrorIsNil)
		c.Check(afterKill(errBoom), gc.Equals, errBoom)
		c.Check(afterKill(fmt.Errorf("%w; %w", context.Canceled, worker.ErrStuck)), gc.NotNil)
		c.Check(worker.Go(func(context.Context) error { return context.Canceled }).Wait(), gc.Equals, context.Canceled)
	})
}

func (simpleSuite) TestPanicIsAnError(c *gc.C) {
	bubbles.Run(func() {
		w := worker.NewSimpleWorker(func(<-chan struct{}) error { panic("oops") })
		<-worker.Dead(w)
		c.Check(w.Wait(), gc.ErrorMatches, `(?s)panic resulted in: oops\n.*simple_test.go.*`)
	})
}

func (simpleSuite) TestPeriodicWorker(c *gc.C) {
	bubbles.Run(func() {
		begun := time.Now()
		var times []time.Duration
		w := worker.NewPeriodicWorker(func(<-chan struct{}) error {
			if times = append(times, time.Since(begun)); len(times) == 3 {
				return errBoom
			}
			return nil
		}, time.Minute, worker.NewTimer)
		c.Check(w.Wait(), gc.Equals, errBoom)
		c.Check(times, jc.DeepEquals, []time.Duration{0, time.Minute, 2 * time.Minute})

		w = worker.NewPeriodicWorker(func(stop <-chan struct{}) error {
			<-stop
			return worker.ErrKilled
		}, time.Minute, worker.NewTimer)
		workertest.CheckAlive(c, w)
		workertest.CleanKill(c, w)
	})
}
