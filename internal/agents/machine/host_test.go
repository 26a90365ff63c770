package machine_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/agents/machine"
	"github.com/grigri-dev/grigri/internal/bootid"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/machinelock"
	"github.com/grigri-dev/grigri/internal/sshkeys/sshkeystest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/workertest"
)

const (
	keyOne, keyTwo = sshkeystest.One, sshkeystest.Two
	authorizedKeys = "home/ubuntu/.ssh/authorized_keys"
)

// hostSuite gives the machine a directory for its "/".
type hostSuite struct {
	fixture
	root string
}

var _ = gc.Suite(&hostSuite{})

func (s *hostSuite) SetUpTest(c *gc.C) {
	s.fixture.SetUpTest(c)
	s.root = c.MkDir()
	s.conf.Values[agent.RootDir] = s.root
}

func (s *hostSuite) write(c *gc.C, name, text string) {
	path := filepath.Join(s.root, name)
	c.Assert(os.MkdirAll(filepath.Dir(path), 0o755), jc.ErrorIsNil)
	c.Assert(os.WriteFile(path, []byte(text), 0o600), jc.ErrorIsNil)
}

func (s *hostSuite) link(c *gc.C, name, target string) {
	path := filepath.Join(s.root, name)
	c.Assert(os.MkdirAll(filepath.Dir(path), 0o755), jc.ErrorIsNil)
	c.Assert(os.Symlink(target, path), jc.ErrorIsNil)
}

// awaitFile waits for a file to hold the text, or to be gone if that is empty.
func (s *hostSuite) awaitFile(c *gc.C, name, want string) {
	agenttest.Await(c, name+" to hold "+want, func() bool {
		text, err := os.ReadFile(filepath.Join(s.root, name))
		return string(text) == want && os.IsNotExist(err) == (want == "")
	})
}

func (s *hostSuite) awaitUninstalled(c *gc.C, name string) {
	agenttest.Await(c, name+" to go", func() bool { return agenttest.Lookup(s.engine.Report(), "manifolds", name) == nil })
}

func (s *hostSuite) TestAgentThatIsNotInstalledLeavesTheHostAlone(c *gc.C) {
	s.conf.Values = map[string]string{agent.AgentServiceName: "jujud-no-such-service"}
	s.start(c)
	for _, name := range []string{"disk-manager", "proxy-config-updater", "ssh-authkeys-updater", "host-key-reporter"} {
		agenttest.AwaitEntry(c, s.engine, name, dependency.KeyReason, "not installed as a service of this host")
	}
	agenttest.AwaitEntry(c, s.engine, "ssh-identity-writer", dependency.KeyReason, "not a controller")
	for _, name := range []string{"host-firewall", "lxd-container-provisioner", "kvm-container-provisioner"} {
		s.awaitUninstalled(c, name)
	}
}

func (s *hostSuite) TestAuthorizedKeysFollowTheModelAndKeepOthers(c *gc.C) {
	const byHand = keyTwo + " by hand\n"
	s.write(c, "home/ubuntu/dotfiles/keys", keyTwo+" Juju:stale\n"+byHand)
	s.link(c, authorizedKeys, filepath.Join(s.root, "home/ubuntu/dotfiles/keys"))
	s.start(c)
	s.awaitFile(c, authorizedKeys, byHand)
	c.Assert(s.server.Model.AddSSHKey(s.ctx, keyOne+" me"), jc.ErrorIsNil)
	s.awaitFile(c, authorizedKeys, byHand+keyOne+" Juju:me\n")
	c.Assert(s.server.Model.RemoveSSHKey(s.ctx, "me"), jc.ErrorIsNil)
	s.awaitFile(c, authorizedKeys, byHand)
	c.Check(filepath.Join(s.root, authorizedKeys), jc.IsSymlink)
}

func (s *hostSuite) TestNoLinkLeadsOutOfTheRoot(c *gc.C) {
	outside := c.MkDir()
	s.link(c, "home/ubuntu/.ssh", outside)
	c.Assert(s.server.Model.AddSSHKey(s.ctx, keyOne), jc.ErrorIsNil)
	s.start(c)
	agenttest.AwaitEntry(c, s.engine, "ssh-authkeys-updater", dependency.KeyError, "path escapes")
	c.Check(filepath.Join(outside, "authorized_keys"), jc.DoesNotExist)
}

func (s *hostSuite) TestAWorkerThatKeepsFailingIsReported(c *gc.C) {
	s.write(c, "etc/ssh/ssh_host_ed25519_key", "private")
	s.start(c)
	awaitFailing := func(want bool) {
		s.await(c, "the report", func(v state.ModelView) bool {
			return want == slices.ContainsFunc(v.FailingWorkers()["machine-0"], func(w agentapi.FailingWorker) bool {
				return w.Name == "host-key-reporter" && strings.Contains(w.Error, "has none")
			})
		})
	}
	awaitFailing(true)
	s.write(c, "etc/ssh/ssh_host_ed25519_key.pub", keyOne+"\n")
	awaitFailing(false)
}

func (s *hostSuite) TestProxyFilesFollowTheModel(c *gc.C) {
	const (
		apt     = "etc/apt/apt.conf.d/42-juju-proxy-settings"
		profile = "umask 022\n" + `[ ! -f "$HOME/.juju-proxy" ] || . "$HOME/.juju-proxy"` + "\n"
	)
	before := os.Getenv("ftp_proxy")
	s.write(c, "home/ubuntu/.profile", "umask 022")
	s.start(c)
	for _, url := range []string{"http://one.invalid", "http://$two.invalid"} {
		c.Assert(s.server.Model.UpdateConfig(s.ctx, map[string]any{"ftp-proxy": url, "no-proxy": ""}, nil), jc.ErrorIsNil)
		s.awaitFile(c, apt, `Acquire::ftp::Proxy "`+url+"\";\n")
		s.awaitFile(c, "home/ubuntu/.juju-proxy", "export ftp_proxy='"+url+"'\nexport FTP_PROXY=\"$ftp_proxy\"\n")
		s.awaitFile(c, "home/ubuntu/.profile", profile)
		c.Check(os.Getenv("ftp_proxy"), gc.Equals, url)
	}
	c.Assert(s.server.Model.UpdateConfig(s.ctx, nil, []string{"ftp-proxy"}), jc.ErrorIsNil)
	s.awaitFile(c, apt, "")
	s.awaitFile(c, "home/ubuntu/.juju-proxy", "")
	c.Check(os.Getenv("ftp_proxy"), gc.Equals, before)
}

func (s *hostSuite) TestHostKeysAreReportedOnceThereAreAny(c *gc.C) {
	s.start(c)
	s.awaitUninstalled(c, "host-key-reporter")

	s.write(c, "etc/ssh/ssh_host_ed25519_key", "private")
	s.start(c)
	agenttest.AwaitEntry(c, s.engine, "host-key-reporter", dependency.KeyError, "has none")
	s.write(c, "etc/ssh/ssh_host_ed25519_key.pub", keyOne+" root@host\n")
	s.awaitUninstalled(c, "host-key-reporter")
	keys, err := s.server.Admin(c, statetest.ModelUUID).SSHHostKeys(s.ctx, s.conf.Tag)
	c.Check(err, jc.ErrorIsNil)
	c.Check(keys, jc.DeepEquals, []string{keyOne})
}

// hurriedClock makes short work of the wait between listings.
type hurriedClock struct{ clock.Clock }

func (h hurriedClock) After(d time.Duration) <-chan time.Time {
	if d == 30*time.Second {
		d = 20 * time.Millisecond
	}
	return h.Clock.After(d)
}

func (s *hostSuite) TestNewDeviceAppearsInTheRecord(c *gc.C) {
	if _, err := exec.LookPath("lsblk"); err != nil {
		c.Skip("lsblk is not installed")
	}
	attach := func(name, number string) {
		s.write(c, "sys/devices/"+name+"/dev", number+"\n")
		s.write(c, "sys/devices/"+name+"/size", "2048\n")
		s.link(c, "sys/dev/block/"+number, "../../devices/"+name)
		s.link(c, "sys/block/"+name, "../devices/"+name)
	}
	awaitDisks := func(want string) {
		s.await(c, want, func(v state.ModelView) bool {
			var got []string
			for _, device := range v.BlockDevices("0") {
				c.Check(device, gc.Equals, agentapi.BlockDevice{Name: device.Name, Type: "disk", Size: 1 << 20})
				got = append(got, device.Name)
			}
			return strings.Join(got, " ") == want
		})
	}
	// The first has no node, as for a disk of a container's host.
	attach("vda", "254:0")
	attach("vdb", "254:16")
	s.write(c, "dev/vdb", "")
	s.config.Env = agenttest.Env(c, s.conf)
	s.config.Clock = hurriedClock{clock.WallClock}
	var err error
	s.engine, err = machine.NewEngine(s.config, nil)
	c.Assert(err, jc.ErrorIsNil)
	awaitDisks("vdb")
	attach("vdc", "254:32")
	s.write(c, "dev/vdc", "")
	awaitDisks("vdb vdc")
}

// requestReboot asks as a unit of the machine would.
func (s *hostSuite) requestReboot(c *gc.C) {
	agenttest.InstallTools(c, s.conf)
	ch := statetest.AddCharm(c, s.server.Model, charmtest.New("web"))
	units, err := s.server.Model.Deploy(s.ctx, state.DeployArgs{CharmURL: ch.URL, NumUnits: 1, Placement: []string{"0"}})
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(s.server.Model.AssignUnits(s.ctx, units), jc.ErrorIsNil)
	boot, err := bootid.Current(s.conf.Paths.DataDir)
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(s.server.Model.RequestReboot(s.ctx, "web/0", boot), jc.ErrorIsNil)
}

func (s *hostSuite) TestRebootWaitsForTheHookAndHappensOnce(c *gc.C) {
	var reboots atomic.Int32
	s.config.Reboot = func() error {
		reboots.Add(1)
		return nil
	}
	s.requestReboot(c)
	dataDir := s.conf.Paths.DataDir
	hook, err := machinelock.New(dataDir, clock.WallClock).Acquire(s.ctx, func(machinelock.Holder) error { return nil })
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(hook.Announce("db/0", "running install hook"), jc.ErrorIsNil)
	s.start(c)
	s.awaitStatus(c, status.Started, "waiting to reboot for web/0: the machine lock is held by db/0 (running install hook)")
	c.Check(reboots.Load(), gc.Equals, int32(0))

	hook.Release()
	c.Check(errors.Is(workertest.CheckKilled(c, s.engine), worker.ErrRebootMachine), jc.IsTrue)
	c.Check(isLocked(c, filepath.Join(dataDir, "machine-lock")), jc.IsTrue)

	c.Assert(bootid.Renew(dataDir), jc.ErrorIsNil)
	s.engine, s.conf = nil, agenttest.Saved(c, s.conf)
	s.start(c)
	s.await(c, "the request to go", func(v state.ModelView) bool { return v.Reboot("0") == agentapi.Reboot{} })
	s.awaitStatus(c, status.Started, "")
	c.Check(reboots.Load(), gc.Equals, int32(1))
}

func isLocked(c *gc.C, path string) bool {
	file, err := os.Open(path)
	c.Assert(err, jc.ErrorIsNil)
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil
}

func (s *hostSuite) TestFailedRebootIsShownAndTriedAgain(c *gc.C) {
	var allowed atomic.Bool
	s.config.Reboot = func() error {
		if !allowed.Load() {
			return errors.New("operation inhibited")
		}
		return nil
	}
	s.requestReboot(c)
	s.start(c)
	s.awaitStatus(c, status.Error, "cannot reboot for web/0: operation inhibited")
	allowed.Store(true)
	c.Check(errors.Is(workertest.CheckKilled(c, s.engine), worker.ErrRebootMachine), jc.IsTrue)
}
