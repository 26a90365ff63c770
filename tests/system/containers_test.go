//go:build system

package system

import (
	"os"
	"slices"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// containersSuite runs LXD inside a machine that is itself a container.
type containersSuite struct{ modelSuite }

var _ = gc.Suite(&containersSuite{})

// mountCPUCgroups is for a kernel with cgroup v1 that keeps cpu and cpuacct apart.
// A container's systemd then fails to mount them together, and leaves links that LXC cannot use.
const mountCPUCgroups = `for controller in cpu cpuacct; do
	dir=/sys/fs/cgroup/$controller
	grep -q ":$controller:" /proc/self/cgroup && [ -L $dir ] || continue
	mount -o remount,bind,rw /sys/fs/cgroup
	mount --options-mode ignore -o remount,rw -t tmpfs tmpfs /sys/fs/cgroup
	rm $dir; mkdir $dir; mount -t cgroup -o $controller cgroup $dir
done`

func (s *containersSuite) awaitContainer(c *gc.C, id, message string) rig.Machine {
	host, _, _ := strings.Cut(id, "/")
	return s.AwaitStatus(c, id+" to say "+message, func(status rig.Status) bool {
		return strings.Contains(status.Machines[host].Containers[id].Instance.Message, message)
	}).Machines[host].Containers[id]
}

func (s *containersSuite) TestFromABareHostToRemoval(c *gc.C) {
	s.Run(c, "add-machine")
	host := s.awaitMachine(c, "0").InstanceID
	nested := func() []string { return strings.Fields(inside(c, host, "lxc list --format csv --columns n")) }
	inside(c, host, "! command -v lxd && test ! -e /var/lib/juju/containers")
	inside(c, host, mountCPUCgroups)

	c.Log("With no package archive, the status says so, and the container can still be removed.")
	inside(c, host, "rm -rf /etc/apt/sources.list.d/* /var/lib/apt/lists/*; : >/etc/apt/sources.list")
	s.Run(c, "add-machine", "lxd:0")
	s.awaitContainer(c, "0/lxd/0", "cannot install LXD on the host: E: Unable to locate package")
	s.Run(c, "remove-machine", "0/lxd/0", "--no-prompt")
	s.AwaitStatus(c, "0/lxd/0 to go", func(status rig.Status) bool { return len(status.Machines["0"].Containers) == 0 })
	c.Check(s.Try("add-machine", "kvm:0").Stderr, jc.Contains, "machine 0 cannot run virtual machines: it has no /dev/kvm")

	c.Log("With one, LXD is installed and initialised, and the container runs a unit.")
	lxc(c, "config", "device", "add", host, "packages", "disk", "source="+os.Getenv("GRIGRI_PACKAGES"), "path=/srv/packages", "readonly=true")
	inside(c, host, "echo 'deb [trusted=yes] file:/srv/packages ./' >/etc/apt/sources.list; apt-get -qq update")
	s.Run(c, "deploy", rig.Checkout("examples/greeter"), "--to", "lxd:0")
	lxc(c, "file", "push", "--quiet", os.Getenv("GRIGRI_IMAGE"), host+"/root/image.tar")
	s.awaitContainer(c, "0/lxd/1", `LXD has no image called "testbed"`)
	inside(c, host, "lxc image import --quiet /root/image.tar --alias testbed; rm /root/image.tar")
	// It would try again unaided, but later.
	s.Try("retry-provisioning", "0/lxd/1")
	status := s.AwaitActive(c, "greeter/0")
	container := status.Machines["0"].Containers["0/lxd/1"]
	c.Check(status.Unit("greeter/0").Machine, gc.Equals, "0/lxd/1")
	c.Check(container.Agent.Current, gc.Equals, "started")
	c.Check(nested(), jc.DeepEquals, []string{container.InstanceID})
	c.Check(inside(c, host, "lxc exec "+container.InstanceID+" systemctl is-active jujud-machine-0-lxd-1"), gc.Equals, "active")

	c.Log("With the firewall on, the host and its container still reach each other.")
	s.Run(c, "model-config", "firewall-mode=instance")
	guest := "lxc exec " + container.InstanceID + " -- "
	awaitInside(c, host, hasTable+"; "+guest+hasTable)
	// Nothing listens there: curl exits with 7 if it is refused, and with 28 if it is dropped.
	const probe = "curl --noproxy '*' --max-time 20 http://"
	c.Check(tryInside(host, probe+container.Address+":9").Code, gc.Equals, 7)
	c.Check(tryInside(host, guest+probe+status.Machines["0"].Address+":9").Code, gc.Equals, 7)

	c.Log("The host's poller sees a container stop, and its bridge is not among its addresses.")
	inside(c, host, "lxc stop --force "+container.InstanceID+"; systemctl restart jujud-machine-0")
	s.awaitContainer(c, "0/lxd/1", "the instance is stopped")
	bridgeAddress, _, _ := strings.Cut(inside(c, host, "lxc network get lxdbr0 ipv4.address"), "/")
	c.Check(s.Run(c, "status", "--format", "json"), gc.Not(jc.Contains), `"`+bridgeAddress+`"`)
	inside(c, host, "lxc start "+container.InstanceID)
	s.awaitContainer(c, "0/lxd/1", "Running")

	c.Log("The container follows its unit, and the host stays.")
	c.Check(s.Try("remove-machine", "0", "--no-prompt").Stderr, jc.Contains, "it hosts container 0/lxd/1")
	leases := func() []string {
		return strings.Fields(inside(c, host, "cat /var/lib/lxd/networks/lxdbr0/dnsmasq.leases"))
	}
	c.Check(slices.Contains(leases(), container.Address), jc.IsTrue)
	s.Run(c, "remove-application", "greeter", "--no-prompt")
	s.AwaitStatus(c, "0/lxd/1 to go", func(status rig.Status) bool {
		return status.Machines["0"].Agent.Current == "started" && len(status.Machines["0"].Containers) == 0
	})
	c.Check(nested(), gc.HasLen, 0)
	c.Check(inside(c, host, "ls /var/lib/juju/containers"), gc.Equals, "")
	s.Await(c, "its address to be free", func() bool { return !slices.Contains(leases(), container.Address) })

	c.Log("A host that outlives a forced removal is left with no container.")
	s.launched = append(s.launched, host)
	s.Run(c, "add-machine", "lxd:0")
	s.awaitContainer(c, "0/lxd/2", "Running")
	s.Run(c, "remove-machine", "0", "--force", "--no-wait", "--keep-instance", "--no-prompt")
	awaitInside(c, host, "test ! -e /var/lib/juju")
	c.Check(nested(), gc.HasLen, 0)
	s.AwaitStatus(c, "the machines to go", func(status rig.Status) bool { return len(status.Machines) == 0 })
	c.Check(slices.Contains(containers(c), host), jc.IsTrue)
}
