package atomicfile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/atomicfile"
)

func Test(t *testing.T) { gc.TestingT(t) }

type reviseSuite struct{}

var _ = gc.Suite(&reviseSuite{})

func revise(c *gc.C, path, line string) (content []byte) {
	c.Assert(atomicfile.Revise(path, []byte(line), 0o600), jc.ErrorIsNil)
	content, err := os.ReadFile(path)
	c.Assert(err, jc.ErrorIsNil)
	return content
}

func (*reviseSuite) TestLatestIsTheLastRevisionAndTheFileStaysSmall(c *gc.C) {
	path := filepath.Join(c.MkDir(), "file")
	for i := range 20 {
		line := fmt.Sprintf(`{"n":"%08000d"}`, i)
		content := revise(c, path, line)
		c.Assert(string(atomicfile.Latest(content)), gc.Equals, line)
		c.Assert(len(content), jc.LessThan, 41<<10)
	}
}

func (*reviseSuite) TestARevisionCutShortLeavesTheOneBefore(c *gc.C) {
	path := filepath.Join(c.MkDir(), "file")
	revise(c, path, `{"n":1}`)
	before, after := revise(c, path, `{"n":2}`), revise(c, path, `{"n":3}`)
	for end := len(before); end < len(after); end++ {
		c.Check(string(atomicfile.Latest(after[:end])), gc.Equals, `{"n":2}`)
		// Some file systems show zeros where the data never arrived.
		padded := append(after[:end:end], make([]byte, len(after)-end)...)
		c.Check(string(atomicfile.Latest(padded)), gc.Equals, `{"n":2}`)
	}
}
