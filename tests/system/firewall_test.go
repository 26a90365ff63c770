//go:build system

package system

import (
	"net"
	"strings"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// firewallSuite plays the outside: the tests' own address belongs to no machine.
type firewallSuite struct{ modelSuite }

var _ = gc.Suite(&firewallSuite{})

const hasTable = "nft list table inet grigri"

// knock says whether a connection is "open", "refused" by the machine, or "dropped" by its firewall.
func knock(address, port string) string {
	conn, err := net.DialTimeout("tcp", net.JoinHostPort(address, port), 500*time.Millisecond)
	switch {
	case err == nil:
		conn.Close()
		return "open"
	case strings.Contains(err.Error(), "refused"):
		return "refused"
	case strings.Contains(err.Error(), "timeout"):
		return "dropped"
	}
	return err.Error()
}

func (s *firewallSuite) awaitPort(c *gc.C, machine rig.Machine, port, want string) {
	s.Await(c, "port "+port+" to be "+want, func() bool { return knock(machine.Address, port) == want })
}

func (s *firewallSuite) TestAPortIsOpenOnlyWhileOpenedAndExposed(c *gc.C) {
	s.Run(c, "deploy", rig.Checkout("examples", "web"))
	s.Run(c, "deploy", rig.Checkout("examples", "greeter"))
	s.Run(c, "integrate", "web", "greeter")
	status := s.AwaitActive(c, "web/0", "greeter/0")
	web, peer := status.Machines[status.Unit("web/0").Machine], status.Machines[status.Unit("greeter/0").Machine]
	c.Check(s.Run(c, "spaces"), gc.Matches, `(?s).*\nalpha +0 +10\.77\.0\.0/24.*`)

	c.Log("By default there is no firewall.")
	c.Check(s.Try("unexpose", "web").Stderr, jc.Contains, "enforces nothing: firewall-mode is none")
	s.awaitPort(c, web, "8080", "open")
	c.Check(tryInside(web.InstanceID, hasTable).Code, gc.Equals, 1)

	c.Log("Opened but not exposed: only the model's machines get in.")
	s.Run(c, "model-config", "firewall-mode=instance")
	s.awaitPort(c, web, "8080", "dropped")
	s.awaitPort(c, web, "22", "open")
	fetch := "curl -sf --noproxy '*' --max-time 30 http://" + web.Address + ":8080/"
	c.Check(inside(c, peer.InstanceID, fetch), jc.Contains, "served by web/0")

	c.Log("Exposed: to everyone, to others, to a space.")
	c.Check(s.Try("expose", "web"), gc.Equals, rig.Result{})
	s.awaitPort(c, web, "8080", "open")
	c.Check(knock(web.Address, "8081"), gc.Equals, "dropped")
	s.Run(c, "expose", "web", "--to-cidrs", "192.0.2.0/24")
	s.awaitPort(c, web, "8080", "dropped")
	s.Run(c, "expose", "web", "--to-spaces", "alpha")
	s.awaitPort(c, web, "8080", "open")

	c.Log("The rules follow the charm's ports.")
	s.Run(c, "config", "web", "port=8081")
	s.awaitPort(c, web, "8081", "open")
	s.awaitPort(c, web, "8080", "dropped")

	c.Log("They are back after a reboot, even while the controller does not answer.")
	controller := s.controllerMachine(c)
	lxc(c, "pause", controller.InstanceID)
	restarted := tryLXC("restart", "--force", web.InstanceID).Code == 0 &&
		rig.Poll(200*time.Millisecond, func() bool { return tryInside(web.InstanceID, hasTable+" | grep 8081").Code == 0 })
	lxc(c, "start", controller.InstanceID)
	c.Assert(restarted, jc.IsTrue)
	s.awaitPort(c, web, "8081", "open")
	c.Check(knock(web.Address, "8080"), gc.Equals, "dropped")

	s.Run(c, "unexpose", "web")
	s.awaitPort(c, web, "8081", "dropped")
	s.Run(c, "model-config", "firewall-mode=none")
	s.awaitPort(c, web, "8081", "open")
	c.Check(tryInside(web.InstanceID, hasTable).Code, gc.Equals, 1)
}

func (s *firewallSuite) controllerMachine(c *gc.C) rig.Machine {
	s.Run(c, "switch", "controller")
	defer s.Run(c, "switch", s.model)
	return s.awaitMachine(c, "0")
}

func (s *firewallSuite) TestAControllerKeepsItsAPIAndSSH(c *gc.C) {
	controller := s.controllerMachine(c)
	s.Run(c, "model-config", "-m", "controller", "firewall-mode=instance")
	defer s.Try("model-config", "-m", "controller", "--reset", "firewall-mode")
	awaitInside(c, controller.InstanceID, hasTable)
	c.Check(knock(controller.Address, "8080"), gc.Equals, "dropped")
	s.awaitPort(c, controller, "22", "open")
	s.Run(c, "status")
}
