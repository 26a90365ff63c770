//go:build system

package system

import (
	"os"
	"path/filepath"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/sshkeys/sshkeystest"
	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// hostWorkersSuite checks the host workers where they have a real "/", sshd and init.
type hostWorkersSuite struct{ modelSuite }

var _ = gc.Suite(&hostWorkersSuite{})

func (s *hostWorkersSuite) TestRebootSSHAndProxies(c *gc.C) {
	c.Log("A charm reboots its machine twice.")
	s.Run(c, "deploy", rig.Checkout("tests/testdata/rebooter"))
	status := s.AwaitActive(c, "rebooter/0")
	c.Check(status.Unit("rebooter/0").Workload.Message, gc.Equals, "install install start start done")
	machine := status.Machines["0"]
	container := machine.InstanceID
	c.Check(tryInside(container, "pgrep -x sleep").Code, gc.Equals, 1)
	awaitInside(c, container, "systemctl is-active ssh")

	c.Log("ssh and scp reach it with the client's key, and the controller can with its own.")
	c.Check(s.Run(c, "ssh", "rebooter/leader", "-F", "none", "whoami; sudo hostname"), gc.Equals, "ubuntu\n"+container)
	c.Check(s.Try("ssh", "0", "-F", "none", "exit 42").Code, gc.Equals, 42)
	dir := c.MkDir()
	c.Assert(os.WriteFile(filepath.Join(dir, "out"), []byte("there and back"), 0o600), jc.ErrorIsNil)
	s.Run(c, "scp", "--", "-F", "none", filepath.Join(dir, "out"), "0:copy")
	s.Run(c, "scp", "--", "-F", "none", "rebooter/0:copy", filepath.Join(dir, "back"))
	back, _ := os.ReadFile(filepath.Join(dir, "back"))
	c.Check(string(back), gc.Equals, "there and back")
	c.Check(s.Run(c, "ssh", "-m", "controller", "0", "-F", "none",
		"sudo ssh -i /var/lib/juju/system-identity -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null ubuntu@"+machine.Address+" hostname"),
		gc.Equals, container)

	c.Log("Keys and proxies follow the model, in files that are ubuntu's.")
	inside(c, container, "echo '"+sshkeystest.Two+" by hand' >>~ubuntu/.ssh/authorized_keys")
	s.Run(c, "add-ssh-key", sshkeystest.One+" added")
	s.Run(c, "model-config", "ftp-proxy=http://proxy.invalid:3128")
	awaitInside(c, container, "cd ~ubuntu; grep Juju:added .ssh/authorized_keys; grep 'by hand' .ssh/authorized_keys; grep juju-proxy .profile")
	c.Check(s.Run(c, "ssh", "0", "-F", "none", `sh -lc 'echo $ftp_proxy'; apt-config shell apt Acquire::ftp::Proxy; stat -c '%U %a' .ssh/authorized_keys`),
		gc.Equals, "http://proxy.invalid:3128\napt='http://proxy.invalid:3128'\nubuntu 600")
	c.Check(s.Run(c, "engine", "0"), gc.Not(jc.Contains), "cannot ")

	c.Log("A host key that the agent did not report is refused, until it does.")
	inside(c, container, "rm /etc/ssh/ssh_host_*; ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key; systemctl restart ssh")
	refused := s.Try("ssh", "0", "-F", "none", "-o", "StrictHostKeyChecking=no", "true")
	c.Check(refused.Code, gc.Equals, 255)
	c.Check(refused.Stderr, jc.Contains, "Host key verification failed")
	inside(c, container, "systemctl restart jujud-machine-0")
	s.Await(c, "the new host key", func() bool { return s.Try("ssh", "0", "-F", "none", "true").Code == 0 })
}
