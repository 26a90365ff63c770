package model

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/juju/clock/testclock"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/network"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

func (f *fakeCloud) Subnets(ctx context.Context) ([]network.Subnet, error) {
	return []network.Subnet{{CIDR: netip.MustParsePrefix("10.1.0.0/24"), ProviderID: "one"}}, f.reach(ctx, "subnets")
}

type importSuite struct{ fixture }

var _ = gc.Suite(&importSuite{})

func (s *importSuite) TestProvisioningWaitsForTheImport(c *gc.C) {
	s.cloud.fail("subnets", errors.New("no answer"))
	s.addMachines(c, 1)
	s.start(c)
	s.await(c, func(v state.ModelView) bool {
		return strings.Contains(v.Status().Message, "subnets are known: no answer")
	})
	c.Check(s.cloud.starts(), gc.HasLen, 0)
	s.stop(c)

	s.cloud.fail("subnets", nil)
	for _, machine := range []string{"1", "2"} {
		s.addMachines(c, 1)
		s.start(c)
		s.awaitProvisioned(c, machine)
		c.Check(statetest.Read(c, s.model, state.ModelView.Networks).Subnets, gc.HasLen, 1)
		c.Check(statetest.Read(c, s.model, state.ModelView.Status).Message, gc.Equals, "")
		s.stop(c)
	}
}

type peerSuite struct{}

var _ = gc.Suite(peerSuite{})

func (peerSuite) TestNamesAreFollowedAndOutlastAFailure(c *gc.C) {
	clock, answer := testclock.NewClock(time.Now()), ""
	resolver := peerResolver{clock: clock, logger: loggo.NewContext(loggo.ERROR).GetLogger(""),
		lookup: func(context.Context, string, string) ([]netip.Addr, error) {
			ip, err := netip.ParseAddr(answer)
			return []netip.Addr{ip}, err
		}}
	for _, step := range []struct {
		wait         time.Duration
		answer, want string
	}{
		{0, "", "[10.0.0.1]"},
		{nameLifetime, "::ffff:10.0.0.2", "[10.0.0.1 10.0.0.2]"},
		{0, "10.0.0.3", "[10.0.0.1 10.0.0.2]"},
		{nameLifetime, "", "[10.0.0.1 10.0.0.2]"},
		{nameLifetime, "10.0.0.3", "[10.0.0.1 10.0.0.3]"},
	} {
		clock.Advance(step.wait)
		answer = step.answer
		c.Check(fmt.Sprint(resolver.resolve(context.Background(), []string{"db.internal", "10.0.0.1", "10.0.0.1"})), jc.DeepEquals, step.want)
	}
}
