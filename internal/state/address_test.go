package state_test

import (
	"context"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type addressSuite struct{ *statetest.Fixture }

var _ = gc.Suite(&addressSuite{})

func (s *addressSuite) SetUpTest(c *gc.C)    { s.Fixture = statetest.Open(c) }
func (s *addressSuite) TearDownTest(c *gc.C) { s.Close(c) }

func (s *addressSuite) TestGivenAddressesOutrankThoseFound(c *gc.C) {
	statetest.Deploy(c, s.Model, charmtest.New("web"), 1)
	for _, step := range []struct {
		public, private *string
		want            [2]string
	}{
		{new("Web.Example.com"), nil, [2]string{"web.example.com", "127.0.0.1"}},
		{nil, new("10.0.0.5"), [2]string{"web.example.com", "10.0.0.5"}},
		{new("10.0.0.5"), nil, [2]string{"10.0.0.5", "10.0.0.5"}},
		{new(""), new(""), [2]string{"127.0.0.1", "127.0.0.1"}},
	} {
		c.Assert(s.Model.GiveAddresses(context.Background(), "0", step.public, step.private), jc.ErrorIsNil)
		c.Check(s.Model.GiveAddresses(context.Background(), "0", new("10.9.9.9"), new("no good")), gc.ErrorMatches, `.*cannot use the address "no good".*`)
		machine := statetest.Read(c, s.Model, state.ModelView.Machines)[0]
		c.Check([2]string{machine.PublicAddress(), machine.PrivateAddress()}, gc.Equals, step.want)
		c.Check(statetest.Read(c, s.Model, state.ModelView.APIAddresses), jc.DeepEquals, statetest.Args().APIAddresses)
	}
}

func (s *addressSuite) TestAPIAddressesFollowTheControllersMachine(c *gc.C) {
	ctx, model := context.Background(), s.State.Model(statetest.ControllerModelUUID)
	published := func() []string { return statetest.Read(c, model, state.ModelView.APIAddresses) }
	c.Assert(model.SetMachineAddresses(ctx, "0", "host", []cloud.Address{{Value: "172.17.0.1", Scope: cloud.ScopePrivate}}), jc.ErrorIsNil)
	c.Assert(model.GiveAddresses(ctx, "0", new("ctl.example.com"), new("2001:db8::1")), jc.ErrorIsNil)
	c.Check(published(), jc.DeepEquals, []string{"[2001:db8::1]:17070", "ctl.example.com:17070", "127.0.0.1:17070"})

	moved := statetest.Instance("0")
	moved.Addresses[0].Value = "127.0.0.9"
	c.Assert(model.GiveAddresses(ctx, "0", nil, new("")), jc.ErrorIsNil)
	c.Assert(model.SetInstance(ctx, "0", moved), jc.ErrorIsNil)
	c.Check(published(), jc.DeepEquals, []string{"ctl.example.com:17070", "127.0.0.9:17070"})
}
