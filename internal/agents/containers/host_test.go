package containers

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/juju/clock"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/names"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Test(t *testing.T) { gc.TestingT(t) }

// hostSuite has a host with no LXD, whose package tools only record their arguments.
type hostSuite struct{ host }

var _ = gc.Suite(&hostSuite{})

func (s *hostSuite) SetUpTest(c *gc.C) {
	root := c.MkDir()
	s.host = host{paths: agent.PathsUnder(root), clock: clock.WallClock, root: root}
	s.env = []string{"PATH=" + s.path("bin") + ":/usr/bin:/bin", "LXD_DIR=" + s.path("lxd"), "CALLS=" + s.path("calls")}
	for _, tool := range []string{"apt-get", "snap", "systemctl"} {
		s.write(c, "bin/"+tool, "#!/bin/sh\necho "+tool+` "$@" >>"$CALLS"`)
	}
	for _, dir := range []string{s.paths.DataDir, s.paths.LogDir} {
		c.Assert(os.MkdirAll(dir, 0o755), jc.ErrorIsNil)
	}
}

func (s *hostSuite) write(c *gc.C, name, text string) {
	c.Assert(os.MkdirAll(filepath.Dir(s.path(name)), 0o755), jc.ErrorIsNil)
	c.Assert(os.WriteFile(s.path(name), []byte(text+"\n"), 0o755), jc.ErrorIsNil)
}

func (s *hostSuite) read(name string) string {
	data, _ := os.ReadFile(s.path(name))
	return strings.TrimSpace(string(data))
}

func (s *hostSuite) environ(kind string) environ {
	return environ{host: s.host, kind: kind, settings: func(context.Context) (config.Model, error) { return config.Model{}, nil }}
}

func (s *hostSuite) TestUbuntuGetsTheSnap(c *gc.C) {
	s.write(c, "etc/os-release", "ID=ubuntu\nID_LIKE=debian")
	c.Assert(s.install(context.Background(), config.Model{}), jc.ErrorIsNil)
	c.Check(s.read("calls"), gc.Equals, "snap wait system seed.loaded\nsnap install lxd")
}

func (s *hostSuite) TestDebianGetsThePackageAndIDsThatItHas(c *gc.C) {
	const given = "other:100000:65536\nroot:165536:10000001"
	s.write(c, "etc/os-release", `ID="debian"`)
	s.write(c, "etc/subuid", given)
	s.write(c, "etc/subgid", given)
	s.write(c, "proc/self/uid_map", "  0  100000  10000001")
	s.write(c, "proc/self/gid_map", "  0  0  4294967295")
	c.Assert(s.install(context.Background(), config.Model{}), jc.ErrorIsNil)
	c.Check(s.read("calls"), gc.Matches, "apt-get .* update\napt-get .* install lxd .*\nsystemctl try-restart lxd.service")
	c.Check(s.read("etc/subuid"), gc.Equals, "other:100000:65536\nroot:165536:9834465")
	c.Check(s.read("etc/subgid"), gc.Equals, given)
}

func (s *hostSuite) TestFailedInstallSaysWhyAndBlocksNoRemoval(c *gc.C) {
	ctx, e := context.Background(), s.environ(cloud.LXD)
	s.write(c, "etc/os-release", "ID=ubuntu")
	s.write(c, "bin/snap", "#!/bin/sh\necho 'error: no store' >&2; exit 1")
	var steps []string
	_, err := e.StartInstance(ctx, provider.StartParams{MachineID: "0/lxd/0", Progress: func(step string) { steps = append(steps, step) }})
	c.Check(err, gc.ErrorMatches, "cannot install LXD on the host: error: no store\nInstall it there yourself.*lxd-install.log")
	c.Check(steps, jc.DeepEquals, []string{"installing LXD on the host"})

	instances, err := e.Instances(ctx)
	c.Check(err, jc.ErrorIsNil)
	c.Check(instances, gc.HasLen, 0)
	c.Check(e.StopInstance(ctx, provider.InstanceID("", "0/lxd/0")), jc.ErrorIsNil)
}

func (s *hostSuite) TestClaimedInstanceIsNotGivenUpWithoutLXD(c *gc.C) {
	ctx, e := context.Background(), s.environ(cloud.LXD)
	c.Assert(e.claim("mine"), jc.ErrorIsNil)
	c.Check(e.StopInstance(ctx, "mine"), gc.ErrorMatches, "(?s)cannot find LXD.*")
	c.Assert(e.disown("mine"), jc.ErrorIsNil)
	c.Check(e.StopInstance(ctx, "mine"), jc.ErrorIsNil)
}

func (s *hostSuite) TestVirtualMachinesNeedKVM(c *gc.C) {
	_, err := s.environ(cloud.KVM).StartInstance(context.Background(), provider.StartParams{})
	c.Check(errors.Is(err, errors.NotSupported), jc.IsTrue)
	c.Check(err, gc.ErrorMatches, "(?s)its host cannot run virtual machines: it has no /dev/kvm.*")
	c.Check(s.read("calls"), gc.Equals, "")
	s.write(c, "dev/kvm", "")
	c.Check(s.obstacle(cloud.KVM), gc.Equals, "")
}

func (*hostSuite) TestOnlyAWholeHostHasContainers(c *gc.C) {
	c.Check(mayHost("/", names.NewMachineTag("1")), jc.IsTrue)
	c.Check(mayHost("/", names.NewMachineTag("1/lxd/0")), jc.IsFalse)
	c.Check(mayHost("/somewhere", names.NewMachineTag("1")), jc.IsFalse)
	c.Check(mayHost("", names.NewMachineTag("1")), jc.IsFalse)
}

func (*hostSuite) TestTheHostsAddressesOnAContainersNetwork(c *gc.C) {
	var own []net.Addr
	for _, text := range []string{"192.168.1.9/24", "10.5.0.1/24", "10.6.0.1/24", "fd42::1/64"} {
		ip, subnet, err := net.ParseCIDR(text)
		c.Assert(err, jc.ErrorIsNil)
		own = append(own, &net.IPNet{IP: ip, Mask: subnet.Mask})
	}
	guest := []cloud.Address{{Value: "10.5.0.7"}, {Value: "10.5.0.8"}, {Value: "fd42::7"}}
	c.Check(fmt.Sprint(facing(guest, own)), gc.Equals, "[10.5.0.1 fd42::1]")
}
