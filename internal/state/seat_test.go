package state_test

import (
	"slices"
	"strconv"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// seatSuite plays the peer-grouper of machine 0.
type seatSuite struct {
	fixture
	own     *state.ModelState
	primacy state.Primacy
}

var _ = gc.Suite(&seatSuite{})

func (s *seatSuite) SetUpTest(c *gc.C) {
	s.fixture.SetUpTest(c)
	s.own, s.primacy = s.State.Model(statetest.ControllerModelUUID), s.State.Primacy("0")
	c.Assert(must(s.primacy.Claim(s.ctx, time.Hour))(c), jc.IsTrue)
}

func (s *seatSuite) growToThree(c *gc.C) {
	for _, id := range must(s.State.EnableHA(s.ctx, state.HAArgs{}))(c).Added {
		host := "10.0.0." + id
		ok(c, s.own.SetInstance(s.ctx, id, cloud.Instance{ID: "i-" + id, Addresses: []cloud.Address{{Value: host}}}))
		ok(c, s.primacy.SetSeat(s.ctx, id, state.Voting, host))
	}
}

func (s *seatSuite) addresses(c *gc.C) []string {
	return statetest.Read(c, s.own, state.ModelView.APIAddresses)
}

func (s *seatSuite) remove(id string, how state.Removal) error {
	_, err := s.own.DestroyMachine(s.ctx, id, how)
	return err
}

func (s *seatSuite) TestEnableHAUsesNamedMachinesFirstAndCanBeRepeated(c *gc.C) {
	spare := statetest.AddMachine(c, s.own)
	for pattern, args := range map[string]state.HAArgs{
		"want 3 or 5 controllers, not 2":          {Count: 2},
		"leave room for 2 more, and --to names 3": {Placements: []string{"1", "2", "3"}},
		"machine 1 is named twice":                {Placements: []string{spare, spare}},
		`cannot place a controller at "lxd:1"`:    {Placements: []string{"lxd:1"}},
	} {
		s.refused(c, errors.NotValid, ".*"+pattern+".*", func() error { _, err := s.State.EnableHA(s.ctx, args); return err })
	}
	args := state.HAArgs{Placements: []string{spare}}
	c.Check(must(s.State.EnableHA(s.ctx, args))(c), jc.DeepEquals, state.HAChanges{Maintained: []string{"0"}, Converted: []string{"1"}, Added: []string{"2"}})
	s.unchanged(c, func() { c.Check(must(s.State.EnableHA(s.ctx, args))(c).Maintained, gc.HasLen, 3) })
	c.Check(s.addresses(c), gc.HasLen, 1)

	c.Check(must(s.State.EnableHA(s.ctx, state.HAArgs{Count: 5}))(c).Added, jc.DeepEquals, []string{"3", "4"})
	s.refused(c, errors.NotValid, ".*there are 5 controllers already.*", func() error {
		_, err := s.State.EnableHA(s.ctx, state.HAArgs{Count: 3})
		return err
	})
}

func (s *seatSuite) TestVoterIsNotForcedUntilItIsOutOfTheStore(c *gc.C) {
	s.growToThree(c)
	stage := func() life.Value {
		must(s.own.RunCleanups(s.ctx))(c)
		return statetest.Read(c, s.own, func(v state.ModelView) life.Value { return must(v.Machine("1"))(c).Life })
	}
	ok(c, s.remove("1", forced))
	c.Check(slices.Contains(s.addresses(c), "10.0.0.1:17070"), jc.IsFalse)
	failsWith(c, s.own.EnsureMachineDead(s.ctx, "1"), state.ErrTooEarly, ".*it is still a controller")
	c.Check(stage(), gc.Equals, life.Dying)
	ok(c, s.primacy.Unseat(s.ctx, "1"))
	c.Check(stage(), gc.Equals, life.Dead)

	ok(c, s.remove("0", gently))
	s.refused(c, errors.Forbidden, ".*it is the controller.*", func() error { return s.remove("2", forced) })
	c.Check(s.addresses(c), jc.DeepEquals, []string{"10.0.0.2:17070"})
}

func (s *seatSuite) TestOnlyOneVoterIsPrimary(c *gc.C) {
	must(s.State.EnableHA(s.ctx, state.HAArgs{}))(c)
	other := s.State.Primacy("1")
	s.refused(c, store.ErrLeaseNotHeld, ".*", func() error { return other.SetSeat(s.ctx, "1", state.Voting, "10.0.0.1") })
	ok(c, s.primacy.SetSeat(s.ctx, "1", state.Voting, "10.0.0.1"))
	c.Check(must(other.Claim(s.ctx, time.Hour))(c), jc.IsFalse)

	ok(c, s.Store.Release(s.ctx, "primary", "0"))
	c.Check(must(s.State.Primacy("2").Claim(s.ctx, time.Hour))(c), jc.IsFalse)
	ok(c, other.WaitVacant(s.ctx))
	c.Check(must(other.Claim(s.ctx, time.Hour))(c), jc.IsTrue)
}

func (s *seatSuite) TestAgentsSpreadOverTheControllers(c *gc.C) {
	s.growToThree(c)
	s.global(c, func(v state.View) {
		orders := map[[2]string]bool{}
		for i := range 100 {
			addresses := v.APIAddressesFor(statetest.ModelUUID, names.NewMachineTag(strconv.Itoa(i)))
			c.Assert(addresses, jc.SameContents, v.APIAddresses())
			orders[[2]string(addresses)] = true
		}
		c.Check(orders, gc.HasLen, 6)
		for _, id := range []string{"1", "2"} {
			c.Check(v.APIAddressesFor(statetest.ControllerModelUUID, names.NewMachineTag(id))[0], gc.Equals, "10.0.0."+id+":17070")
		}
	})
}

// carryOn is a recovery to the records of three, since the test's store has one member.
func (s *seatSuite) carryOn(c *gc.C, survivor string, instances []cloud.Instance, unlisted error) []string {
	return must(s.State.Recovered(s.ctx, state.RecoveryArgs{
		Survivor:   survivor,
		InstanceID: func(_, id string) string { return "guessed-" + id },
		Instances:  func(string) ([]cloud.Instance, error) { return instances, unlisted },
	}))(c)
}

func (s *seatSuite) TestRecoveryUnseatsTheOthersAndSkipsIdsOnce(c *gc.C) {
	s.unchanged(c, func() { c.Check(s.carryOn(c, "0", nil, nil), gc.HasLen, 0) })
	s.growToThree(c)
	c.Check(s.carryOn(c, "2", nil, nil), jc.DeepEquals, []string{"0", "1"})
	c.Check(s.addresses(c), jc.DeepEquals, []string{"10.0.0.2:17070"})
	s.unchanged(c, func() { s.carryOn(c, "2", nil, nil) })
	c.Check(statetest.AddMachine(c, s.Model), gc.Equals, "1000")
}

func (s *seatSuite) TestRecoverySparesWhatTheSurvivorNeverHeardOf(c *gc.C) {
	s.growToThree(c)
	statetest.Deploy(c, s.Model, webCharm(), 1)
	for range 2 {
		must(s.Model.AddMachine(s.ctx, state.MachineArgs{}))(c)
	}
	s.carryOn(c, "2", []cloud.Instance{statetest.Instance("2")}, nil)

	machines := s.overview(c).Machines
	c.Check(machines[1].Provisioned(), jc.IsFalse)
	c.Check(machines[2].Instance, jc.DeepEquals, statetest.Instance("2"))
	c.Check(must(s.Model.SortInstances(s.ctx, []string{"0", "2", "3"}))(c), gc.HasLen, 0)
	c.Check(must(s.Model.SurveyUnits(s.ctx, "0", []string{"web/0", "web/1"}))(c).Strays, jc.DeepEquals, []string{"web/1"})
	c.Check(s.overview(c).Status.Message, gc.Equals, `not in the recovered records: machine 3 and 1 more; see "grigri why"`)
	c.Check(s.snapshot(c, "web/0").Restored, gc.Not(gc.Equals), "")
	c.Check(must(s.Model.AddUnits(s.ctx, "web", 1, nil))(c), jc.DeepEquals, []string{"web/1001"})
}

func (s *seatSuite) TestRecoveryReplacesNoInstanceOfACloudThatIsSilent(c *gc.C) {
	s.growToThree(c)
	must(s.Model.AddMachine(s.ctx, state.MachineArgs{}))(c)
	s.carryOn(c, "2", nil, errors.New("no answer"))
	c.Check(s.overview(c).Machines[0].Instance.ID, gc.Equals, "guessed-0")
}
