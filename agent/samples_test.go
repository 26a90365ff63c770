package agent_test

import (
	"os"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/formattest"
)

func (s *suite) TestEveryReleasesFileIsReadWhole(c *gc.C) {
	for _, path := range formattest.Copies(c, "agents/*/agent.conf") {
		config, err := agent.Read(path)
		c.Assert(err, jc.ErrorIsNil)
		rewritten, err := config.Render()
		c.Assert(err, jc.ErrorIsNil)
		stored, err := os.ReadFile(path)
		c.Assert(err, jc.ErrorIsNil)
		formattest.CheckKept(c, path, stored, rewritten)
	}
}
