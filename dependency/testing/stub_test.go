package testing_test

import (
	"testing"

	"github.com/juju/clock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/dependency"
	dt "github.com/grigri-dev/grigri/dependency/testing"
)

func Test(t *testing.T) { gc.TestingT(t) }

type stubSuite struct{}

var _ = gc.Suite(stubSuite{})

func (stubSuite) TestGet(c *gc.C) {
	ctx := dt.StubContext(nil, map[string]any{
		"clock": clock.WallClock, "both": []any{1, "two"}, "gone": dependency.ErrMissing,
	})
	var wall dependency.Clock
	c.Check(ctx.Get("clock", &wall), jc.ErrorIsNil)
	c.Check(wall, gc.Equals, clock.WallClock)
	var text string
	c.Check(ctx.Get("both", &text), jc.ErrorIsNil)
	c.Check(text, gc.Equals, "two")
	c.Check(ctx.Get("both", nil), jc.ErrorIsNil)

	c.Check(ctx.Get("gone", nil), gc.Equals, dependency.ErrMissing)
	c.Check(ctx.Get("typo", nil), gc.ErrorMatches, "unexpected resource name: typo")
	c.Check(ctx.Get("both", &wall), gc.ErrorMatches, "cannot set .*")
	c.Check(ctx.Get("both", text), gc.ErrorMatches, ".* not a pointer to a variable")
}
