package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/juju/clock"
	jc "github.com/juju/testing/checkers"
	"golang.org/x/sys/unix"
	gc "gopkg.in/check.v1"
)

// onTerminal returns what a command that must succeed sends to a real terminal.
func (u *user) onTerminal(c *gc.C, args ...string) string {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		c.Skip("no terminal can be made: " + err.Error())
	}
	defer screen.Close()
	c.Assert(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0), jc.ErrorIsNil)
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	c.Assert(err, jc.ErrorIsNil)
	tty, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	c.Assert(err, jc.ErrorIsNil)
	go func() {
		defer tty.Close()
		c.Check(Main(context.Background(), Process{
			Args: args, Getenv: func(key string) string { return u.env[key] },
			Stdin: strings.NewReader(""), Stdout: tty, Stderr: io.Discard, Clock: clock.WallClock,
		}), gc.Equals, 0)
	}()
	// Reading ends with an error when the other side closes.
	shown, _ := io.ReadAll(screen)
	return string(shown)
}

func (s *watchingSuite) TestAValueIsExactExceptOnATerminal(c *gc.C) {
	const hostile = "\x1b]0;title\a\x1b[31m"
	s.run(c, "deploy", webCharm().Dir(c), "--config", "release="+hostile)
	c.Check(s.run(c, "config", "web", "release"), gc.Equals, hostile+"\n")
	c.Check(s.onTerminal(c, "config", "web", "release"), gc.Equals, `\x1b]0;title\x07\x1b[31m`+"\r\n")
	c.Check(s.onTerminal(c, "status"), jc.Contains, "\x1b[33m")
}
