package password_test

import (
	"testing"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/password"
)

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct{}

var _ = gc.Suite(suite{})

func (suite) TestRandomSuitsAnAgent(c *gc.C) {
	c.Check(password.CheckAgent(password.Random()), jc.ErrorIsNil)
	c.Check(password.Random(), gc.Not(gc.Equals), password.Random())
	c.Check(errors.Is(password.CheckAgent("hunter2"), errors.NotValid), jc.IsTrue)
}

func (suite) TestAgentHash(c *gc.C) {
	secret := password.Random()
	hash := password.AgentHash(secret)
	c.Check(password.MatchesAgent(secret, hash), jc.IsTrue)
	c.Check(password.MatchesAgent(secret+"x", hash), jc.IsFalse)
	c.Check(password.MatchesAgent(hash, hash), jc.IsFalse)
	c.Check(password.MatchesAgent("", ""), jc.IsFalse)
}

func (suite) TestCheckerAgreesWithTheSlowHash(c *gc.C) {
	var checker password.Checker
	random, other := password.Random(), password.Random()
	for _, secret := range []string{random, "hunter2"} {
		hash := password.UserHash(secret)
		c.Check(checker.Matches(secret, hash), jc.IsTrue)
		c.Check(checker.Matches(secret, hash), jc.IsTrue)
		c.Check(checker.Matches(other, hash), jc.IsFalse)
	}
	c.Check(checker.Remembered(), jc.DeepEquals, []string{password.AgentHash(random)})
	// The password has been changed, or its user removed.
	c.Check(checker.Matches(random, password.UserHash(other)), jc.IsFalse)
	c.Check(checker.Matches(random, ""), jc.IsFalse)
}

func (suite) TestUserHashIsSalted(c *gc.C) {
	hash := password.UserHash("pässword")
	c.Check(hash, gc.Matches, `\$argon2id\$v=19\$m=19456,t=2,p=1\$[^$]{22}\$[^$]{43}`)
	c.Check(password.UserHash("pässword"), gc.Not(gc.Equals), hash)
	c.Check(password.MatchesUser("pässword", hash), jc.IsTrue)
	c.Check(password.MatchesUser("password", hash), jc.IsFalse)
}

func (suite) TestMalformedUserHashMatchesNothing(c *gc.C) {
	for _, hash := range []string{"", "plain", "$argon2id$v=19$m=8,t=0,p=1$AAAA$AAAA", "$argon2id$v=19$m=8,t=1,p=1$!$"} {
		c.Check(password.MatchesUser("", hash), jc.IsFalse, gc.Commentf("%q", hash))
	}
}
