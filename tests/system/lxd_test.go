//go:build system

package system

import (
	"encoding/json"
	"os"
	"slices"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// lxdSuite follows an LXD controller from bootstrap to destruction.
type lxdSuite struct{ hostSuite }

var _ = gc.Suite(&lxdSuite{})

func (s *lxdSuite) TestMainJob(c *gc.C) {
	before := lxdFootprint(c)
	s.bootstrap(c, "main")
	var status struct{ Machines map[string]rig.Machine }
	c.Assert(json.Unmarshal([]byte(s.Run(c, "status", "-m", "controller", "--format", "json")), &status), jc.ErrorIsNil)
	controller := status.Machines["0"]
	c.Check(lxc(c, "config", "show", controller.InstanceID), gc.Not(jc.Contains), "PRIVATE KEY")
	c.Check(lxc(c, "config", "device", "get", controller.InstanceID, "eth0", "ipv4.address"), gc.Equals, controller.Address)

	c.Log("Related charms run on two containers, under systemd.")
	s.Run(c, "deploy", rig.Checkout("examples/greeter"))
	s.Run(c, "deploy", rig.Checkout("examples/web"))
	s.Run(c, "integrate", "web", "greeter")
	deployed := s.AwaitActive(c, "web/0", "greeter/0")
	c.Assert(deployed.Machines, gc.HasLen, 2)
	for id, machine := range deployed.Machines {
		c.Check(inside(c, machine.InstanceID, "systemctl is-active jujud-machine-"+id), gc.Equals, "active")
		c.Check(machine.Address, gc.Equals, addressOf(c, machine.InstanceID))
		c.Check(lxc(c, "config", "device", "list", machine.InstanceID), gc.Equals, "")
	}
	web := deployed.Unit("web/0")
	url, container := "http://"+web.Address+":8080/", deployed.Machines[web.Machine].InstanceID
	c.Check(rig.Page(url), jc.Contains, deployed.Unit("greeter/0").Workload.Message)

	c.Log("After a reboot the agents return, and start runs again.")
	starts := func() int {
		return strings.Count(s.Try("debug-log", "--replay", "--no-tail", "--include", "web/0").Stdout, `ran "start" hook`)
	}
	s.Await(c, "the first start in the log", func() bool { return starts() == 1 })
	lxc(c, "restart", container, controller.InstanceID)
	s.Await(c, "start to run again", func() bool { return starts() == 2 })
	s.Await(c, "the workload to return", func() bool { return rig.Page(url) != "" })
	c.Check(inside(c, container, "systemctl is-active jujud-machine-"+web.Machine), gc.Equals, "active")

	c.Log("The restarted controller still reaches LXD.")
	s.Run(c, "remove-application", "web", "--no-prompt")
	s.Await(c, "the container to go", func() bool { return !slices.Contains(containers(c), container) })

	s.Run(c, "destroy-controller", "main", "--destroy-all-models", "--no-prompt")
	c.Check(lxdFootprint(c), jc.DeepEquals, before)
}

func (s *lxdSuite) TestRefusedBootstrapChangesNothing(c *gc.C) {
	before := lxdFootprint(c)
	for message, flags := range map[string][]string{
		`LXD has no image called "missing"`:         {"--config", "lxd-image=missing"},
		"cannot place a machine in zone mars":       {"--to", "zone=mars"},
		"cannot meet the constraint arch=s390x":     {"--bootstrap-constraints", "arch=s390x"},
		"cannot meet the constraint virt-type=kvm":  {"--bootstrap-constraints", "virt-type=kvm"},
		"there is no image for debian@11":           {"--bootstrap-base", "debian@11", "--config", "lxd-image="},
		"runs " + imageBase + ", and not debian@11": {"--bootstrap-base", "debian@11"},
	} {
		result := s.Try(slices.Concat([]string{"bootstrap", "lxd", "refused"}, offline, flags)...)
		c.Check(result.Code, gc.Equals, 1)
		c.Check(result.Stderr, jc.Contains, message)
	}
	c.Check(lxdFootprint(c), jc.DeepEquals, before)
}

// lxdModelSuite checks what shapes a model's containers.
type lxdModelSuite struct{ modelSuite }

var _ = gc.Suite(&lxdModelSuite{})

func (s *lxdModelSuite) TestConstraintsPlacementAndTags(c *gc.C) {
	host, err := os.Hostname()
	c.Assert(err, jc.ErrorIsNil)
	s.Run(c, "model-config", "resource-tags=team=web")
	s.Run(c, "add-machine", "zone="+host, "--constraints", "cores=1 mem=512M")
	s.Run(c, "deploy", rig.Checkout("examples/greeter"), "--to", "zone=mars")

	name := s.awaitMachine(c, "0").InstanceID
	c.Check(inside(c, name, "nproc"), gc.Equals, "1")
	c.Check(lxc(c, "config", "get", name, "limits.memory"), gc.Equals, "512MiB")
	c.Check(lxc(c, "config", "get", name, "user.team"), gc.Equals, "web")
	c.Check(s.Run(c, "status"), jc.Contains, imageBase)
	s.AwaitStatus(c, "the zone to be refused", func(status rig.Status) bool {
		return strings.Contains(status.Machines["1"].Instance.Message, "cannot place a machine in zone mars: LXD has "+host)
	})
}

func (s *lxdModelSuite) TestHarvesting(c *gc.C) {
	s.Run(c, "add-machine")
	name := s.awaitMachine(c, "0").InstanceID
	s.Run(c, "remove-machine", "0", "--keep-instance", "--no-prompt")
	s.AwaitStatus(c, "the machine to go", func(status rig.Status) bool { return len(status.Machines) == 0 })
	lxc(c, "stop", "--force", name)

	c.Log("The stray goes, and the operator's copy of it stays.")
	s.launched = append(s.launched, "backup")
	lxc(c, "copy", name, "backup")
	s.Run(c, "model-config", "provisioner-harvest-mode=all")
	s.Await(c, "the stray to go", func() bool { return !slices.Contains(containers(c), name) })
	s.Run(c, "destroy-model", s.model, "--no-prompt")
	c.Check(slices.Contains(containers(c), "backup"), jc.IsTrue)
}
