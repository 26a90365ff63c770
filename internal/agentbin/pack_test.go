package agentbin_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/agentbin"
)

func Test(t *testing.T) { gc.TestingT(t) }

type packSuite struct{}

var _ = gc.Suite(packSuite{})

func (packSuite) TestAnotherArchitectureIsFoundAndPacked(c *gc.C) {
	other := map[bool]string{true: "amd64", false: "arm64"}[runtime.GOARCH == "arm64"]
	bin := c.MkDir()
	dir := filepath.Join(bin, "agents", "linux-"+other)
	c.Assert(os.MkdirAll(dir, 0o755), jc.ErrorIsNil)
	for _, name := range []string{"jujud", "jujuc"} {
		c.Check(agentbin.Find(bin), gc.HasLen, 0)
		c.Assert(os.WriteFile(filepath.Join(dir, name), []byte(name+" "), 0o755), jc.ErrorIsNil)
	}
	c.Assert(agentbin.Find(bin), jc.DeepEquals, map[string]string{other: dir})

	packed, archive, err := agentbin.Pack(dir, other)
	c.Assert(err, jc.ErrorIsNil)
	c.Check([]any{archive.Version.Arch, archive.SHA256, archive.Size}, jc.DeepEquals,
		[]any{other, fmt.Sprintf("%x", sha256.Sum256(packed)), int64(len(packed))})
	tar := exec.Command("tar", "-xzOf", "-", "jujud", "jujuc")
	tar.Stdin = strings.NewReader(string(packed))
	content, err := tar.Output()
	c.Check(err, jc.ErrorIsNil)
	c.Check(string(content), gc.Equals, "jujud jujuc ")
}
