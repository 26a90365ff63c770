package state_test

import (
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/backup"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/internal/store/storetest"
	"github.com/grigri-dev/grigri/names"
)

type restoreSuite struct{ fixture }

var _ = gc.Suite(&restoreSuite{})

const rebuiltPassword = "the-rebuilt-machines-password"

// restore replaces the controller with one from its backup, during which meanwhile runs.
func (s *restoreSuite) restore(c *gc.C, meanwhile func(), instances ...string) {
	var items []store.Item
	var manifest backup.Manifest
	_, err := s.State.Backup(s.ctx, func(m backup.Manifest) error {
		manifest = m
		meanwhile()
		return nil
	}, func(item store.Item) error {
		items = append(items, item)
		return nil
	})
	c.Assert(err, jc.ErrorIsNil)
	s.Close(c)

	s.Store = storetest.Open(c)
	s.State = state.New(s.Store, s.clock)
	s.Model = s.State.Model(statetest.ModelUUID)
	c.Assert(s.Store.Load(s.ctx, items), jc.ErrorIsNil)
	c.Assert(s.State.Restore(s.ctx, state.RestoreArgs{
		Cloud: manifest.Cloud, User: "admin", PasswordHash: statetest.AdminHash,
		InstanceID: func(_, id string) string { return "instance-" + id }, Instances: instances,
		Instance: cloud.Instance{ID: "rebuilt", MachineID: manifest.Machine.ID, Addresses: []cloud.Address{{Value: "127.9.9.9", Scope: "local-cloud"}}},
		Password: rebuiltPassword, Nonce: statetest.Nonce,
	}), jc.ErrorIsNil)
}

func (s *restoreSuite) strays(c *gc.C, m *state.ModelState) (found []string) {
	for _, stray := range statetest.Read(c, m, state.ModelView.Strays) {
		found = append(found, stray.Model+stray.ID)
	}
	return found
}

func (s *restoreSuite) TestTheBackupIsOfOneMomentAndKeepsLeaders(c *gc.C) {
	statetest.Deploy(c, s.Model, webCharm(), 2)
	granted, err := s.Model.Leadership("web/1").Claim(s.ctx, state.MaxLease)
	c.Assert(granted, jc.IsTrue, gc.Commentf("%v", err))
	granted, err = s.Model.Responsibility("machine-2").Claim(s.ctx, state.MaxLease)
	c.Assert(granted, jc.IsTrue, gc.Commentf("%v", err))
	commit := func(sequence int64, value string) {
		c.Assert(s.Model.CommitHook(s.ctx, "web/0", agentapi.Commit{Sequence: sequence, State: agentapi.StateChanges{"k": &value}}), jc.ErrorIsNil)
	}
	commit(1, "before")

	s.restore(c, func() {
		commit(2, "after")
		statetest.AddMachine(c, s.Model)
	})
	kept, err := state.ReadModel(s.ctx, s.Model, func(v state.ModelView) (agentapi.CharmState, error) { return v.CharmState("web/0") })
	c.Assert(err, jc.ErrorIsNil)
	c.Check(kept, jc.DeepEquals, agentapi.CharmState{"k": "before"})
	c.Check(statetest.Read(c, s.Model, state.ModelView.Machines), gc.HasLen, 2)
	c.Check(statetest.Read(c, s.Model, func(v state.ModelView) string { return v.Leader("web") }), gc.Equals, "web/1")
	c.Check(statetest.Read(c, s.Model, state.ModelView.Responsible), gc.Equals, "")
	commit(3, "ahead of the store")
	c.Check(statetest.AddMachine(c, s.Model), gc.Equals, "1002")
}

func (s *restoreSuite) TestThreeControllersBecomeOneThatCanGrow(c *gc.C) {
	_, err := s.State.EnableHA(s.ctx, state.HAArgs{})
	c.Assert(err, jc.ErrorIsNil)
	s.restore(c, func() {})

	own := s.State.Model(statetest.ControllerModelUUID)
	_, err = own.RunCleanups(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	for _, machine := range statetest.Read(c, own, state.ModelView.Machines) {
		c.Check(machine.HasVote(), gc.Equals, machine.ID == "0")
		c.Check(machine.Life == life.Dead, gc.Equals, machine.ID != "0")
	}
	c.Check(statetest.Read(c, own, state.ModelView.APIAddresses), jc.DeepEquals, []string{"127.9.9.9:17070"})
	_, err = s.State.Authenticate(s.ctx, "", names.NewMachineTag("0"), statetest.ControllerPassword, statetest.Nonce)
	c.Check(errors.Is(err, errors.Unauthorized), jc.IsTrue)
	changes, err := s.State.EnableHA(s.ctx, state.HAArgs{})
	c.Assert(err, jc.ErrorIsNil)
	c.Check(changes.Added, jc.DeepEquals, []string{"1003", "1004"})
}

func (s *restoreSuite) TestAMachineThatHasStartedSinceKeepsItsInstance(c *gc.C) {
	for range 2 {
		_, err := s.Model.AddMachine(s.ctx, state.MachineArgs{})
		c.Assert(err, jc.ErrorIsNil)
	}
	s.restore(c, func() {}, "instance-1")
	machines := statetest.Read(c, s.Model, state.ModelView.Machines)
	c.Check(machines[0].Provisioned(), jc.IsFalse)
	c.Check(machines[1].Instance.ID, gc.Equals, "instance-1")
}

func (s *restoreSuite) TestStraysAreReportedAndNeverGivenUp(c *gc.C) {
	statetest.Deploy(c, s.Model, webCharm(), 2)
	c.Assert(s.Model.DestroyUnit(s.ctx, "web/1", forced), jc.ErrorIsNil)
	_, err := s.Model.RunCleanups(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	_, err = s.Model.AddUnits(s.ctx, "web", 1, []string{"0"})
	c.Assert(err, jc.ErrorIsNil)
	installed := []string{"web/0", "web/1", "web/2", "web/3", "db/0"}
	survey, err := s.Model.SurveyUnits(s.ctx, "0", installed)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(survey, jc.DeepEquals, agentapi.UnitSurvey{})
	c.Assert(s.State.NoteRefusedMachine(s.ctx, statetest.ModelUUID, names.NewMachineTag("9"), "127.0.0.9"), jc.ErrorIsNil)

	s.restore(c, func() {})
	survey, err = s.Model.SurveyUnits(s.ctx, "0", installed)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(survey, jc.DeepEquals, agentapi.UnitSurvey{Strays: []string{"web/3", "db/0"}, Passwordless: []string{"web/2"}})
	unknown, err := s.Model.SortInstances(s.ctx, []string{"0", "2", "5000"})
	c.Assert(err, jc.ErrorIsNil)
	c.Check(unknown, jc.DeepEquals, []string{"5000"})
	const later = "0f2a3b4c-1111-4222-8333-444455556666"
	for model, id := range map[string]string{statetest.ModelUUID: "3", statetest.ControllerModelUUID: "0", later: "4"} {
		c.Assert(s.State.NoteRefusedMachine(s.ctx, model, names.NewMachineTag(id), "127.0.0.9"), jc.ErrorIsNil)
	}
	c.Check(s.strays(c, s.Model), jc.SameContents, []string{"2", "3", "web/3", "db/0"})
	c.Check(s.strays(c, s.State.Model(statetest.ControllerModelUUID)), jc.DeepEquals, []string{later + "4"})
	c.Check(statetest.Read(c, s.Model, state.ModelView.Overview).Status.Message, gc.Equals, `not in the restored backup: machine 2 and 3 more; see "grigri why"`)
	c.Check(statetest.Deploy(c, s.Model, dbCharm(), 1), jc.DeepEquals, []string{"db/1000"})

	dismissed, err := s.Model.DismissStrays(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(dismissed, gc.Equals, 4)
	unknown, err = s.Model.SortInstances(s.ctx, []string{"2"})
	c.Assert(err, jc.ErrorIsNil)
	c.Check(unknown, gc.HasLen, 0)
	c.Check(s.strays(c, s.Model), gc.HasLen, 0)
}

func (s *restoreSuite) TestOthersWaitUntilItHasFinished(c *gc.C) {
	s.restore(c, func() {})
	agent, bob := state.Identity{Tag: names.NewMachineTag("0")}, state.Identity{Tag: names.NewUserTag("bob")}
	c.Check(errors.Is(s.State.CheckAdmitted(s.ctx, agent), state.ErrRestoring), jc.IsTrue)
	c.Check(errors.Is(s.State.CheckAdmitted(s.ctx, bob), state.ErrRestoring), jc.IsTrue)
	c.Check(s.State.CheckAdmitted(s.ctx, state.Identity{Tag: agent.Tag, IsController: true}), jc.ErrorIsNil)
	c.Check(s.State.CheckAdmitted(s.ctx, state.Identity{Tag: names.NewUserTag("admin")}), jc.ErrorIsNil)
	_, err := s.State.Backup(s.ctx, nil, nil)
	c.Check(errors.Is(err, state.ErrRestoring), jc.IsTrue)

	c.Assert(s.State.FinishRestore(s.ctx), jc.ErrorIsNil)
	c.Check(s.State.CheckAdmitted(s.ctx, agent), jc.ErrorIsNil)
}
