package uniter

import (
	"bytes"
	"encoding/json"
	"os"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/formattest"
)

type samplesSuite struct{}

var _ = gc.Suite(samplesSuite{})

func (samplesSuite) TestEveryReleasesProgressIsReadWhole(c *gc.C) {
	for _, path := range formattest.Copies(c, "agents/*/state/progress.json") {
		saved, err := readProgress(path)
		c.Assert(err, jc.ErrorIsNil)
		c.Check(saved.Installed && saved.Started, jc.IsTrue)
		rewritten, err := json.Marshal(saved)
		c.Assert(err, jc.ErrorIsNil)
		stored, err := os.ReadFile(path)
		c.Assert(err, jc.ErrorIsNil)
		// Each line replaces those before it.
		lines := bytes.Split(bytes.TrimSpace(stored), []byte("\n"))
		formattest.CheckKept(c, path, lines[len(lines)-1], rewritten)
	}
}
