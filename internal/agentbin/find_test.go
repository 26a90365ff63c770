package agentbin_test

import (
	"os"
	"path/filepath"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentbin"
)

type findSuite struct{}

var _ = gc.Suite(findSuite{})

func (findSuite) TestPackageAndGoInstallLayouts(c *gc.C) {
	bin := c.MkDir()
	for _, file := range []string{
		"linux_arm64/jujud", "linux_arm64/jujuc", "agents/linux-amd64/jujud", "agents/linux-amd64/jujuc",
		"agents/linux-arm64/jujud", // Half a pair is no use.
	} {
		c.Assert(os.MkdirAll(filepath.Dir(filepath.Join(bin, file)), 0o755), jc.ErrorIsNil)
		c.Assert(os.WriteFile(filepath.Join(bin, file), nil, 0o755), jc.ErrorIsNil)
	}
	c.Check(agentbin.Find(bin), jc.DeepEquals, map[string]string{
		"amd64": filepath.Join(bin, "agents/linux-amd64"),
		"arm64": filepath.Join(bin, "linux_arm64"),
	})
}
