package cloud_test

import (
	"strings"
	"testing"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/cloud"
)

func Test(t *testing.T) { gc.TestingT(t) }

type addressSuite struct{}

var _ = gc.Suite(addressSuite{})

func (addressSuite) TestParseAddress(c *gc.C) {
	for text, want := range map[string]string{
		" 203.0.113.7\r\n": "203.0.113.7",
		"::ffff:10.0.0.1":  "10.0.0.1",
		"2001:DB8:0::1":    "2001:db8::1",
		"Web.Example.COM.": "web.example.com",
		"db-1":             "db-1",
		"1.example":        "1.example",
	} {
		got, err := cloud.ParseAddress(text)
		c.Check(err, jc.ErrorIsNil)
		c.Check(got, gc.Equals, want)
	}
	for _, text := range []string{
		"", "10.0.0.256", "10.0.0", "10.0.0.1:22", "10.0.0.0/8", "0.0.0.0", "224.0.0.1", "fe80::1", "2001:db8::1%eth0",
		"a..b", "-a.b", "a b", "*.example.com", "$(id)", "https://example.com", strings.Repeat("a.", 127) + "a", strings.Repeat("a", 64),
	} {
		_, err := cloud.ParseAddress(text)
		c.Check(errors.Is(err, errors.NotValid), jc.IsTrue, gc.Commentf("%q", text))
	}
}

func (addressSuite) TestGivenAddressesComeFirstAndOnce(c *gc.C) {
	found := []cloud.Address{{Value: "10.0.0.9", Scope: cloud.ScopePrivate}, {Value: "2001:db8::1", Scope: cloud.ScopePublic}}
	all := cloud.GivenAddresses{Public: "web.example.com", Private: "2001:db8::1"}.Before(found, found)
	c.Check(cloud.HostPorts(all, 1), jc.DeepEquals, []string{"[2001:db8::1]:1", "web.example.com:1", "10.0.0.9:1"})
	c.Check(all[0].Scope, gc.Equals, cloud.ScopePrivate)
}
