package life_test

import (
	"testing"

	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/life"
)

func Test(t *testing.T) { gc.TestingT(t) }

type lifeSuite struct{}

var _ = gc.Suite(lifeSuite{})

func (lifeSuite) TestPredicates(c *gc.C) {
	for value, want := range map[life.Value][2]bool{
		life.Alive: {false, true},
		life.Dying: {true, true},
		life.Dead:  {true, false},
	} {
		c.Check([2]bool{life.IsNotAlive(value), life.IsNotDead(value)}, gc.Equals, want, gc.Commentf("%s", value))
	}
}
