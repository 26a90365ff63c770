//go:build system

package system

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	jc "github.com/juju/testing/checkers"
	"go.yaml.in/yaml/v3"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/tests/internal/rig"
)

type userDataSuite struct{ modelSuite }

var _ = gc.Suite(&userDataSuite{})

const (
	// oddText would make the file /ran if a shell took it for code.
	oddText   = `it's "$(touch /ran)" ` + "`touch /ran`" + ` \ ; touch /ran #`
	modelsKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB"
	othersKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC someone"
	agentPID  = "systemctl show --property MainPID --value jujud-machine-0"
)

// installerOf returns the plain script that user-data runs.
func installerOf(c *gc.C, userData string) string {
	var doc struct {
		Files []struct{ Content string } `yaml:"write_files"`
	}
	c.Assert(yaml.Unmarshal([]byte(userData), &doc), jc.ErrorIsNil)
	return doc.Files[0].Content
}

// install feeds a script to sh in a container, with no patience for a controller that does not answer.
func install(c *gc.C, container, script string) rig.Result {
	path := filepath.Join(c.MkDir(), "script")
	c.Assert(os.WriteFile(path, []byte(script), 0o600), jc.ErrorIsNil)
	lxc(c, "file", "push", path, container+"/root/script")
	return tryInside(container, "GRIGRI_WAIT=0 sh </root/script")
}

func checkInstallFails(c *gc.C, container, script, want string) {
	result := install(c, container, script)
	c.Check(result.Code, gc.Equals, 1)
	c.Check(result.Stderr, gc.Matches, "(?s).*\nERROR "+want+"\n")
}

func (s *userDataSuite) awaitFailure(c *gc.C, want string) {
	machine := s.AwaitStatus(c, "machine 0 to fail", func(status rig.Status) bool {
		return status.Machines["0"].Instance.Current == "provisioning error"
	}).Machines["0"]
	c.Check(machine.Instance.Message, gc.Matches, want)
}

func (s *userDataSuite) TestAHostJoinsIsRebuiltAndLeaves(c *gc.C) {
	s.Run(c, "model-config", "ftp-proxy=ftp://"+oddText, "authorized-keys="+modelsKey+" "+oddText, "ssl-hostname-verification=false",
		"cloudinit-userdata=preruncmd: [test ! -e /var/lib/juju/agents && touch /before]\npostruncmd: [ls /var/lib/juju/agents >/after]")
	reserve := []string{"add-machine", "--cloud-init", "--name", "web"}
	userData := s.Run(c, reserve...)
	script := installerOf(c, userData)
	s.launch(c, "spare")

	// Another CA, system, architecture or hash each stops the installer.
	stranger, err := pki.NewCA("stranger", time.Now())
	c.Assert(err, jc.ErrorIsNil)
	checkInstallFails(c, "spare", regexp.MustCompile(`\nca='[^']*'`).ReplaceAllString(script, "\nca='"+stranger.PEM().Cert+"'"),
		`cannot join the controller: .*`)
	inside(c, "spare", "test ! -e /var/lib/juju")
	checkInstallFails(c, "spare", strings.Replace(script, "series=''", "series=jammy", 1),
		"cannot check the system: it runs "+imageBase+", and jammy was asked for")
	checkInstallFails(c, "spare", regexp.MustCompile(`(?m)^'\w+'\) version=.*`).ReplaceAllString(script, ""),
		`cannot check the system: the controller has no agent for \w+`)
	const wrongHash = "cannot download the agent: its SHA-256 is [0-9a-f]{64}, not 0123"
	checkInstallFails(c, "spare", regexp.MustCompile(`sha256='\w+'`).ReplaceAllString(script, "sha256=0123"), wrongHash)
	inside(c, "spare", "test ! -e /var/lib/juju/tools")
	s.awaitFailure(c, wrongHash)

	s.Run(c, "retry-provisioning", "0")
	s.launch(c, "first", "--config", "cloud-init.user-data="+userData)
	c.Check(s.awaitMachine(c, "0").InstanceID, gc.Equals, "manual:first")
	c.Check(inside(c, "first", "cloud-init status; test -e /before; cat /after"), gc.Equals, "status: done\nmachine-0")
	c.Check(inside(c, "first", `su - ubuntu -c 'sudo true && printenv ftp_proxy'`), gc.Equals, "ftp://"+oddText)
	c.Check(inside(c, "first", "cat ~ubuntu/.ssh/authorized_keys"), jc.Contains, modelsKey+" Juju:"+oddText)
	inside(c, "first", "apt-config dump | grep -q '^Acquire::ftp::Proxy .*%22'; test ! -e /ran")
	inside(c, "first", `cloud-init schema --config-file /var/lib/cloud/instance/user-data.txt
		systemd-analyze verify /etc/systemd/system/jujud-machine-0.service`)
	c.Check(s.Run(c, reserve...), gc.Equals, userData)

	// A second run changes nothing, and a second host is turned away.
	const snapshot = agentPID + "; cd ~ubuntu; cat .profile .ssh/authorized_keys; grep password /var/lib/juju/agents/machine-0/agent.conf"
	before := inside(c, "first", snapshot)
	c.Check(install(c, "first", script).Code, gc.Equals, 0)
	c.Check(inside(c, "first", snapshot), gc.Equals, before)
	checkInstallFails(c, "spare", script, "cannot join the controller: the password of machine 0 has been used.*")
	checkInstallFails(c, "first", installerOf(c, s.Run(c, "add-machine", "--cloud-init")), "cannot check the host: it already has an agent.*")

	// A rebuilt host takes over the machine and its unit. This one updates its packages, from a mirror.
	s.Run(c, "deploy", rig.Checkout("examples", "greeter"), "--to", "0", "--force")
	awaitInside(c, "first", "test -e /var/lib/juju/agents/unit-greeter-0/charm/metadata.yaml")
	reissue := append(reserve, "--reissue")
	c.Check(s.Try(reissue...).Stderr, jc.Contains, "is still connected")
	inside(c, "first", "systemctl stop jujud-machine-0")
	s.AwaitStatus(c, "machine 0 to go down", func(status rig.Status) bool { return status.Machines["0"].Agent.Current == "down" })
	s.Run(c, "model-config", "enable-os-refresh-update=true", "enable-os-upgrade=true", "apt-mirror=file:///srv")
	inside(c, "spare", `rm -f /etc/apt/sources.list.d/*; touch /srv/Packages /var/lib/juju/uninstall-agent
		echo 'deb [trusted=yes] http://deb.debian.org/debian ./' >/etc/apt/sources.list`)
	result := install(c, "spare", installerOf(c, s.Run(c, reissue...)))
	c.Assert(result.Code, gc.Equals, 0, gc.Commentf("%s", result))
	c.Check(s.awaitMachine(c, "0").InstanceID, gc.Equals, "manual:spare")
	inside(c, "spare", "ls /var/lib/apt/lists/_srv_*; test ! -e /var/lib/juju/uninstall-agent")
	awaitInside(c, "spare", "test -e /var/lib/juju/agents/unit-greeter-0/charm/metadata.yaml")

	// Removal leaves only what is other people's.
	inside(c, "spare", "mkdir -p /var/lib/juju/storage/data; echo "+othersKey+" >>~ubuntu/.ssh/authorized_keys")
	s.Run(c, "remove-machine", "0", "--force", "--no-prompt")
	awaitInside(c, "spare", "test ! -e /usr/sbin/remove-juju-services; ! systemctl is-active jujud-machine-0")
	c.Check(strings.Fields(inside(c, "spare", "find / -xdev -path '*juju*' ! -path '/usr/lib/python3/*'")), jc.DeepEquals,
		[]string{"/var/lib/juju", "/var/lib/juju/storage", "/var/lib/juju/storage/data"})
	c.Check(inside(c, "spare", "cd ~ubuntu; ! grep juju .profile; cat .ssh/authorized_keys"), gc.Equals, othersKey)
}

func (s *userDataSuite) TestAFailedBootSaysWhyAndCanBeRetried(c *gc.C) {
	s.Run(c, "model-config", "cloudinit-userdata=preruncmd: [exit]", "boot-timeout=1s")
	s.Run(c, "add-machine")
	s.awaitFailure(c, "no agent after the boot-timeout of 1s: the instance has not reported.*")

	s.Run(c, "model-config", "cloudinit-userdata=write_files: [{path: /var/lib/juju/tools}]", "boot-timeout=5m")
	s.Run(c, "retry-provisioning", "0")
	s.awaitFailure(c, "cannot download the agent: mkdir: .*Not a directory")

	s.Run(c, "model-config", "--reset", "cloudinit-userdata")
	s.Run(c, "retry-provisioning", "--all")
	c.Check(s.awaitMachine(c, "0").Instance.Current, gc.Equals, "running")
}
