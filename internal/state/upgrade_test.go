package state_test

import (
	"fmt"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/tools"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

// upgradeSuite has three controllers and one other machine, all at this version.
type upgradeSuite struct {
	fixture
	controllers *state.ModelState
}

var _ = gc.Suite(&upgradeSuite{})

// later returns the version n releases after this one.
func later(n int) version.Number {
	number := version.Current()
	number.Build += n
	return number
}

func agentArchive(n int, sha string) tools.Tools {
	return tools.Tools{Version: version.Binary{Number: later(n), Release: "ubuntu", Arch: "amd64"}, SHA256: sha}
}

func upgradeTo(n int) state.UpgradeArgs {
	return state.UpgradeArgs{To: later(n), Connected: func(string) bool { return true }}
}

func (s *upgradeSuite) SetUpTest(c *gc.C) {
	s.fixture.SetUpTest(c)
	s.controllers = s.State.Model(statetest.ControllerModelUUID)
	primacy := s.State.Primacy("0")
	must(primacy.Claim(s.ctx, 1<<42))(c)
	for _, id := range must(s.State.EnableHA(s.ctx, state.HAArgs{}))(c).Added {
		statetest.Provision(c, s.controllers, id)
		ok(c, primacy.SetSeat(s.ctx, id, state.Voting, "127.0.0.1"))
	}
	for _, id := range []string{"0", "1", "2"} {
		s.runs(c, s.controllers, id, 0)
	}
	s.runs(c, s.Model, statetest.AddMachine(c, s.Model), 0)
	ok(c, s.State.OfferAgentBinary(s.ctx, agentArchive(1, "one")))
}

func (s *upgradeSuite) runs(c *gc.C, m *state.ModelState, id string, n int) {
	ok(c, m.SetAgentVersion(s.ctx, names.NewMachineTag(id), later(n)))
}

func (s *upgradeSuite) orders(c *gc.C, m *state.ModelState, id string) agentapi.UpgradeOrders {
	return must(state.ReadModel(s.ctx, m, func(v state.ModelView) (agentapi.UpgradeOrders, error) { return v.UpgradeOrders(id) }))(c)
}

// wanted says how many releases ahead each controller is to be.
func (s *upgradeSuite) wanted(c *gc.C) (ahead string) {
	for _, id := range []string{"0", "1", "2"} {
		ahead += fmt.Sprint(s.orders(c, s.controllers, id).Version.Build - version.Current().Build)
	}
	return ahead
}

func (s *upgradeSuite) report(c *gc.C, m *state.ModelState, id string, stage agentapi.UpgradeStage, message string) {
	ok(c, m.ReportUpgrade(s.ctx, id, agentapi.UpgradeReport{Attempt: s.orders(c, m, id).Attempt, Stage: stage, Message: message}))
}

func (s *upgradeSuite) swap(c *gc.C, ids ...string) {
	for _, id := range ids {
		s.runs(c, s.controllers, id, 1)
		s.report(c, s.controllers, id, agentapi.UpgradeHealthy, "")
	}
}

func (s *upgradeSuite) conduct(c *gc.C) state.Conductor {
	return s.State.Conduct(statetest.Read(c, s.controllers, state.ModelView.Upgrade))
}

func (s *upgradeSuite) progress(c *gc.C, m *state.ModelState) state.UpgradeProgress {
	return statetest.Read(c, m, state.ModelView.UpgradeProgress)
}

func (s *upgradeSuite) begin(c *gc.C) {
	must(s.controllers.StartUpgrade(s.ctx, upgradeTo(1)))(c)
	ok(c, s.conduct(c).Enter(s.ctx, state.Swapping))
}

func (s *upgradeSuite) upgradeController(c *gc.C) {
	s.begin(c)
	s.swap(c, "0", "1", "2")
	ok(c, s.conduct(c).Release(s.ctx, nil))
}

func (s *upgradeSuite) start(m *state.ModelState, args state.UpgradeArgs) func() error {
	return func() error { return errorOf(m.StartUpgrade(s.ctx, args)) }
}

func (s *upgradeSuite) TestControllersTakeTurnsWhileHooksAreHeld(c *gc.C) {
	must(s.controllers.StartUpgrade(s.ctx, upgradeTo(1)))(c)
	c.Check(s.wanted(c), gc.Equals, "000")
	ok(c, s.Model.ReportHolding(s.ctx, "0", s.orders(c, s.Model, "0").Hold))
	s.global(c, func(v state.View) {
		c.Check(v.Unheld(func(_, id string) bool { return id != "1" }), jc.DeepEquals, []string{"0 of admin/controller", "2 of admin/controller"})
	})

	ok(c, s.conduct(c).Enter(s.ctx, state.Swapping))
	c.Check(s.wanted(c), gc.Equals, "100")
	s.report(c, s.controllers, "0", agentapi.UpgradeTrying, "")
	c.Check(s.wanted(c), gc.Equals, "100")
	c.Check(s.progress(c, s.Model).Summary(), gc.Matches, "upgrading the controller to .*: machine 0 is trying the new agent")
	s.swap(c, "0")
	c.Check(s.wanted(c), gc.Equals, "110")
	s.swap(c, "1", "2")

	ok(c, s.conduct(c).Enter(s.ctx, state.Confirming))
	c.Check(s.orders(c, s.controllers, "0").RollCall, jc.IsTrue)
	s.report(c, s.controllers, "0", agentapi.UpgradeReady, "")
	s.global(c, func(v state.View) {
		c.Check(v.NextController(), gc.Equals, "1")
		c.Check(v.ControllerVersion(), gc.Equals, later(0))
	})

	ok(c, s.conduct(c).Release(s.ctx, nil))
	c.Check(s.orders(c, s.controllers, "2").Final, jc.IsTrue)
	c.Check(s.orders(c, s.Model, "0"), jc.DeepEquals, agentapi.UpgradeOrders{Version: later(0)})
	c.Check(s.progress(c, s.controllers).Summary(), gc.Equals, "")
	c.Check(s.progress(c, s.Model).Available, gc.Equals, later(1))
}

func (s *upgradeSuite) TestTheOldVersionsHealthEndsNobodysTurn(c *gc.C) {
	must(s.controllers.StartUpgrade(s.ctx, upgradeTo(1)))(c)
	for _, id := range []string{"0", "1", "2"} {
		s.report(c, s.controllers, id, agentapi.UpgradeHealthy, "")
	}
	ok(c, s.conduct(c).Enter(s.ctx, state.Swapping))
	c.Check(s.wanted(c), gc.Equals, "100")
	s.global(c, func(v state.View) { c.Check(v.NextController(), gc.Equals, "0") })
}

func (s *upgradeSuite) TestARestoreByALaterReleaseUpgradesOnlyTheControllersModel(c *gc.C) {
	other := statetest.AddMachine(c, s.controllers)
	s.runs(c, s.controllers, other, 0)
	ok(c, s.State.Restore(s.ctx, state.RestoreArgs{
		Version: later(1), User: "admin", Instance: statetest.Instance("0"), Password: statetest.ControllerPassword, Nonce: statetest.Nonce,
	}))
	orders := s.orders(c, s.controllers, other)
	c.Check(orders.Version, gc.Equals, later(1))
	c.Check(orders.Attempt, gc.Not(gc.Equals), "")
	c.Check(orders.Archives, gc.HasLen, 1)
	c.Check(s.orders(c, s.Model, "0"), jc.DeepEquals, agentapi.UpgradeOrders{Version: later(0)})
	c.Check(s.progress(c, s.Model).Available, gc.Equals, later(1))
}

func (s *upgradeSuite) TestAModelsUpgradeAsksForTheAgentThatItsControllerLacks(c *gc.C) {
	ok(c, s.State.Restore(s.ctx, state.RestoreArgs{
		Version: later(2), User: "admin", Instance: statetest.Instance("0"), Password: statetest.ControllerPassword, Nonce: statetest.Nonce,
	}))
	s.refused(c, errors.NotFound, "(?s).*no copy of its own agent.*Have a superuser.*", s.start(s.Model, upgradeTo(2)))
	offer := func(n int) []string {
		args := upgradeTo(n)
		args.DryRun, args.Offered = true, []string{"amd64"}
		return must(s.Model.StartUpgrade(s.ctx, args))(c).Upload
	}
	c.Check(offer(2), jc.DeepEquals, []string{"amd64"})
	c.Check(offer(1), gc.HasLen, 0)
	ok(c, s.State.OfferAgentBinary(s.ctx, agentArchive(2, "two")))
	c.Check(offer(2), gc.HasLen, 0)
	ok(c, s.start(s.Model, upgradeTo(2))())
}

func (s *upgradeSuite) TestOneFailureSendsAllBackInTurn(c *gc.C) {
	s.begin(c)
	stale := s.conduct(c)
	s.swap(c, "0", "1")
	s.report(c, s.controllers, "2", agentapi.UpgradeFailed, "it crashed")
	s.unchanged(c, func() { ok(c, stale.Release(s.ctx, nil)) })
	c.Check(s.wanted(c), gc.Equals, "000")
	c.Check(s.orders(c, s.controllers, "0").Yield, jc.IsFalse)
	c.Check(s.orders(c, s.controllers, "1").Yield, jc.IsTrue)
	c.Check(s.orders(c, s.Model, "0").Hold, gc.Not(gc.Equals), "")
	s.refused(c, errors.NotYetAvailable, "(?s).*machine 0 has yet to go back.*", s.start(s.controllers, upgradeTo(1)))

	for _, id := range []string{"0", "1"} {
		c.Check(s.orders(c, s.controllers, id).Yield, jc.IsFalse)
		s.report(c, s.controllers, id, agentapi.UpgradeFailed, "called off")
		s.runs(c, s.controllers, id, 0)
	}
	ok(c, s.conduct(c).Enter(s.ctx, state.CalledOff))
	c.Check(s.orders(c, s.Model, "0").Hold, gc.Equals, "")
	c.Check(s.progress(c, s.controllers).Summary(), gc.Matches, "upgrade to .* failed: machine 2: it crashed")

	must(s.controllers.StartUpgrade(s.ctx, upgradeTo(0)))(c)
	c.Check(s.progress(c, s.controllers).Summary(), gc.Equals, "")
}

func (s *upgradeSuite) TestAbortEndsAMigration(c *gc.C) {
	s.begin(c)
	s.swap(c, "0", "1", "2")
	ok(c, s.conduct(c).Enter(s.ctx, state.Migrating))
	ok(c, s.conduct(c).Rehearse(s.ctx, nil))
	err := s.conduct(c).Release(s.ctx, []store.Migration{{Run: func(tx *store.Tx) error {
		tx.DeletePrefix("users/")
		ok(c, s.State.NoteLogin(s.ctx, state.AdminUser))
		return s.State.AbortUpgrade(s.ctx, "ann")
	}}})
	c.Check(err, gc.ErrorMatches, ".*called off.*")
	c.Check(s.dump(c, "users/"), gc.HasLen, 1)
	c.Check(s.progress(c, s.controllers).Failure(), gc.Equals, "ann called it off")
	statetest.AddMachine(c, s.Model)
}

func (s *upgradeSuite) TestRefusals(c *gc.C) {
	down := upgradeTo(1)
	down.Connected = func(id string) bool { return id != "2" }
	s.refused(c, errors.NotYetAvailable, "(?s).*controller machine 2 is down.*", s.start(s.controllers, down))
	s.refused(c, errors.NotValid, "(?s).*never downgraded.*", s.start(s.controllers, upgradeTo(-1)))
	s.refused(c, errors.NotFound, "(?s).*machine 0 is amd64, for which.*", s.start(s.controllers, upgradeTo(2)))
	s.refused(c, errors.NotValid, "(?s).*no model may be ahead.*", s.start(s.Model, upgradeTo(1)))
	s.refused(c, errors.NotFound, ".*none is under way", func() error { return s.State.AbortUpgrade(s.ctx, "ann") })

	s.begin(c)
	offer := func() error { return s.State.OfferAgentBinary(s.ctx, agentArchive(1, "other")) }
	backUp := func() error { return errorOf(s.State.Backup(s.ctx, nil, nil)) }
	for _, op := range []func() error{s.start(s.controllers, upgradeTo(1)), s.start(s.Model, upgradeTo(0)), offer, backUp} {
		s.refused(c, errors.NotYetAvailable, "(?s).*the controller is being upgraded.*", op)
	}
	s.swap(c, "0", "1", "2")
	ok(c, s.conduct(c).Release(s.ctx, nil))
	s.refused(c, errors.AlreadyExists, ".*in use", offer)

	next := upgradeTo(2)
	next.DryRun, next.Offered = true, []string{"amd64"}
	s.refused(c, errors.NotValid, "(?s).*admin/default still has version.*", s.start(s.controllers, next))
	next.IgnoreVersions = true
	s.unchanged(c, func() {
		c.Check(must(s.controllers.StartUpgrade(s.ctx, next))(c), jc.DeepEquals,
			state.UpgradePlan{From: later(1), Machines: []string{"0", "1", "2"}, Upload: []string{"amd64"}})
	})
}

func (s *upgradeSuite) TestMachineFailsAloneAndIsAskedAgain(c *gc.C) {
	s.upgradeController(c)
	s.runs(c, s.Model, statetest.AddMachine(c, s.Model), 0)
	must(s.Model.StartUpgrade(s.ctx, upgradeTo(1)))(c)
	first := s.orders(c, s.Model, "0")
	c.Check(first.Archives, jc.DeepEquals, []tools.Tools{agentArchive(1, "one")})

	// The old version says why before it says what it is.
	s.runs(c, s.Model, "0", 1)
	s.report(c, s.Model, "0", agentapi.UpgradeFailed, "it crashed")
	c.Check(s.orders(c, s.Model, "0").Failed, jc.IsTrue)
	c.Check(s.orders(c, s.Model, "1").Failed, jc.IsFalse)
	progress := s.progress(c, s.Model)
	c.Check(progress.Failure(), gc.Equals, "machine 0: it crashed")
	absent := func(string) bool { return false }
	c.Check(progress.SetAsideDown(s.clock.Now(), absent), gc.HasLen, 0)
	c.Check(progress.SetAsideDown(s.clock.Now().AddDate(0, 0, 1), absent), jc.DeepEquals, []string{"1"})
	c.Check(progress.Waiting(), gc.Equals, "")

	c.Check(must(s.Model.StartUpgrade(s.ctx, upgradeTo(1)))(c).Machines, jc.DeepEquals, []string{"0", "1"})
	c.Check(s.orders(c, s.Model, "0").Failed, jc.IsFalse)
	s.unchanged(c, func() {
		ok(c, s.Model.ReportUpgrade(s.ctx, "0", agentapi.UpgradeReport{Attempt: first.Attempt, Stage: agentapi.UpgradeFailed}))
	})
}

func (s *upgradeSuite) TestSpareBinariesAreBounded(c *gc.C) {
	s.upgradeController(c)
	for n := 2; n <= 6; n++ {
		ok(c, s.State.OfferAgentBinary(s.ctx, agentArchive(n, fmt.Sprint(n))))
	}
	s.global(c, func(v state.View) {
		c.Check(v.BlobsInUse(), jc.DeepEquals, map[string]bool{"one": true, "4": true, "5": true, "6": true})
		c.Check(v.VersionSources().Uploaded, gc.Equals, later(6))
	})
}
