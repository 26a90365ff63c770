//go:build faults

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/tests/internal/rig"
)

const (
	application     = "witness"
	controllerCount = 3
	nodeCount       = controllerCount + 3
	diskSize        = "2g"
	// hubAddress is where the clients are: on the bridge that joins the machines.
	hubAddress = "127.0.0.2"
	// A local machine's address is a loopback one, which the kernel must be told to route.
	routeLoopback = "echo 1 >/proc/sys/net/ipv4/conf/all/route_localnet"
)

var units = []string{"witness/0", "witness/1", "witness/2"}

// node is a local machine with a network namespace and a disk of its own.
type node struct {
	name, root, address string
	conf                agent.Config
	// faulty is held for as long as a fault lasts.
	faulty sync.Mutex
}

// cluster is three controllers, and then three machines with a unit each.
type cluster struct {
	rig.Operator
	nodes   []*node
	model   names.ModelTag
	journal string
	// hosts names the node of each unit.
	hosts map[string]string
}

func (cl *cluster) controllers() []*node { return cl.nodes[:controllerCount] }

func (cl *cluster) node(name string) *node {
	return cl.nodes[slices.IndexFunc(cl.nodes, func(n *node) bool { return n.name == name })]
}

func (cl *cluster) isSheltered(unit string) bool {
	return slices.Index(cl.nodes, cl.node(cl.hosts[unit])) < controllerCount+sheltered
}

// modelDir holds the roots of the workload's machines.
func (cl *cluster) modelDir() string { return filepath.Dir(cl.nodes[controllerCount].root) }

func shell(c *gc.C, format string, args ...any) {
	script := fmt.Sprintf(format, args...)
	result := rig.Try(nil, "sh", "-ec", script)
	c.Check(result.Code, gc.Equals, 0, gc.Commentf("%s: %s", script, result))
}

func (n *node) shell(c *gc.C, format string, args ...any) {
	shell(c, "nsenter --net=/run/netns/%s sh -ec '%s'", n.name, fmt.Sprintf(format, args...))
}

// start builds the cluster as an operator would, then stops it and moves each machine to its own network and disk.
func (cl *cluster) start(c *gc.C) {
	cl.journal = filepath.Join(cl.Data, "journal")
	cl.Run(c, "bootstrap", "local", "faults", "--config", "allow-unconfined=true")
	c.Assert(os.WriteFile(cl.journal, nil, 0o644), jc.ErrorIsNil)
	// An error stays until it is resolved, so none goes unseen.
	cl.Run(c, "model-config", "automatically-retry-hooks=false")
	cl.Run(c, "deploy", rig.Checkout("tests/faults/testdata", application), "-n", "3", "--config", "journal="+cl.journal)
	cl.Run(c, "enable-ha")
	cl.AwaitVoters(c, "0", "1", "2")
	status := cl.AwaitActive(c, units...)
	cl.hosts = make(map[string]string)
	for _, unit := range units {
		cl.hosts[unit] = names.NewMachineTag(status.Unit(unit).Machine).String()
	}
	cl.Run(c, "local", "stop")

	confs, err := filepath.Glob(filepath.Join(cl.Data, "local/*/*/machine-*/var/lib/juju/agents/machine-*/agent.conf"))
	c.Assert(err, jc.ErrorIsNil)
	for _, path := range confs {
		conf, err := agent.Read(path)
		c.Assert(err, jc.ErrorIsNil)
		n := &node{name: conf.Tag.String(), root: conf.Values[agent.RootDir], address: conf.Values[agent.BindAddress], conf: conf}
		if conf.IsController() {
			n.name = "controller-" + conf.Tag.Id()
		} else {
			cl.model = conf.Model
		}
		cl.nodes = append(cl.nodes, n)
	}
	slices.SortFunc(cl.nodes, func(a, b *node) int { return strings.Compare(a.name, b.name) })
	c.Assert(cl.nodes, gc.HasLen, nodeCount)

	shell(c, "%s; ip link add hub type bridge; ip address add %s/32 dev hub scope global; ip link set hub up", routeLoopback, hubAddress)
	for _, n := range cl.nodes {
		shell(c, "mv %[1]s %[1]s.old; mkdir %[1]s; mount -t tmpfs -o size=%[2]s,mode=755 tmpfs %[1]s; cp -a %[1]s.old/. %[1]s; rm -r %[1]s.old", n.root, diskSize)
		cl.connect(c, n)
	}
	for _, n := range cl.nodes {
		n.boot(c)
	}
	cl.AwaitVoters(c, "0", "1", "2")
}

// connect gives n its namespace. A route to one address overrides the one that keeps 127/8 at home.
func (cl *cluster) connect(c *gc.C, n *node) {
	shell(c, "ip netns add %[1]s; ip link add %[1]s type veth peer name eth0 netns %[1]s; ip link set %[1]s master hub up; "+
		"ip route add table local %[2]s dev hub src %[3]s", n.name, n.address, hubAddress)
	script := fmt.Sprintf("%s; ip link set lo up; ip address add %s/32 dev eth0 scope global; ip link set eth0 up", routeLoopback, n.address)
	for _, address := range append(n.others(cl.nodes), hubAddress) {
		script += fmt.Sprintf("; ip route add table local %s dev eth0 src %s", address, n.address)
	}
	n.shell(c, "%s", script)
}

// others returns the addresses of the nodes but n.
func (n *node) others(nodes []*node) (addresses []string) {
	for _, other := range nodes {
		if other.name != n.name {
			addresses = append(addresses, other.address)
		}
	}
	return addresses
}

func (n *node) boot(c *gc.C) {
	n.shell(c, "%s/jujud supervise --root %s", agent.ToolsDir(n.conf.Paths.DataDir, n.conf.Tag), n.root)
}

// running lists the processes that run from, or in, dir.
func running(dir string) []rig.Process { return rig.Operator{Data: dir}.Processes() }

func signal(processes []rig.Process, sig syscall.Signal) {
	for _, process := range processes {
		_ = syscall.Kill(process.PID, sig)
	}
}

func cutPower(c *gc.C, dir string) {
	c.Check(rig.Poll(pollInterval, func() bool {
		left := running(dir)
		signal(left, syscall.SIGKILL)
		return len(left) == 0
	}), jc.IsTrue)
}

func (cl *cluster) stop(c *gc.C) {
	cutPower(c, cl.Data)
	for _, n := range cl.nodes {
		if c.Failed() {
			c.Logf("the log of %s ends with:\n%s", n.name, rig.Try(nil, "tail", "-n", "40", agent.LogPath(n.conf.Paths.LogDir, n.conf.Tag)).Stdout)
		}
		shell(c, "ip link delete %[1]s; ip netns delete %[1]s; umount --lazy %[2]s", n.name, n.root)
	}
	if len(cl.nodes) > 0 {
		shell(c, "ip link delete hub")
	}
	c.Check(os.RemoveAll(cl.Data), jc.ErrorIsNil)
}
