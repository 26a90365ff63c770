package terminal_test

import (
	"strings"
	"testing"
	"time"

	"github.com/juju/clock/testclock"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/cli/terminal"
)

func Test(t *testing.T) { gc.TestingT(t) }

type terminalSuite struct{}

var _ = gc.Suite(terminalSuite{})

func (terminalSuite) TestControlCharactersAreSpeltOut(c *gc.C) {
	for text, want := range map[string]string{
		"plain é 日本\n\tnext":  "plain é 日本\n\tnext",
		"\x1b[2J\x1b]0;x\a":   `\x1b[2J\x1b]0;x\x07`,
		"over\rwritten\b\x7f": `over\x0dwritten\x08\x7f`,
		"dos\r\nlines":        "dos\nlines",
		"\u009b2J":            `\x9b2J`,
		"raw \x9b byte":       "raw \ufffd byte",
		"a\u202eb":            `a\u202eb`,
	} {
		c.Check(terminal.Text(text), gc.Equals, want)
	}
	c.Check(terminal.Line("a\nb\tc"), gc.Equals, "a b c")
}

func (terminalSuite) TestCut(c *gc.C) {
	c.Check(terminal.Cut("12345678", 8), gc.Equals, "12345678")
	c.Check(terminal.Cut("123456789", 8), gc.Equals, "12345...")
	c.Check(terminal.Cut("日本語日本語", 8), gc.Equals, "日本...")
}

func (terminalSuite) TestSortedKeys(c *gc.C) {
	want := []string{"0", "0/lxd/2", "0/lxd/10", "2", "10", "web", "web/2", "web/10", "web2/1"}
	keys := map[string]bool{}
	for _, key := range want {
		keys[key] = true
	}
	c.Check(terminal.SortedKeys(keys), jc.DeepEquals, want)
}

func (terminalSuite) TestColumnsAlignWhateverTheCellsHold(c *gc.C) {
	table := terminal.Table{Header: []string{"Name", "Count", "Note"}, Right: []string{"Count"}}
	c.Check(table.String(), gc.Equals, "")
	table.Add("日本語", "1", "two\nlines")
	table.Add("e\u0301\a", "22")
	plain := "Name    Count  Note\n日本語      1  two lines\ne\u0301\\x07      22\n"
	c.Check(table.String(), gc.Equals, plain)

	table.Colours = func(_, text string) terminal.Colour { return map[string]terminal.Colour{"22": terminal.Bad}[text] }
	c.Check(table.String(), gc.Equals, strings.Replace(plain, "22", "\x1b[31m22\x1b[0m", 1))
}

// screen passes on each write.
type screen chan string

func (s screen) Write(p []byte) (int, error) {
	s <- string(p)
	return len(p), nil
}

func (s screen) expect(c *gc.C, want string) {
	select {
	case got := <-s:
		c.Assert(got, gc.Equals, want)
	case <-time.After(time.Minute):
		c.Fatalf("nothing was written; want %q", want)
	}
}

func (terminalSuite) TestProgressOnATerminal(c *gc.C) {
	out, clock := make(screen, 10), testclock.NewClock(time.Time{})
	progress := terminal.NewProgress(out, 24, clock)
	progress.Doing("quick")
	progress.Done()
	c.Check(out, gc.HasLen, 0)

	progress.Doing("Waiting for something with a long name")
	clock.Advance(3 * time.Second)
	out.expect(c, "\r\x1b[K/ Waiting for s... (3s)")
	progress.Printf("a line %s", "\a")
	out.expect(c, "\r\x1b[K")
	out.expect(c, "a line \\x07\n")

	progress.Doing("Next")
	clock.Advance(100 * time.Millisecond)
	out.expect(c, "\r\x1b[K- Next")
	progress.Done()
	out.expect(c, "\r\x1b[K")
}

func (terminalSuite) TestProgressInALog(c *gc.C) {
	out, clock := make(screen, 10), testclock.NewClock(time.Time{})
	progress := terminal.NewProgress(out, 0, clock)
	defer progress.Done()
	progress.Doing("Waiting for 2 units")
	clock.Advance(2 * time.Second)
	out.expect(c, "Waiting for 2 units (2s)\n")

	progress.Doing("Waiting for 2 units")
	clock.Advance(30 * time.Second)
	out.expect(c, "Waiting for 2 units (32s)\n")

	progress.Doing("Waiting for 1 unit")
	clock.Advance(2 * time.Second)
	out.expect(c, "Waiting for 1 unit (2s)\n")

	progress.Step("Starting")
	out.expect(c, "Starting\n")
	clock.Advance(2 * time.Second)
	clock.Advance(28 * time.Second)
	out.expect(c, "Starting (30s)\n")
}
