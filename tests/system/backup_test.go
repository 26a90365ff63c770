//go:build system

package system

import (
	"encoding/json"
	"path/filepath"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// backupSuite rebuilds an LXD controller.
type backupSuite struct{ hostSuite }

var _ = gc.Suite(&backupSuite{})

func (s *backupSuite) controllerMachine(c *gc.C) rig.Machine {
	var status rig.Status
	c.Assert(json.Unmarshal([]byte(s.Run(c, "status", "-m", "controller", "--format", "json")), &status), jc.ErrorIsNil)
	return status.Machines["0"]
}

func (s *backupSuite) TestAgentsFollowTheControllerToANewAddress(c *gc.C) {
	before, file := lxdFootprint(c), filepath.Join(c.MkDir(), "backup.tar.gz")
	s.bootstrap(c, "moved")
	s.Run(c, "deploy", rig.Checkout("tests/testdata/probe"), "--config", "dir=/root")
	workload := s.AwaitActive(c, "probe/0").Machines["0"].InstanceID
	s.Run(c, "create-backup", "--filename", file)

	c.Log("The controller is lost, and its address is reserved for another container.")
	old := s.controllerMachine(c)
	lxc(c, "delete", "--force", old.InstanceID)
	s.launched = append(s.launched, "squatter")
	lxc(c, "init", "--empty", "squatter")
	lxc(c, "config", "device", "override", "squatter", "eth0", "ipv4.address="+old.Address)

	result := s.Try("restore-backup", file)
	c.Assert(result.Code, gc.Equals, 0, gc.Commentf("%s", result))
	c.Check(result.Stderr, gc.Matches, `(?s).*Machines told that the controller is at \S+: 1\n.*`)
	rebuilt := s.controllerMachine(c)
	c.Check(rebuilt.Address, gc.Not(gc.Equals), old.Address)
	c.Check(inside(c, rebuilt.InstanceID, "ls /var/lib/juju"), gc.Not(jc.Contains), "uploads")

	s.Run(c, "config", "probe", "round=1")
	s.AwaitStatus(c, "the unit to rejoin", func(status rig.Status) bool {
		return strings.HasPrefix(status.Unit("probe/0").Workload.Message, "round 1")
	})
	c.Check(inside(c, workload, "grep -c install /root/probe-0"), gc.Equals, "1")

	c.Log("The new controller reaches LXD.")
	s.Run(c, "destroy-controller", "moved", "--destroy-all-models", "--no-prompt")
	lxc(c, "delete", "squatter")
	c.Check(lxdFootprint(c), jc.DeepEquals, before)
}
