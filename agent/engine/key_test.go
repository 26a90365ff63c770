package engine_test

import (
	"context"
	"fmt"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	dt "github.com/grigri-dev/grigri/dependency/testing"
	"github.com/grigri-dev/grigri/worker/workertest"
)

type keySuite struct{}

var _ = gc.Suite(keySuite{})

func (keySuite) TestManifoldsDeclareAndPassTheirInputs(c *gc.C) {
	a, b, x, y := engine.Key[int]("a"), engine.Key[string]("b"), engine.Key[int]("x"), engine.Key[bool]("y")
	said := func(args ...any) error { return errors.Errorf("%v", args) }
	for i, test := range []struct {
		manifold dependency.Manifold
		want     string
	}{
		{engine.Manifold1(a, func(_ context.Context, a int) error { return said(a) }), "[1]"},
		{engine.Manifold2(a, b, func(_ context.Context, a int, b string) error { return said(a, b) }), "[1 two]"},
		{engine.Manifold3(a, b, x, func(_ context.Context, a int, b string, x int) error { return said(a, b, x) }), "[1 two 3]"},
		{engine.Manifold4(a, b, x, y, func(_ context.Context, a int, b string, x int, y bool) error {
			return said(a, b, x, y)
		}), "[1 two 3 true]"},
	} {
		c.Check(test.manifold.Inputs, jc.DeepEquals, []string{"a", "b", "x", "y"}[:i+1])
		values := map[string]any{"a": 1, "b": "two", "x": 3, "y": true}
		w, err := test.manifold.Start(dt.StubContext(nil, values))
		c.Assert(err, jc.ErrorIsNil)
		c.Check(w.Wait().Error(), gc.Equals, test.want)

		values["a"] = dependency.ErrMissing
		_, err = test.manifold.Start(dt.StubContext(nil, values))
		c.Check(err, gc.Equals, dependency.ErrMissing)
	}
}

func (keySuite) TestOutput(c *gc.C) {
	constant := engine.Constant(time.Second)
	w, err := constant.Start(nil)
	c.Assert(err, jc.ErrorIsNil)
	var duration time.Duration
	c.Check(constant.Output(w, &duration), jc.ErrorIsNil)
	c.Check(duration, gc.Equals, time.Second)
	var stringer fmt.Stringer
	c.Check(constant.Output(w, &stringer), jc.ErrorIsNil)
	c.Check(stringer, gc.Equals, time.Second)
	c.Check(constant.Output(w, new(int)), gc.ErrorMatches, `cannot output time.Duration into \*int`)
	c.Check(constant.Output(w, duration), gc.ErrorMatches, `cannot output time.Duration into time.Duration`)
	c.Check(engine.FlagOutput(w, new(engine.Flag)), gc.ErrorMatches, `cannot output engine.Flag: the worker is a .*`)
}

func (keySuite) TestValueWorker(c *gc.C) {
	_, err := engine.NewValueWorker(nil)
	c.Check(err, gc.ErrorMatches, "nil value not valid")
	w, err := engine.NewValueWorker(clock.WallClock)
	c.Assert(err, jc.ErrorIsNil)
	defer workertest.CleanKill(c, w)
	var out clock.Clock
	c.Check(engine.ValueWorkerOutput(w, &out), jc.ErrorIsNil)
	c.Check(out, gc.Equals, clock.WallClock)
}
