package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
)

// FaultyRelease returns a directory for "upgrade-controller --agent-dir", whose
// jujud is tests/testdata/release, at the given build. Its jujuc is that in bin.
func FaultyRelease(c *gc.C, bin string, build int) string {
	dir := c.MkDir()
	cmd := exec.Command("go", "build", "-trimpath", "-o", filepath.Join(dir, "jujud"),
		"-ldflags", "-s -w -X github.com/grigri-dev/grigri/core/version.build="+strconv.Itoa(build), "./tests/testdata/release")
	cmd.Dir, cmd.Env = Checkout(), append(os.Environ(), "CGO_ENABLED=0")
	output, err := cmd.CombinedOutput()
	c.Assert(err, jc.ErrorIsNil, gc.Commentf("%s", output))
	c.Assert(os.Symlink(filepath.Join(bin, "jujuc"), filepath.Join(dir, "jujuc")), jc.ErrorIsNil)
	return dir
}
