package controller

import (
	"bytes"
	"context"
	"strings"
	"time"

	"github.com/juju/clock/testclock"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/internal/blobstore"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/worker"
)

type blobsSuite struct{}

var _ = gc.Suite(blobsSuite{})

func (blobsSuite) TestBlobLastsAsLongAsItsRecord(c *gc.C) {
	f := statetest.Open(c)
	defer f.Close(c)
	blobs, err := blobstore.Open(c.MkDir())
	c.Assert(err, jc.ErrorIsNil)
	files := charmtest.New("web")
	recorded, err := blobs.Put(bytes.NewReader(files.Bytes(c)), 1<<20)
	c.Assert(err, jc.ErrorIsNil)
	statetest.AddCharm(c, f.Model, files)
	orphan, err := blobs.Put(strings.NewReader("orphan"), 1<<20)
	c.Assert(err, jc.ErrorIsNil)
	ctx := context.Background()
	agent, err := blobs.Put(strings.NewReader("agent"), 1<<20)
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(f.State.AddAgentBinary(ctx, tools.Tools{SHA256: agent.SHA256, Size: agent.Size}), jc.ErrorIsNil)

	clock := testclock.NewClock(time.Now())
	sweeper := worker.Go(func(ctx context.Context) error {
		return backend{state: f.State, blobs: blobs}.sweepBlobs(ctx, clock, loggo.NewContext(loggo.WARNING).GetLogger("blobs"))
	})
	defer func() { c.Check(worker.Stop(sweeper), jc.ErrorIsNil) }()
	sweepTwice := func() {
		for _, step := range []time.Duration{sweepInterval, sweepInterval, 0} {
			c.Assert(clock.WaitAdvance(step, time.Minute, 1), jc.ErrorIsNil)
		}
	}
	exists := func(blob blobstore.Blob) bool {
		file, err := blobs.Open(blob.SHA256)
		if errors.Is(err, errors.NotFound) {
			return false
		}
		c.Assert(err, jc.ErrorIsNil)
		return file.Close() == nil
	}

	sweepTwice()
	c.Check(exists(recorded), jc.IsTrue)
	c.Check(exists(orphan), jc.IsFalse)

	c.Assert(f.Model.Destroy(ctx, state.Removal{}), jc.ErrorIsNil)
	c.Assert(f.Model.MarkDead(ctx), jc.ErrorIsNil)
	c.Assert(f.Model.Remove(ctx), jc.ErrorIsNil)
	sweepTwice()
	c.Check(exists(recorded), jc.IsFalse)
	c.Check(exists(agent), jc.IsTrue)
}
