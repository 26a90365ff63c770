//go:build system

package system

import (
	"strings"

	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// tryLXC runs the lxc command against the testbed's daemon.
func tryLXC(args ...string) rig.Result { return rig.Try(nil, "lxc", args...) }

// lxc is tryLXC for a command that must succeed. It returns the output without surrounding space.
func lxc(c *gc.C, args ...string) string {
	result := tryLXC(args...)
	c.Assert(result.Code, gc.Equals, 0, gc.Commentf("lxc %s: %s", strings.Join(args, " "), result))
	return strings.TrimSpace(result.Stdout)
}

// containers lists the names of all the testbed's containers.
func containers(c *gc.C) []string {
	return strings.Fields(lxc(c, "list", "--format", "csv", "--columns", "n"))
}

// tryInside runs a shell script as root in a container.
func tryInside(container, script string) rig.Result {
	return tryLXC("exec", container, "--", "sh", "-ec", script)
}

// inside is tryInside for a script that must succeed. It returns the output without surrounding space.
func inside(c *gc.C, container, script string) string {
	return lxc(c, "exec", container, "--", "sh", "-ec", script)
}

// awaitInside repeats a script until it succeeds, and returns its output without surrounding space.
func awaitInside(c *gc.C, container, script string) string {
	var result rig.Result
	succeeded := rig.PollCommand(func() bool {
		result = tryInside(container, script)
		return result.Code == 0
	})
	c.Assert(succeeded, gc.Equals, true, gc.Commentf("gave up waiting in %s for %s: %s", container, script, result))
	return strings.TrimSpace(result.Stdout)
}

// addressOf waits for a container to have an address, and returns it.
func addressOf(c *gc.C, container string) string {
	return awaitInside(c, container, `ip -4 -o address show dev eth0 | grep -oP 'inet \K[0-9.]+'`)
}
