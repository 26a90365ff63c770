package clocktest_test

import (
	"testing"
	"time"

	"github.com/juju/clock/testclock"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/clocktest"
)

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct{}

var _ = gc.Suite(suite{})

func (suite) TestOnlyTheDateJumps(c *gc.C) {
	base := testclock.NewClock(time.Now())
	clk := clocktest.New(base, 0)
	before := clk.Now()
	base.Advance(time.Second)
	clk.Set(-time.Hour)
	c.Check(clk.Now().Sub(before), gc.Equals, time.Second)
	c.Check(clk.Now().UTC().Sub(before), gc.Equals, time.Second-time.Hour)
}
