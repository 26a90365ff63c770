package status_test

import (
	"testing"

	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/status"
)

func Test(t *testing.T) { gc.TestingT(t) }

type statusSuite struct{}

var _ = gc.Suite(statusSuite{})

func (statusSuite) TestGravest(c *gc.C) {
	gravestFirst := []status.Value{
		status.Error, status.Blocked, status.Maintenance, status.Waiting, status.Active, status.Terminated, status.Unknown,
	}
	for i, milder := range gravestFirst[1:] {
		graver := gravestFirst[i]
		got := status.Gravest([]status.Info{{Status: milder}, {Status: graver, Message: "first"}, {Status: graver, Message: "second"}})
		c.Check(got, gc.DeepEquals, status.Info{Status: graver, Message: "first"})
	}
	c.Check(status.Gravest(nil).Status, gc.Equals, status.Unknown)
}

func (statusSuite) TestCharmsCannotSetTheAgentsStatuses(c *gc.C) {
	for value, want := range map[status.Value]bool{
		status.Active: true, status.Blocked: true, status.Waiting: true, status.Maintenance: true,
		status.Error: false, status.Unknown: false, status.Terminated: false, status.Idle: false,
	} {
		c.Check(value.SettableByCharm(), gc.Equals, want, gc.Commentf("%s", value))
	}
}
