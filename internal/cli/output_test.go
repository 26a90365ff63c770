package cli

import (
	"encoding/json"
	"strings"

	jc "github.com/juju/testing/checkers"
	"go.yaml.in/yaml/v3"
	gc "gopkg.in/check.v1"
	"pgregory.net/rapid"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

type outputSuite struct{}

var _ = gc.Suite(outputSuite{})

func (outputSuite) TestYAMLKeepsOrderAndTypes(c *gc.C) {
	text, err := terminal.YAML(json.RawMessage(`{"z": 9007199254740993, "0": "24.04", "on": "no", "at": "15:04:05", "list": [true, null], "none": {}, "text": "a\nb"}`))
	c.Assert(err, jc.ErrorIsNil)
	c.Check(text, gc.Equals, `z: 9007199254740993
"0": "24.04"
"on": "no"
at: "15:04:05"
list:
- true
- null
none: {}
text: |-
  a
  b
`)
}

func (outputSuite) TestAnyTextIsHarmlessAndReadsBack(c *gc.C) {
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{
		"a", " ", "\n", "\t", "\r", "\x00", "\x1b", "\x7f", "\u0085", "\u009b", "\u2028", "\u202e", "\u061c", "\ufeff", `\`, `"`, "'", ": ", "#", "-", "1", "😀",
	}))
	for seed := range 2000 {
		want := map[string]string{"key": strings.Join(pieces.Example(seed), "")}
		for _, format := range []struct {
			write func(any) (string, error)
			read  func([]byte, any) error
		}{{terminal.JSON, json.Unmarshal}, {terminal.YAML, yaml.Unmarshal}} {
			text, err := format.write(want)
			c.Assert(err, jc.ErrorIsNil)
			c.Assert(strings.ContainsFunc(text, terminal.Unsafe), jc.IsFalse, gc.Commentf("%q", text))
			var got map[string]string
			c.Assert(format.read([]byte(text), &got), jc.ErrorIsNil, gc.Commentf("%q", text))
			c.Assert(got, gc.DeepEquals, want)
		}
	}
}
