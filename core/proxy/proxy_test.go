package proxy_test

import (
	"testing"

	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/proxy"
)

func Test(t *testing.T) { gc.TestingT(t) }

type suite struct{}

var _ = gc.Suite(suite{})

func (suite) TestExceptionsAloneSetNothing(c *gc.C) {
	settings := proxy.Settings{NoProxy: "localhost"}
	c.Check(settings.Script()+settings.AptConfig(), gc.Equals, "")
}

func (suite) TestScript(c *gc.C) {
	c.Check(proxy.Settings{Https: "http://o'neil:$ecret@proxy", NoProxy: "a,b"}.Script(), gc.Equals, `export https_proxy='http://o'\''neil:$ecret@proxy'
export HTTPS_PROXY="$https_proxy"
export no_proxy='a,b'
export NO_PROXY="$no_proxy"
`)
}

func (suite) TestAptConfig(c *gc.C) {
	settings := proxy.Settings{Http: "me:a\"b\n@proxy:3128", NoProxy: `::1, Mirror.example,10.0.0.0/8,*.lan,x";y`}
	c.Check(settings.AptConfig(), gc.Equals, `Acquire::http::Proxy "http://me:a%22b%0A@proxy:3128";
Acquire::http::Proxy::Mirror.example "DIRECT";
`)
}
