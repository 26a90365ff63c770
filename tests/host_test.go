package tests

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	jc "github.com/juju/testing/checkers"
	"golang.org/x/crypto/ssh"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/sshkeys"
	"github.com/grigri-dev/grigri/internal/sshkeys/sshkeystest"
	"github.com/grigri-dev/grigri/tests/internal/rig"
)

type hostSuite struct{ localSuite }

var _ = gc.Suite(&hostSuite{})

// read returns the content of the one file under the machines' roots that matches, if there is one.
func (s *hostSuite) read(pattern string) string {
	paths, _ := filepath.Glob(filepath.Join(s.Data, "local/*/*", pattern))
	if len(paths) != 1 {
		return ""
	}
	text, _ := os.ReadFile(paths[0])
	return string(text)
}

func (s *hostSuite) TestKeysAndReboot(c *gc.C) {
	s.Run(c, "bootstrap", "local", "hosts", "--config", "allow-unconfined=true", "--model-default", "authorized-keys="+sshkeystest.One+" team")
	s.Run(c, "add-machine", "-n", "2")
	s.Run(c, "deploy", rig.Checkout("examples/greeter"), "--to", "0")
	neighbour := s.AwaitActive(c, "greeter/0").Machines["0"].Address
	before := s.agentPID(c, neighbour)

	c.Log("A machine accepts the default keys, the client's and the controller's.")
	var identity ssh.Signer
	s.Await(c, "the controller's identity", func() bool {
		identity, _ = ssh.ParsePrivateKey([]byte(s.read("machine-0/var/lib/juju/system-identity")))
		return identity != nil
	})
	client, err := os.ReadFile(filepath.Join(s.Data, "ssh/juju_id_rsa.pub"))
	c.Assert(err, jc.ErrorIsNil)
	want := sshkeystest.One + " Juju:team\n" + strings.Replace(string(client), "juju-client-key", "Juju:juju-client-key", 1) +
		sshkeys.Key{Public: identity.PublicKey(), Comment: "Juju:juju-system-key"}.String() + "\n"
	s.Await(c, want, func() bool { return s.read("machine-1/home/ubuntu/.ssh/authorized_keys") == want })

	c.Log("A reboot ends that machine's processes, and no other's.")
	s.Run(c, "deploy", rig.Checkout("tests/testdata/rebooter"), "--to", "1")
	c.Check(s.AwaitActive(c, "rebooter/0").Unit("rebooter/0").Workload.Message, gc.Equals, "install install start start done")
	daemon, err := strconv.Atoi(strings.TrimSpace(s.read("machine-1/var/lib/juju/agents/unit-rebooter-0/charm/daemon")))
	c.Assert(err, jc.ErrorIsNil)
	c.Check(syscall.Kill(daemon, 0), gc.Equals, syscall.ESRCH)
	c.Check(s.agentPID(c, neighbour), gc.Equals, before)
}
