package logfile

import (
	"os"
	"path/filepath"
	"testing"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
)

func Test(t *testing.T) { gc.TestingT(t) }

type fileSuite struct{}

var _ = gc.Suite(&fileSuite{})

func (*fileSuite) TestKeepsOneFullFile(c *gc.C) {
	path := filepath.Join(c.MkDir(), "new", "unit-db-0.log")
	file := New(path)
	file.limit = 4
	for _, line := range []string{"a\n", "b\n", "c\n", "d\n", "e\n"} {
		_, err := file.Write([]byte(line))
		c.Assert(err, jc.ErrorIsNil)
		// An agent that keeps restarting must rotate its log too.
		c.Assert(file.Close(), jc.ErrorIsNil)
	}
	for path, want := range map[string]string{path: "e\n", path + ".1": "c\nd\n"} {
		data, err := os.ReadFile(path)
		c.Check(err, jc.ErrorIsNil)
		c.Check(string(data), gc.Equals, want)
	}
	c.Assert(file.Remove(), jc.ErrorIsNil)
	c.Check(os.Remove(filepath.Dir(path)), jc.ErrorIsNil)
}
