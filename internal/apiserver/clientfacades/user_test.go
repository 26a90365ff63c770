package clientfacades_test

import (
	"fmt"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/registration"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/names"
)

type userSuite struct{ facadeSuite }

var _ = gc.Suite(&userSuite{})

const (
	justBob   = `{"entities":[{"tag":"user-bob"}]}`
	justAdmin = `{"entities":[{"tag":"user-admin"}]}`
	denied    = "unauthorized access: permission denied"
)

func (s *userSuite) SetUpTest(c *gc.C) { s.start(c, "") }

func changing(user, action, access string) string {
	return fmt.Sprintf(`{"changes":[{"user-tag":"user-%s","action":%q,"access":%q,"model-tag":%s}]}`, user, action, access, modelTag)
}

func (s *userSuite) TestLifeOfAUser(c *gc.C) {
	s.expect(c, "UserManager.AddUser", `{"users":[{"username":"bob","display-name":"Bob","password":"pw"}]}`, `{"results":[{"tag":"user-bob"}]}`)
	s.refused(c, "UserManager.AddUser", `{"users":[{"username":"bob"}]}`, `already exists: cannot add user "bob": user already exists`)
	s.refused(c, "UserManager.AddUser", `{"users":[{"username":"bob@external"}]}`, `not valid: .*`)
	s.refused(c, "UserManager.SetPassword", `{"changes":[{"tag":"user-bob"}]}`, `not valid: .*from 1 to 1024 bytes`)

	s.expect(c, "UserManager.DisableUser", justBob, done)
	s.expect(c, "UserManager.UserInfo", `{"include-disabled":true}`,
		`{"username":"bob","display-name":"Bob","access":"login","created-by":"admin","date-created":`+now+`,"disabled":true}`, "results", "1", "result")
	s.expect(c, "UserManager.UserInfo", `{"entities":null}`, `{"results":[{"result":{"username":"admin","display-name":"admin",
		"access":"superuser","created-by":"admin","date-created":`+now+`,"last-connection":`+now+`,"disabled":false}}]}`)
	s.expect(c, "UserManager.EnableUser", justBob, done)

	s.expect(c, "ModelManager.ModifyModelAccess", changing("bob", "grant", "admin"), done)
	c.Assert(s.State.SetCloudCredential(s.ctx, names.NewCloudCredentialTag("local/bob/own"), params.CloudCredential{AuthType: "empty"}), jc.ErrorIsNil)
	s.expect(c, "UserManager.RemoveUser", justBob, done)
	c.Check(statetest.Read(c, s.Model, func(v state.ModelView) []state.CloudCredential { return v.CloudCredentials("bob") }), gc.HasLen, 0)
	s.refused(c, "UserManager.UserInfo", justBob, denied)
	s.refused(c, "UserManager.RemoveUser", justBob, `not found: .*`)
	c.Check(statetest.Read(c, s.Model, state.ModelView.Model).Users, gc.HasLen, 1)
}

func (s *userSuite) TestLevels(c *gc.C) {
	const modify = "ModelManager.ModifyModelAccess"
	s.AddUser(c, "bob", statetest.ModelUUID, state.WriteAccess)
	s.refused(c, modify, changing("bob", "grant", "read"), `: user already has "read" access or greater`)
	s.refused(c, modify, changing("bob", "grant", "superuser"), `not valid: .*`)
	s.refused(c, modify, changing("bob", "", "admin"), `not valid: .*`)
	s.refused(c, modify, changing("eve", "grant", "read"), `not found: user "eve" not found`)
	for _, t := range []struct {
		action, level string
		want          state.Access
	}{{"revoke", "admin", "write"}, {"grant", "admin", "admin"}, {"revoke", "write", "read"}, {"revoke", "read", ""}, {"revoke", "admin", ""}} {
		s.expect(c, modify, changing("bob", t.action, t.level), done)
		c.Check(statetest.Read(c, s.Model, state.ModelView.Model).Users["bob"], gc.Equals, t.want)
	}

	s.refused(c, "Controller.ModifyControllerAccess", changing("bob", "grant", "login"), `: user already has "login" access or greater`)
	s.expect(c, "Controller.ModifyControllerAccess", changing("bob", "revoke", "login"), done)
	s.expect(c, "Controller.GetControllerAccess", justBob, `{"results":[{"result":{"user-tag":"user-bob","access":""}}]}`)
}

func (s *userSuite) TestAUserReachesOnlyTheirOwn(c *gc.C) {
	bob := s.Info("", s.AddUser(c, "bob", statetest.ModelUUID, state.WriteAccess))
	s.conn = s.Open(c, bob)
	other := s.Open(c, bob)
	s.refused(c, "UserManager.UserInfo", justAdmin, denied)
	s.refused(c, "Controller.GetControllerAccess", justAdmin, denied)
	s.refused(c, "UserManager.SetPassword", `{"changes":[{"tag":"user-admin","password":"pw"}]}`, denied)
	s.refused(c, "ModelManager.ModifyModelAccess", changing("bob", "grant", "admin"), denied)
	s.refused(c, "UserManager.ModelUserInfo", `{"entities":[{"tag":`+controllerModelTag+`}]}`, denied)
	s.expect(c, "UserManager.ModelUserInfo", `{"entities":[{"tag":`+modelTag+`}]}`, `"bob"`, "results", "0", "result", "user")

	// Only the connection that changes the password outlasts the change.
	s.expect(c, "UserManager.SetPassword", `{"changes":[{"tag":"user-bob","password":"pw"}]}`, done)
	users, err := s.conn.Users(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(users, gc.HasLen, 1)
	_, err = other.Users(s.ctx)
	c.Check(params.ErrCode(err), gc.Equals, params.CodeUnauthorized)
}

func (s *userSuite) TestTheLastSuperuserStays(c *gc.C) {
	stays := func() {
		const last = "forbidden: .*no other superuser can log in.*"
		s.refused(c, "UserManager.RemoveUser", justAdmin, last)
		s.refused(c, "UserManager.DisableUser", justAdmin, last)
		s.refused(c, "Controller.ModifyControllerAccess", changing("admin", "revoke", "superuser"), last)
		s.refused(c, "Controller.ModifyControllerAccess", changing("admin", "revoke", "login"), last)
		s.refused(c, "UserManager.ResetPassword", justAdmin, "forbidden: cannot reset your own password.*")
	}
	stays()

	// One who has yet to register does not count, and nor does one who is disabled.
	s.expect(c, "UserManager.AddUser", `{"users":[{"username":"bob"}]}`, `"user-bob"`, "results", "0", "tag")
	s.expect(c, "Controller.ModifyControllerAccess", changing("bob", "grant", "superuser"), done)
	stays()
	s.expect(c, "UserManager.DisableUser", justBob, done)
	s.expect(c, "UserManager.SetPassword", `{"changes":[{"tag":"user-bob","password":"pw"}]}`, done)
	stays()

	s.expect(c, "UserManager.EnableUser", justBob, done)
	s.expect(c, "UserManager.RemoveUser", justAdmin, done)
	s.refused(c, "UserManager.UserInfo", `{}`, denied)
}

func (s *userSuite) TestARegistrationKeyIsGoodOnceAndNotForEver(c *gc.C) {
	redeem := func(key []byte) error {
		_, err := registration.Token{User: "bob", Addresses: []string{s.Addr}, Key: key}.Redeem(s.ctx, "pw")
		return err
	}
	replaced, err := s.conn.AddUser(s.ctx, params.AddUser{Username: "bob"})
	c.Assert(err, jc.ErrorIsNil)
	key, err := s.conn.ResetPassword(s.ctx, names.NewUserTag("bob"))
	c.Assert(err, jc.ErrorIsNil)
	c.Check(redeem(replaced), gc.Equals, registration.ErrRefused)

	c.Check(statetest.Read(c, s.Model, func(v state.ModelView) []byte {
		return v.RegistrationKey("bob", v.Users()[1].Created.Add(registration.Lifetime))
	}), gc.IsNil)
	s.expect(c, "UserManager.DisableUser", justBob, done)
	c.Check(redeem(key), gc.Equals, registration.ErrRefused)
	s.expect(c, "UserManager.EnableUser", justBob, done)
	c.Check(redeem(key), jc.ErrorIsNil)
	c.Check(redeem(key), gc.Equals, registration.ErrRefused)
}
