package jujud

import (
	"os"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/cloudconfig"
)

type uninstallSuite struct{}

var _ = gc.Suite(uninstallSuite{})

// An attempt to run the host's uninstaller would fail, since there is none.
func (uninstallSuite) TestACopiedAgentRemovesOnlyItsOwnFiles(c *gc.C) {
	if _, err := os.Stat(cloudconfig.UninstallPath); err == nil {
		c.Skip("this host has a real agent, which a failure would uninstall")
	}
	config := agent.Config{Paths: agent.PathsUnder(c.MkDir()), Values: map[string]string{agent.AgentServiceName: "jujud-no-such-service"}}
	agents := agent.BaseDir(config.Paths.DataDir)
	c.Assert(os.MkdirAll(agents, 0o755), jc.ErrorIsNil)
	c.Check(uninstall(config), jc.ErrorIsNil)
	c.Check(agents, jc.DoesNotExist)
}
