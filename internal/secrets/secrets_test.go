package secrets_test

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/secrets"
)

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct{}

var _ = gc.Suite(suite{})

// read has one file, named f.
func read(file string, args ...string) (secrets.Content, error) {
	name := "f"
	if len(args) > 0 {
		name = ""
	}
	return secrets.ReadContent(args, name, func(path string) ([]byte, error) {
		if path != "f" {
			return nil, fs.ErrNotExist
		}
		return []byte(file), nil
	})
}

func (suite) TestURIs(c *gc.C) {
	const model = "0b5f3b0e-7d0a-4c6e-8a55-2f1f6d3c9a10"
	id := secrets.NewID()
	for _, text := range []string{id, "secret:" + id, "secret://" + model + "/" + id} {
		uri, err := secrets.ParseURI(text)
		c.Assert(err, jc.ErrorIsNil)
		got, err := uri.In(model)
		c.Check(err, jc.ErrorIsNil)
		c.Check(got, gc.Equals, id)
	}
	_, err := secrets.URI{Model: model, ID: id}.In("other")
	c.Check(err, gc.ErrorMatches, `secret "secret://.*" not found`)
	_, err = secrets.ParseURI("secret:short")
	c.Check(err, gc.ErrorMatches, "secret URI not valid: .*")
}

func (suite) TestArguments(c *gc.C) {
	content, err := read("\xff\r\n", "plain=a=b", "empty=", "coded#base64=aG\nk=", "raw#file=f")
	c.Assert(err, jc.ErrorIsNil)
	c.Check(content.Text(), jc.DeepEquals, map[string]string{"plain": "a=b", "empty": "", "coded": "hi", "raw": "\xff\r\n"})
	c.Check(fmt.Sprintf("%v %#v", content, secrets.Update{Content: content}), gc.Not(jc.Contains), "plain")
}

func (suite) TestFilesAreReadAsTyped(c *gc.C) {
	for file, want := range map[string]string{
		"pin: 007":                               "007",
		"pin: yes":                               "yes",
		"pin: 1.10":                              "1.10",
		`pin: ""`:                                "",
		"pin#base64: aGk=":                       "hi",
		"\ufeffpin: a\r\n":                       "a",
		"pin: |\r\n a\r\n b\r\n":                 "a\nb\n",
		`{"pin": "\ud83d\ude00"}`:                "😀",
		"\xff\xfep\x00i\x00n\x00:\x00 \x00a\x00": "a",
	} {
		content, err := read(file)
		c.Check(err, jc.ErrorIsNil)
		c.Check(content.Text(), jc.DeepEquals, map[string]string{"pin": want}, gc.Commentf("%q", file))
	}
}

func (suite) TestErrorsNameTheCauseButNotTheContent(c *gc.C) {
	check := func(err error, pattern string) {
		c.Assert(err, gc.ErrorMatches, pattern)
		c.Check(err.Error(), gc.Not(jc.Contains), "Hunter2")
	}
	for file, pattern := range map[string]string{
		"":                      ".*want a map.*",
		"Hunter2":               ".*want a map.*",
		"pin=Hunter2":           ".*want a map.*",
		"pin: *Hunter2":         ".*put it in quotes",
		"pin: !Hunter2":         ".*line 1: pin: .*put it in quotes",
		"pin: &Hunter2":         ".*line 1: pin: .*put it in quotes",
		"pin: #Hunter2":         ".*line 1: pin: .*put it in quotes",
		"pin: [Hunter2]":        ".*line 1: pin: .*put it in quotes",
		"pin: !!binary Hunter2": ".*not base64",
		"Pin: Hunter2":          ".*line 1: Pin: key not valid.*",
	} {
		_, err := read(file)
		check(err, pattern)
	}
	for arg, pattern := range map[string]string{
		"Hunter2":            "cannot read value 1: want key=VALUE.*",
		"Hunter2=":           "cannot read value 1: key not valid.*",
		"pin#base64=Hunter2": "cannot read value 1: the value is not base64",
		"pin#file=missing":   "cannot read value 1: file does not exist",
	} {
		_, err := read("", arg)
		check(err, pattern)
	}
	_, err := read("", "pin="+strings.Repeat("Hunter2", 110_000))
	check(err, "secret content too large: the limit is 1000000 bytes.*")
}

func FuzzReadContent(f *testing.F) {
	f.Add("pin: 007", "pin#base64=aGk=")
	f.Add(`{"pin": "\ud83d\ude00"}`, "pin#file=f")
	f.Fuzz(func(t *testing.T, file, arg string) {
		for _, args := range [][]string{nil, {arg}} {
			content, err := read(file, args...)
			if invalid := (secrets.Update{Content: content}).Validate(); err == nil && invalid != nil {
				t.Fatalf("accepted what the controller refuses: %v", invalid)
			}
		}
	})
}
