package workertest_test

import (
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/workertest"
)

const errBoom = errors.ConstError("boom")

type checkSuite struct{}

var _ = gc.Suite(checkSuite{})

// verdict records the worst that a check said.
type verdict string

func (v *verdict) Logf(string, ...any)   {}
func (v *verdict) Errorf(string, ...any) { *v = "error" }
func (v *verdict) Fatalf(string, ...any) { *v = "fatal" }

func (checkSuite) TestVerdicts(c *gc.C) {
	bubbles.Run(func() {
		forever := workertest.NewForeverWorker(nil)
		defer forever.ReallyKill()
		for i, test := range []struct {
			check  func(workertest.T, worker.Worker)
			worker worker.Worker
			want   verdict
		}{
			{workertest.CheckAlive, forever, ""},
			{workertest.CheckAlive, workertest.NewDeadWorker(nil), "error"},
			{workertest.CleanKill, workertest.NewErrorWorker(nil), ""},
			{workertest.CleanKill, workertest.NewErrorWorker(errBoom), "error"},
			{workertest.CleanKill, forever, "fatal"},
			{workertest.DirtyKill, workertest.NewErrorWorker(errBoom), ""},
			{workertest.CheckNilOrKill, nil, ""},
			{workertest.CheckNilOrKill, (*worker.Runner)(nil), ""},
			{workertest.CheckNilOrKill, workertest.NewErrorWorker(nil), "error"},
		} {
			var got verdict
			test.check(&got, test.worker)
			c.Check(got, gc.Equals, test.want, gc.Commentf("case %d", i))
		}
	})
}

func (checkSuite) TestFakeWatcher(c *gc.C) {
	w := workertest.NewFakeWatcher(2, 1)
	c.Check(w.Changes(), gc.HasLen, 1)
	w.Ping()
	c.Check(w.Changes(), gc.HasLen, 2)
	c.Check(w.Stop(), jc.ErrorIsNil)
}
