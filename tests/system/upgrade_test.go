//go:build system

package system

import (
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// upgradeSuite checks that going back and forward both work where systemd runs the agent.
type upgradeSuite struct{ hostSuite }

var _ = gc.Suite(&upgradeSuite{})

func (s *upgradeSuite) TestUnderSystemd(c *gc.C) {
	const before, after = "3.6.14.1", "3.6.14.2"
	s.bootstrap(c, "upgraded")
	defer s.Try("kill-controller", "upgraded", "--no-prompt", "--timeout", "0")
	s.Run(c, "add-machine")
	faulty := rig.FaultyRelease(c, bin, 2)
	machine := s.awaitMachine(c, "0").InstanceID
	s.Run(c, "switch", "controller")
	controller := s.awaitMachine(c, "0").InstanceID
	awaitVersion := func(version string) {
		s.AwaitStatus(c, "version "+version, func(status rig.Status) bool {
			agent := status.Machines["0"].Agent
			return agent.Current == "started" && agent.Version == version
		})
	}
	fails := func(container, fault, reason string, args ...string) {
		inside(c, container, "echo "+fault+" >/var/lib/juju/fault")
		c.Assert(s.Try(args...).Stderr, jc.Contains, reason)
		awaitVersion(before)
		c.Check(s.Run(c, "status"), jc.Contains, reason)
		inside(c, container, "rm /var/lib/juju/fault; test ! -e /var/lib/juju/furniture; systemctl is-active jujud-machine-0")
	}

	c.Log("A controller that crashes goes back, and a mended one is kept across a restart.")
	fails(controller, "crash", "panic: bad release", "upgrade-controller", "--agent-dir", faulty)
	s.Run(c, "upgrade-controller", "--agent-version", after)
	awaitInside(c, controller, "readlink /var/lib/juju/tools/machine-0 | grep -F "+after)
	inside(c, controller, "systemctl restart jujud-machine-0")
	awaitVersion(after)
	c.Check(strings.TrimSpace(inside(c, controller, "pgrep -cx jujud")), gc.Equals, "1")
	c.Check(s.Run(c, "show-user", "admin"), jc.Contains, "admin the second")

	c.Log("A machine that hangs goes back, and a mended one upgrades.")
	s.Run(c, "switch", "default")
	awaitVersion(before)
	fails(machine, "hang", "without becoming healthy", "upgrade-model", "--agent-version", after, "--timeout", "2s")
	s.Run(c, "upgrade-model", "--agent-version", after)
	awaitVersion(after)
}
