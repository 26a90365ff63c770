package sshkeys_test

import (
	"strings"
	"testing"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/sshkeys"
	"github.com/grigri-dev/grigri/internal/sshkeys/sshkeystest"
)

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct{}

var _ = gc.Suite(suite{})

const one, two = sshkeystest.One, sshkeystest.Two

func (suite) TestFilesAsPeopleSaveThemGiveTheSameKeys(c *gc.C) {
	const clean = one + " Zoë at home\n" + `from="10.0.0.0/8,::1",command="echo a b",no-pty ` + two
	for _, text := range []string{
		clean,
		"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n") + "\r\n",
		strings.ReplaceAll(clean, "\n", "\r"),
		"# The team\n\n  " + strings.ReplaceAll(clean, "\n", " \t\n\n\ufeff"),
		strings.ReplaceAll(clean, " ", "\u00a0"),
		strings.ReplaceAll(clean, " AAAA", "\t AAAA"),
	} {
		keys, err := sshkeys.Parse(text)
		c.Check(err, jc.ErrorIsNil)
		c.Check(sshkeys.Format(keys), gc.Equals, clean, gc.Commentf("%q", text))
	}
}

func (suite) TestWhatSSHDWouldIgnoreIsRefused(c *gc.C) {
	for text, want := range map[string]string{
		"hello":                                  "this is not an SSH public key",
		one + "\n" + two[:40] + "\n" + two[40:]:  "line 2 is not an SSH public key",
		"-----BEGIN RSA PRIVATE KEY-----\nMIIEo": "line 1 is part of a private key",
		"---- BEGIN SSH2 PUBLIC KEY ----\nAAAA":  "line 1 begins a key in another format",
		"example.com " + one:                     "this has something before the key that is no option of authorized_keys",
		one + " me@here " + two + " me@there":    "this has more than one key",
		one + " my old key " + two:               "this has more than one key",
		one + " me@here" + two:                   "this has more than one key",
		one + " \x1b[2J":                         "this has a control character in it",
	} {
		_, err := sshkeys.Parse(text)
		c.Assert(errors.Is(err, errors.NotValid), jc.IsTrue, gc.Commentf("%q", text))
		first, _, _ := strings.Cut(err.Error(), "\n")
		c.Check(first, gc.Equals, want)
	}
}

func (suite) TestMatches(c *gc.C) {
	key, err := sshkeys.ParseKey(one + " me@laptop")
	c.Assert(err, jc.ErrorIsNil)
	c.Check(key.Summary(), gc.Equals, sshkeystest.OneMD5+" (me@laptop)")
	for _, id := range []string{"me@laptop", sshkeystest.OneMD5, "MD5:" + strings.ToUpper(sshkeystest.OneMD5), sshkeystest.OneSHA256, one + " other\n"} {
		c.Check(key.Matches(id), jc.IsTrue, gc.Commentf("%s", id))
	}
	key.Comment = ""
	for _, id := range []string{"", "me@laptop", two} {
		c.Check(key.Matches(id), jc.IsFalse, gc.Commentf("%s", id))
	}
}

func (suite) TestInstallTouchesOnlyMarkedLines(c *gc.C) {
	const theirs = "# " + two + " Juju:commented out\r\n\nnot a key \xff\n" + `command="echo Juju:" ` + two + " by hand"
	keys, err := sshkeys.Parse("restrict " + one + " new")
	c.Assert(err, jc.ErrorIsNil)
	installed := sshkeys.Install(two+" Juju:old\r\n"+theirs, keys)
	c.Check(installed, gc.Equals, theirs+"\nrestrict "+one+" Juju:new\n")
	c.Check(sshkeys.Install(installed, keys), gc.Equals, installed)
	c.Check(sshkeys.Install(installed, nil), gc.Equals, theirs+"\n")
}
