package config_test

import (
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/proxy"
)

type machineSuite struct{}

var _ = gc.Suite(machineSuite{})

func (machineSuite) TestAptFallsBackOnOtherProxies(c *gc.C) {
	m, err := config.New(map[string]string{
		"http-proxy": "plain", "https-proxy": "plain", "ftp-proxy": "plain",
		"juju-http-proxy": "juju", "juju-https-proxy": "juju", "juju-no-proxy": "near", "apt-http-proxy": "apt",
	})
	c.Assert(err, jc.ErrorIsNil)
	c.Check(m.AptProxySettings(), gc.Equals, proxy.Settings{Http: "apt", Https: "juju", Ftp: "plain", NoProxy: "near"})
}

func (machineSuite) TestUserDataKeepsItsSpace(c *gc.C) {
	const text = "  packages: [jq]\n  final_message: |\n    done\n"
	m, err := config.New(map[string]string{"cloudinit-userdata": text})
	c.Assert(err, jc.ErrorIsNil)
	c.Check(m.CloudInitUserData(), gc.Equals, text)
}

func (machineSuite) TestBadValues(c *gc.C) {
	for _, test := range [][3]string{
		{"apt-mirror", "mirror.example/ubuntu", "want a URL.*"},
		{"apt-mirror", "mirror.example:80/ubuntu", "want a URL.*"},
		{"boot-timeout", "20", "want a duration.*"},
		{"resource-tags", "team", "want tags.*"},
		{"resource-tags", "juju-model-uuid=x", ".* are reserved.*"},
	} {
		_, err := config.New(map[string]string{test[0]: test[1]})
		c.Check(err, gc.ErrorMatches, `cannot set "`+test[0]+`": `+test[2])
	}
}
