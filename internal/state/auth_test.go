package state_test

import (
	"fmt"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

type authSuite struct{ fixture }

var _ = gc.Suite(&authSuite{})

func (s *authSuite) login(model string, tag names.Tag, secret, nonce string) error {
	return errorOf(s.State.Authenticate(s.ctx, model, tag, secret, nonce))
}

func (s *authSuite) loginAgent(tag names.Tag) error {
	return s.login(statetest.ModelUUID, tag, statetest.AgentPassword, statetest.Nonce)
}

func isBadLogin(c *gc.C, err error) {
	failsWith(c, err, errors.Unauthorized, "invalid entity name or password")
}

func (s *authSuite) TestUser(c *gc.C) {
	admin := names.NewUserTag("admin")
	for _, model := range []string{"", statetest.ModelUUID} {
		c.Check(must(s.State.Authenticate(s.ctx, model, admin, statetest.AdminPassword, ""))(c), gc.Equals, state.Identity{Tag: admin})
	}
	isBadLogin(c, s.login("", admin, "wrong", ""))
	isBadLogin(c, s.login("", names.NewUserTag("bob"), "", ""))
	isBadLogin(c, s.login("", names.NewApplicationTag("web"), "", ""))
	failsWith(c, s.login("nowhere", admin, statetest.AdminPassword, ""), state.ErrModelNotFound, `unknown model: "nowhere"`)
}

func (s *authSuite) TestAccess(c *gc.C) {
	s.global(c, func(v state.View) {
		c.Check(must(v.User("admin"))(c).Access, gc.Equals, state.SuperuserAccess)
		c.Check(v.ModelAccess("admin", statetest.ModelUUID), gc.Equals, state.AdminAccess)
		c.Check(v.ModelAccess("bob", statetest.ModelUUID), gc.Equals, state.NoAccess)
	})
}

func (s *authSuite) TestMachineThroughItsLife(c *gc.C) {
	id := must(s.Model.AddMachine(s.ctx, state.MachineArgs{}))(c).ID
	tag := names.NewMachineTag(id)
	isBadLogin(c, s.login(statetest.ModelUUID, tag, "", ""))

	ok(c, s.Model.SetMachineCredentials(s.ctx, id, statetest.AgentPassword, statetest.Nonce))
	failsWith(c, s.loginAgent(tag), errors.NotProvisioned, "machine 0 not provisioned")

	ok(c, s.Model.SetInstance(s.ctx, id, statetest.Instance(id)))
	identity := must(s.State.Authenticate(s.ctx, statetest.ModelUUID, tag, statetest.AgentPassword, statetest.Nonce))(c)
	c.Check(identity, gc.Equals, state.Identity{Tag: tag, ModelUUID: statetest.ModelUUID})

	// Only the machine's own agent is ever told to uninstall.
	onlyItsAgentHears := func(pattern string) {
		failsWith(c, s.loginAgent(tag), state.ErrDead, pattern)
		c.Check(s.login(statetest.ModelUUID, tag, "wrong", statetest.Nonce), gc.Not(gc.ErrorMatches), pattern)
		c.Check(s.login(statetest.ModelUUID, tag, statetest.AgentPassword, "wrong"), gc.Not(gc.ErrorMatches), pattern)
	}
	ok(c, s.Model.Destroy(s.ctx, gently))
	s.clean(c)
	ok(c, s.loginAgent(tag))
	isBadLogin(c, s.login(statetest.ModelUUID, tag, statetest.AgentPassword, "wrong"))
	ok(c, s.Model.EnsureMachineDead(s.ctx, id))
	onlyItsAgentHears("machine 0 is dead")
	s.finishMachine(c, id)
	onlyItsAgentHears("machine 0 has been removed")
	ok(c, s.Model.MarkDead(s.ctx))
	ok(c, s.Model.Remove(s.ctx))
	onlyItsAgentHears("machine 0 has been removed")

	s.clock.Advance(state.TombstoneLifetime + time.Second)
	ok(c, s.State.ResumeJobs(s.ctx))
	failsWith(c, s.loginAgent(tag), state.ErrModelNotFound, "unknown model: .*")
}

func (s *authSuite) TestControllerMachineVisitsAnyModel(c *gc.C) {
	statetest.AddMachine(c, s.Model)
	tag := names.NewMachineTag("0")
	for _, model := range []string{"", statetest.ControllerModelUUID, statetest.ModelUUID} {
		identity := must(s.State.Authenticate(s.ctx, model, tag, statetest.ControllerPassword, statetest.Nonce))(c)
		c.Check(identity, gc.Equals, state.Identity{Tag: tag, ModelUUID: statetest.ControllerModelUUID, IsController: true})
	}
	failsWith(c, s.login("nowhere", tag, statetest.ControllerPassword, statetest.Nonce), state.ErrModelNotFound, "unknown model: .*")
}

func (s *authSuite) TestOtherMachinesStayInTheirModel(c *gc.C) {
	statetest.AddMachine(c, s.Model)
	isBadLogin(c, s.login("", names.NewMachineTag("0"), statetest.AgentPassword, statetest.Nonce))
	id := statetest.AddMachine(c, s.State.Model(statetest.ControllerModelUUID))
	isBadLogin(c, s.loginAgent(names.NewMachineTag(id)))
}

func (s *authSuite) TestSetPassword(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 1)
	for _, tag := range []names.Tag{names.NewUnitTag("db/0"), names.NewMachineTag("0")} {
		s.refused(c, errors.NotValid, ".*at least 24 random characters", func() error { return s.Model.SetPassword(s.ctx, tag, "short") })
		next := password.Random()
		ok(c, s.Model.SetPassword(s.ctx, tag, next))
		isBadLogin(c, s.loginAgent(tag))
		ok(c, s.login(statetest.ModelUUID, tag, next, statetest.Nonce))
	}
}

func (s *authSuite) TestUnitRemovedByForceHearsOfIt(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 1)
	ok(c, s.Model.DestroyUnit(s.ctx, "db/0", forced))
	s.clean(c)
	failsWith(c, s.loginAgent(names.NewUnitTag("db/0")), state.ErrDead, "unit db/0 has been removed")
}

func (s *authSuite) TestNoPasswordIsStored(c *gc.C) {
	statetest.Deploy(c, s.Model, dbCharm(), 1)
	all := fmt.Sprint(s.dump(c, ""))
	for _, secret := range []string{statetest.AdminPassword, statetest.ControllerPassword, statetest.AgentPassword} {
		c.Check(all, gc.Not(jc.Contains), secret)
	}
}

func (s *authSuite) TestEachModelKeepsItsNewestTombstones(c *gc.C) {
	bury := func(model, application string, n int) {
		ok(c, s.Store.Update(s.ctx, func(tx *store.Tx) error {
			for i := range n {
				s.State.PutTombstone(tx, model, fmt.Sprintf("%s/%d", application, i))
			}
			return nil
		}))
		s.clock.Advance(time.Second)
	}
	bury(statetest.ControllerModelUUID, "old", 1)
	bury(statetest.ModelUUID, "old", 3)
	bury(statetest.ModelUUID, "newer", state.MaxTombstones/2)
	bury(statetest.ModelUUID, "newest", state.MaxTombstones/2)
	ok(c, s.State.ResumeJobs(s.ctx))
	c.Check(s.dump(c, "tombstones/"+statetest.ModelUUID+"/unit-old"), gc.HasLen, 0)
	c.Check(len(s.dump(c, "tombstones/")), gc.Equals, state.MaxTombstones+1)
}
