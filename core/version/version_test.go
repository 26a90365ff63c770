package version_test

import (
	"encoding/json"
	"testing"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/version"
)

func Test(t *testing.T) { gc.TestingT(t) }

type versionSuite struct{}

var _ = gc.Suite(versionSuite{})

func (versionSuite) TestNumbersRoundTrip(c *gc.C) {
	for text, want := range map[string]version.Number{
		"3.6.14":    {Major: 3, Minor: 6, Patch: 14},
		"3.6.14.21": {Major: 3, Minor: 6, Patch: 14, Build: 21},
	} {
		got, err := version.Parse(text)
		c.Assert(err, jc.ErrorIsNil)
		c.Check(got, gc.Equals, want)
		c.Check(got.String(), gc.Equals, text)
	}
}

func (versionSuite) TestBadNumbers(c *gc.C) {
	for _, text := range []string{"", "3.6", "3.6.14.1.1", "3.6.x", "3.-6.14", "3.+6.14", "3.6.14.", "3.6.99999999999"} {
		_, err := version.Parse(text)
		c.Check(errors.Is(err, errors.NotValid), jc.IsTrue, gc.Commentf("%q", text))
	}
}

func (versionSuite) TestCompareIsNumeric(c *gc.C) {
	oldestFirst := []string{"3.6.9", "3.6.14", "3.6.14.2", "3.6.14.10", "3.10.0", "4.0.0"}
	for i, text := range oldestFirst[1:] {
		older, newer := version.MustParse(oldestFirst[i]), version.MustParse(text)
		c.Check([3]int{older.Compare(newer), newer.Compare(newer), newer.Compare(older)}, gc.Equals, [3]int{-1, 0, 1})
	}
}

func (versionSuite) TestBinaryCannotNameAnotherDirectory(c *gc.C) {
	for _, text := range []string{"3.6.14.1", "3.6.14.1-ubuntu", "3.6.14.1-../x-amd64", "3.6.14.1-ubuntu-a/b", "3.6.14.1--amd64", "x-ubuntu-amd64"} {
		_, err := version.ParseBinary(text)
		c.Check(errors.Is(err, errors.NotValid), jc.IsTrue, gc.Commentf("%q", text))
	}
}

func (versionSuite) TestJSON(c *gc.C) {
	const text = `{"Number":"3.6.14.1","Binary":"3.6.14.2-ubuntu-arm64","Zero":""}`
	var record struct {
		Number       version.Number
		Binary, Zero version.Binary
	}
	c.Assert(json.Unmarshal([]byte(text), &record), jc.ErrorIsNil)
	c.Check(record.Binary, gc.Equals, version.Binary{Number: version.MustParse("3.6.14.2"), Release: "ubuntu", Arch: "arm64"})
	again, err := json.Marshal(record)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(string(again), gc.Equals, text)
}
