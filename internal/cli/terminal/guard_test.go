package terminal_test

import (
	"io"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

type guardSuite struct{}

var _ = gc.Suite(guardSuite{})

func (guardSuite) TestOnlyOurOwnColoursPass(c *gc.C) {
	const hostile = "\x1b[2J\x1b[8m\x1b]0;title\a\r\u009b\u202e\x9b"
	const spelt = `\x1b[2J\x1b[8m\x1b]0;title\x07\x0d\x9b\u202e` + "\ufffd"
	for colour, painted := range map[bool]string{true: terminal.Bad.Paint("no"), false: `\x1b[31mno\x1b[0m`} {
		var out strings.Builder
		_, err := io.WriteString(&terminal.Guard{Raw: &out, Colour: colour}, hostile+terminal.Bad.Paint("no")+hostile)
		c.Check(err, jc.ErrorIsNil)
		c.Check(out.String(), gc.Equals, spelt+painted+spelt)
	}
}
