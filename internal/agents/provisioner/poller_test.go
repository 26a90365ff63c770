package provisioner

import (
	"testing"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
)

// The workers are tested whole by the packages that run them.
func Test(t *testing.T) { gc.TestingT(t) }

type planSuite struct{}

var _ = gc.Suite(planSuite{})

func (planSuite) TestPace(c *gc.C) {
	var plan pollPlan
	now := time.Unix(1e9, 0)
	plan.changed(now)
	var waits []int
	for range 12 {
		waits, now = append(waits, int(plan.next.Sub(now).Seconds())), plan.next
		plan.polled(now, false)
	}
	c.Check(waits, jc.DeepEquals, []int{1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 900, 900})

	// Changes are gathered for three seconds after a poll, and later ones do not put the next off.
	for _, after := range []time.Duration{0, time.Second, 2900 * time.Millisecond} {
		plan.changed(now.Add(after))
		c.Check(plan.next.Sub(now), gc.Equals, 3*time.Second)
	}
	plan.polled(now, true)
	c.Check(plan.next.Sub(now), gc.Equals, 15*time.Minute)
}
