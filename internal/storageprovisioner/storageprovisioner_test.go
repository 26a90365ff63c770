package storageprovisioner_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/juju/clock/testclock"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/storageprovisioner"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct{}

var _ = gc.Suite(suite{})

// rig is a controller, and a backend that hangs on attaching and fails to destroy until it is mended.
type rig struct {
	tasks   chan []agentapi.StorageTask
	reports chan agentapi.StorageReport
	mended  atomic.Bool
}

func (r *rig) Watch() agentapi.Watch[[]agentapi.StorageTask] {
	return func(ctx context.Context, _ string) (next agentapi.Watched[[]agentapi.StorageTask], _ error) {
		select {
		case next.Value = <-r.tasks:
		case <-ctx.Done():
		}
		return next, ctx.Err()
	}
}

func (r *rig) Report(_ context.Context, report agentapi.StorageReport) error {
	r.reports <- report
	return nil
}

func (r *rig) Attach(ctx context.Context, _ agentapi.StorageTask) (agentapi.Placed, error) {
	<-ctx.Done()
	return agentapi.Placed{}, ctx.Err()
}

func (r *rig) Detach(context.Context, agentapi.StorageTask) error { return nil }

func (r *rig) Destroy(context.Context, agentapi.StorageTask) error {
	if !r.mended.Load() {
		return errors.New("busy")
	}
	return nil
}

func (suite) TestStuckStorageHoldsUpNoOtherAndFailuresAreRetried(c *gc.C) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	r := &rig{tasks: make(chan []agentapi.StorageTask, 1), reports: make(chan agentapi.StorageReport, 3)}
	clock := testclock.NewClock(time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC))
	p := storageprovisioner.Provisioner{Controller: r, Backend: r, Clock: clock, Logger: loggo.NewContext(loggo.ERROR).GetLogger("test")}
	go func() {
		_ = p.Run(ctx)
		close(r.reports)
	}()
	stuck := agentapi.StorageTask{Attachment: agentapi.Attachment{ID: "data/0"}, Goal: agentapi.AttachStorage}
	busy := agentapi.StorageTask{Attachment: agentapi.Attachment{ID: "data/1"}, Goal: agentapi.DestroyStorage}
	r.tasks <- []agentapi.StorageTask{stuck, busy}
	c.Check((<-r.reports).Problem, gc.Equals, "cannot destroy: busy (next try at 03:04:15Z)")

	// A new goal interrupts the old one.
	stuck.Goal = agentapi.DetachStorage
	r.tasks <- []agentapi.StorageTask{stuck, busy}
	c.Check(<-r.reports, gc.Equals, agentapi.StorageReport{Attachment: stuck.Attachment, Goal: stuck.Goal})

	r.mended.Store(true)
	c.Assert(clock.WaitAdvance(10*time.Second, time.Minute, 1), jc.ErrorIsNil)
	c.Check(<-r.reports, gc.Equals, agentapi.StorageReport{Attachment: busy.Attachment, Goal: busy.Goal})
}
