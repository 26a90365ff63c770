package cli

import (
	"regexp"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type usersSuite struct{ withController }

var _ = gc.Suite(&usersSuite{})

func registrationIn(c *gc.C, stdout string) string {
	match := regexp.MustCompile(`(?m)^    grigri register (\S+)$`).FindStringSubmatch(stdout)
	c.Assert(match, gc.NotNil, gc.Commentf("%s", stdout))
	return match[1]
}

func (s *usersSuite) TestANewUserFromStartToEnd(c *gc.C) {
	const model = "admin/" + statetest.ModelName
	token := registrationIn(c, s.run(c, "add-user", "bob", "Bob B"))
	s.fails(c, 1, "model test:admin/typo not found.*", "grant", "bob", "write", statetest.ModelName, "typo")
	s.run(c, "grant", "bob", "write", statetest.ModelName)

	var bob user
	bob.SetUpTest(c)
	bob.stdin = "one\ntwo\n"
	bob.fails(c, 1, "passwords do not match", "register", token)
	bob.stdin = " pass word\r\n pass word\r\nwork\r\n"
	bob.tells(c, `Current model set to "`+model+`"`, "register", token)
	c.Check(bob.run(c, "whoami"), gc.Equals, "Controller:  work\nModel:       "+model+"\nUser:        bob\n")
	bob.run(c, "model-config", "token=hunter2")
	bob.fails(c, 1, ".*has been used.*", "register", token, "--name", "again")
	bob.fails(c, 1, ".*another client bootstrapped it.*", "kill-controller", "work", "--no-prompt")
	bob.fails(c, 1, ".*permission denied.*", "audit-log")

	bob.tells(c, "no longer logged into any", "logout")
	bob.fails(c, 1, "you are not logged in.*", "status")
	bob.stdin = "pass word\n"
	bob.fails(c, 1, ".*invalid entity name or password.*", "login", "--no-prompt")
	bob.stdin = "bob\n pass word"
	bob.tells(c, `Welcome, bob. You are now logged into "work".`, "login")
	bob.stdin = "second\n"
	bob.tells(c, "Your password has been changed.", "change-user-password", "--no-prompt")

	s.run(c, "revoke", "bob", "write", statetest.ModelName)
	bob.fails(c, 1, `.*permission denied\n.*"grigri grant".`, "model-config", "token=x")
	c.Check(at(c, s.run(c, "users", statetest.ModelName, "--format", "json"), "bob", "access"), gc.Equals, "read")

	token = registrationIn(c, s.run(c, "change-user-password", "bob", "--reset"))
	bob.fails(c, 1, ".*invalid entity name or password.*", "status")
	bob.fails(c, 1, `controller "work" already exists.*`, "register", token, "--no-prompt", "--name", "work")
	bob.run(c, "register", token, "--no-prompt", "--name", "work", "--replace")
	bob.run(c, "status")

	log := s.run(c, "audit-log", "--user", "bob")
	c.Check(log, gc.Matches, `Time .*
.* bob +127.0.0.1 +- +POST /register +ok
.* `+model+` +ModelConfig.ModelSet +ok +\{"config":\{"token":"\*"\}\}
.* UserManager.SetPassword +ok +\{"changes":\[\{"password":"\*","tag":"user-bob"\}\]\}
.* ModelConfig.ModelSet +unauthorized access
.* POST /register +ok
`)
}

func (s *usersSuite) TestDisableAndRemove(c *gc.C) {
	s.server.AddUser(c, "bob", statetest.ModelUUID, state.ReadAccess)
	s.tells(c, `User "bob" disabled`, "disable-user", "bob")
	c.Check(s.run(c, "users"), gc.Matches, `Controller: test\n\nName +Display name +Access +Date created +Last connection\nadmin\* +admin +superuser .*\n`)
	c.Check(s.run(c, "users", "--all"), jc.Contains, "never connected (disabled)")
	c.Check(at(c, s.run(c, "show-user", "bob", "--format", "json"), "disabled"), gc.Equals, true)
	s.tells(c, `User "bob" enabled`, "enable-user", "bob")
	s.fails(c, 1, "aborted.*", "remove-user", "bob")
	s.tells(c, `User "bob" removed`, "remove-user", "bob", "-y")
	s.fails(c, 1, `user "bob" not found`, "show-user", "bob")
	c.Check(s.run(c, "show-user"), jc.HasPrefix, "user-name: admin\n")
}

func (s *usersSuite) TestTheOnlyCopyOfAPasswordIsKept(c *gc.C) {
	token := registrationIn(c, s.run(c, "add-user", "bob"))
	s.editFiles(c, func(files *clientstore.Files) error {
		files.SetAccount("test", clientstore.Account{User: "admin", Password: password.Random()})
		return nil
	})
	s.stdin = "pw\n"
	s.fails(c, 1, ".*only copy.*", "logout")
	s.fails(c, 1, ".*already logged in as admin.*", "login", "-u", "bob")
	s.fails(c, 1, ".*only copy.*", "register", token, "--no-prompt", "--replace")
	s.run(c, "logout", "--force")
}

func (s *usersSuite) TestBadArguments(c *gc.C) {
	s.fails(c, 2, `"read" is access to a model, but no model is specified.*`, "grant", "bob", "read")
	s.fails(c, 2, `"login" is access to the controller.*`, "revoke", "bob", "login", "prod")
	s.fails(c, 2, `"root" is not a level of access.*`, "grant", "bob", "root")
	s.fails(c, 2, `"b_b" is not a valid user name.*`, "add-user", "b_b")
	s.fails(c, 2, "cannot read the registration string.*", "register", "MEATA2Jv")
	s.fails(c, 1, "cannot read a password: stdin has ended.*", "change-user-password")
}
