package apiserver_test

import (
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/state/statetest"
)

func (s *loginSuite) TestOnlyLibjujuIsSparedTheFacadesThatItWouldWarnOf(c *gc.C) {
	for client, listed := range map[string]bool{
		"3.6.1.3": false, "3.5.2.0": false, "3.6.8": true, "": true, version.Current().String(): true, "3.6.14.99": true,
	} {
		frame := strings.Replace(loginFrame(s.Info(statetest.ModelUUID, admin)), "4.0.12", client, 1)
		response := string(s.exchange(c, s.dial(c, modelPath+"/api", nil), frame).Response)
		c.Check(response, jc.Contains, `"AllWatcher"`)
		c.Check(strings.Contains(response, `"Engines"`), gc.Equals, listed, gc.Commentf("%s", client))
	}
}
