package constraints_test

import (
	"encoding/json"
	"testing"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/constraints"
)

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct{}

var _ = gc.Suite(suite{})

func parse(c *gc.C, args ...string) constraints.Value {
	v, err := constraints.Parse(args...)
	c.Assert(err, jc.ErrorIsNil)
	return v
}

func (suite) TestTextAndJSON(c *gc.C) {
	for _, t := range []struct{ typed, text, json string }{
		{"", "", `{}`},
		{" mem=1G  cores=4 ", "cores=4 mem=1024M", `{"cores":4,"mem":1024}`},
		{"cpu-cores=2 root-disk=1.5gb mem=512", "cores=2 mem=512M root-disk=1536M", `{"cores":2,"mem":512,"root-disk":1536}`},
		{"mem= tags= arch=", "arch= mem= tags=", `{"arch":"","mem":0,"tags":[]}`},
		{`zones=a\ b,c spaces=^dmz`, `spaces=^dmz zones=a\ b,c`, `{"spaces":["^dmz"],"zones":["a b","c"]}`},
		{"allocate-public-ip=yes", "allocate-public-ip=true", `{"allocate-public-ip":true}`},
	} {
		v := parse(c, t.typed)
		c.Check(v.String(), gc.Equals, t.text)
		c.Check(v.IsZero(), gc.Equals, t.text == "")
		c.Check(parse(c, t.text), jc.DeepEquals, v)
		data, err := json.Marshal(v)
		c.Check(err, jc.ErrorIsNil)
		c.Check(string(data), gc.Equals, t.json)
		var decoded constraints.Value
		c.Check(json.Unmarshal(data, &decoded), jc.ErrorIsNil)
		c.Check(decoded, jc.DeepEquals, v)
	}
}

func (suite) TestRefusals(c *gc.C) {
	for text, want := range map[string]string{
		"mem":              `cannot use constraint "mem": want NAME=VALUE.*`,
		"memory=4G":        `.*unknown name; use one of arch, .*`,
		"mem=4X":           `.*want a size .*`,
		"mem=-1":           `.*want a size .*`,
		"mem=99999999999P": `.*want a size .*`,
		"cores=1.5":        `.*want a whole number.*`,
		"mem=1G mem=2G":    `.*mem is already set`,
		"mem=1G,cores=2":   `.*separate constraints with spaces`,
		"arch=x86":         `.*want one of amd64, .*`,
	} {
		_, err := constraints.Parse(text)
		c.Check(err, gc.ErrorMatches, want)
		c.Check(errors.Is(err, errors.NotValid), jc.IsTrue)
	}
	c.Check(constraints.Value{Arch: new("x86")}.Validate(), gc.ErrorMatches, ".*want one of amd64, .*")
}

func (suite) TestEmptyValueCancelsTheFallback(c *gc.C) {
	own := parse(c, "mem=", "cores=2")
	c.Check(own.WithFallbacks(parse(c, "mem=4G cores=8 arch=arm64")).String(), gc.Equals, "arch=arm64 cores=2 mem=")
	c.Check(own.String(), gc.Equals, "cores=2 mem=")
}
