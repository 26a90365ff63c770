//go:build system

package system

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider/manual"
	"github.com/grigri-dev/grigri/internal/provider/providertest"
	"github.com/grigri-dev/grigri/tests/internal/rig"
)

// manualSuite has a controller and a workload's host, each behind a NAT of its own.
type manualSuite struct {
	natSuite
	controller, host site
}

var _ = gc.Suite(&manualSuite{controller: newSite("hq", 1), host: newSite("branch", 2)})

// traces prints whatever an agent, or an attempt to install one, has left on a host.
const traces = `ls -d /var/lib/juju /var/log/juju /etc/systemd/system/jujud-* /etc/sudoers.d/*juju* /usr/sbin/remove-juju-services 2>/dev/null || :
	pgrep -ax jujud || :`

// Booting the hosts is most of the cost, so one test follows them from end to end.
func (s *manualSuite) TestHostsBehindNAT(c *gc.C) {
	s.build(c, s.controller)
	s.build(c, s.host)
	s.bootstrapController(c)
	s.refuseUnfitHosts(c)
	s.Run(c, "deploy", reporterCharm(c))
	s.failAnEnrolment(c)
	s.enrol(c)
	s.moveAddresses(c)
	s.checkFirewall(c)

	// Uninstalling follows a link to the keys, as the agent does.
	inside(c, s.host.name, "cd ~ubuntu/.ssh; mv authorized_keys linked; ln -s linked authorized_keys")

	// The machine follows its last unit, and its host can be enrolled again straight away.
	s.Run(c, "remove-application", "reporter", "--no-prompt")
	s.AwaitStatus(c, "the machine to go", func(status rig.Status) bool { return len(status.Machines) == 0 })
	s.enrolWithPassword(c)
	s.Run(c, "deploy", reporterCharm(c), "-m", "controller")

	// The controller's firewall goes even from a host that has no nft command.
	s.Run(c, "model-config", "-m", "controller", "firewall-mode=instance")
	awaitInside(c, s.controller.name, hasTable)
	inside(c, s.controller.name, "mv /usr/sbin/nft /root/nft")

	s.Run(c, "destroy-controller", "manual", "--destroy-all-models", "--no-prompt")
	c.Check(inside(c, s.controller.name, traces), gc.Equals, "")
	c.Check(inside(c, s.controller.name, "/root/nft list tables"), gc.Not(jc.Contains), "grigri")
	awaitInside(c, s.host.name, `[ -z "$(`+traces+`)" ]`)
	c.Check(inside(c, s.host.name, "cut -d' ' -f3 ~ubuntu/.ssh/linked; test -L ~ubuntu/.ssh/authorized_keys"), gc.Equals, "colleague")
}

func (s *manualSuite) fails(c *gc.C, pattern string, args ...string) {
	result := s.Try(args...)
	c.Assert(result.Code, gc.Equals, 1, gc.Commentf("%q: %s", args, result))
	c.Check(result.Stderr, gc.Matches, "(?s).*ERROR "+pattern+".*")
}

func (s *manualSuite) checkUntouched(c *gc.C) {
	c.Check(inside(c, s.host.name, traces), gc.Equals, "")
	c.Check(s.AwaitStatus(c, "status", func(rig.Status) bool { return true }).Machines, gc.HasLen, 0)
}

func (s *manualSuite) bootstrapController(c *gc.C) {
	bootstrap := append([]string{"bootstrap", "manual/operator@hq"}, offline...)
	s.fails(c, ".*its host key is not in known_hosts", bootstrap...)
	s.trust(c, s.controller)
	s.Run(c, append(bootstrap, "--public-address", s.controller.public)...)
	// The host might have been reused since a controller that a client remembers.
	c.Check(manual.Provider{}.DestroyController(context.Background(), cloud.Cloud{Endpoint: "operator@hq"}, "another"), jc.ErrorIsNil)
	c.Check(inside(c, s.controller.name, "systemctl is-active jujud-machine-0"), gc.Equals, "active")

	s.fails(c, ".*it already has a Juju or Grigri agent", append(bootstrap, "second")...)
	s.fails(c, ".*it already has a Juju or Grigri agent", "add-machine", "ssh:operator@hq")
	s.fails(c, "cannot add a machine: the manual cloud starts none", "add-machine")
}

func (s *manualSuite) refuseUnfitHosts(c *gc.C) {
	s.trust(c, s.host)
	for _, unfit := range []struct{ file, content, pattern string }{
		{"/usr/local/bin/uname", `#!/bin/sh\necho riscv64`, `its architecture is "riscv64"`},
		{"/etc/systemd/system/jujud-machine-7.service", "[Unit]", "it already has a Juju or Grigri agent"},
		{"/etc/sudoers.d/zz", "operator ALL=(ALL) ALL", "cannot become root: sudo: a password is required"},
	} {
		inside(c, s.host.name, fmt.Sprintf(`printf '%s\n' >%s; chmod 555 %[2]s`, unfit.content, unfit.file))
		s.fails(c, "cannot enrol branch: "+unfit.pattern, "add-machine", "ssh:operator@branch")
		inside(c, s.host.name, "rm "+unfit.file)
	}
	s.checkUntouched(c)
	c.Check(tryInside(s.host.name, "id ubuntu").Code, gc.Equals, 1)
}

func (s *manualSuite) failAnEnrolment(c *gc.C) {
	inside(c, s.host.name, `printf '#!/bin/sh\necho No space left on device >&2; exit 1\n' >/usr/local/bin/tar; chmod +x /usr/local/bin/tar`)
	s.fails(c, "cannot enrol branch: cannot download the agent: No space left on device", "add-machine", "ssh:operator@branch")
	inside(c, s.host.name, "rm /usr/local/bin/tar")
	s.checkUntouched(c)
	s.awaitMessage(c, "there is no empty machine")
}

func (s *manualSuite) enrol(c *gc.C) {
	onGateway(c, "ssh-keygen -q -t ed25519 -N '' -C colleague -f "+s.sshDir+"/colleague")
	s.Run(c, "add-machine", "ssh:operator@branch", "--public-address", "web.example.test", "--public-key", s.sshDir+"/colleague.pub")
	s.awaitMessage(c, "public web.example.test, private "+s.host.private)
	c.Check(inside(c, s.host.name, "systemctl is-active jujud-machine-1"), gc.Equals, "active")
}

// enrolWithPassword types at a terminal. The host joins the controller's own
// model, which destroy-controller must empty too.
func (s *manualSuite) enrolWithPassword(c *gc.C) {
	const password = "it's $ecret"
	inside(c, s.host.name, `echo 'operator ALL=(ALL) ALL' >/etc/sudoers.d/operator; chpasswd <<'END'`+"\noperator:"+password+"\nEND")
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "script", "--quiet", "--return", "--command", s.Bin+"/grigri add-machine -m controller ssh:operator@branch", os.DevNull)
	cmd.Env = append(os.Environ(), "JUJU_DATA="+s.Data)
	keys, err := cmd.StdinPipe()
	c.Assert(err, jc.ErrorIsNil)
	screen, err := cmd.StdoutPipe()
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(cmd.Start(), jc.ErrorIsNil)
	var shown string
	for reader := bufio.NewReader(screen); err == nil; {
		var text string
		text, err = reader.ReadString(':')
		if shown += text; strings.HasSuffix(text, "password for operator@branch:") {
			_, err = io.WriteString(keys, password+"\r")
		}
	}
	c.Assert(cmd.Wait(), jc.ErrorIsNil, gc.Commentf("%s", shown))
	c.Check(shown, jc.Contains, "created machine 1")
	c.Check(shown, gc.Not(jc.Contains), password)
}

func (s *manualSuite) moveAddresses(c *gc.C) {
	s.Run(c, "set-machine-address", "1", "--private-address", s.host.public)
	s.awaitMessage(c, "public web.example.test, private "+s.host.public)
	for flag, want := range map[string]string{"--ingress-address": s.host.public, "--bind-address": s.host.private} {
		c.Check(s.Run(c, "exec", "--unit", "reporter/0", "--", "network-get", "juju-info", flag), gc.Equals, want)
	}

	// The name replaces the only address at which the host can reach the controller.
	const name, conf = "ctl.example.test", "/var/lib/juju/agents/machine-1/agent.conf"
	inside(c, s.host.name, fmt.Sprintf("echo %s %s >>/etc/hosts", s.controller.public, name))
	s.Run(c, "set-machine-address", "0", "-m", "controller", "--public-address", name)
	awaitInside(c, s.host.name, fmt.Sprintf(`grep -q %[1]s:17070 %[2]s
		sed -n '/BEGIN CERT/,/END CERT/s/^ *//p' %[2]s >/tmp/ca
		curl --fail --silent --show-error --cacert /tmp/ca https://%[1]s:17070/health`, name, conf))
	inside(c, s.host.name, "systemctl restart jujud-machine-1")
	s.Run(c, "set-machine-address", "1", "--public-address", s.host.public, "--private-address=")
	s.awaitMessage(c, "public "+s.host.public+", private "+s.host.private)
	c.Check(s.Run(c, "add-machine", "--cloud-init"), jc.Contains, name+":17070")
}

// checkFirewall has the other site stand for machine 2, which is only reserved.
func (s *manualSuite) checkFirewall(c *gc.C) {
	s.Run(c, "model-config", "firewall-mode=instance")
	s.Await(c, "the firewall", func() bool { return knock(s.host.public, "8080") == "dropped" })
	// Nothing listens there, so a connection that gets in is refused, and curl exits with 7.
	getsIn := "curl --silent --max-time 1 http://" + s.host.public + ":8080 || [ $? = 7 ]"
	c.Check(tryInside(s.controller.name, getsIn).Code, gc.Equals, 1)
	s.Run(c, "set-machine-address", "2", "--public-address", s.controller.public)
	awaitInside(c, s.controller.name, getsIn)
	c.Check(knock(s.host.public, "8080"), gc.Equals, "dropped")
	s.Run(c, "remove-machine", "2", "--no-prompt")
}

func (s *manualSuite) awaitMessage(c *gc.C, text string) {
	s.AwaitStatus(c, "the unit to say "+text, func(status rig.Status) bool {
		return strings.Contains(status.Unit("reporter/0").Workload.Message, text)
	})
}

// reporterCharm returns a charm that shows its addresses in its status.
func reporterCharm(c *gc.C) string {
	dir := c.MkDir()
	for name, text := range map[string]string{
		"metadata.yaml": "name: reporter\nsummary: Shows its addresses\ndescription: A charm for tests.\n",
		"dispatch":      "#!/bin/sh -e\nstatus-set active \"public $(unit-get public-address), private $(unit-get private-address)\"\n",
	} {
		c.Assert(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755), jc.ErrorIsNil)
	}
	return dir
}

func (s *manualSuite) TestConformance(c *gc.C) {
	s.build(c, s.controller)
	s.trust(c, s.controller)
	args := (&conformanceSuite{s.hostSuite}).args("manual/operator@hq")
	args.Addresses.Public = s.controller.public
	providertest.Run(c, providertest.Target{
		Provider:   manual.Provider{},
		Args:       args,
		EnrolsOnly: true,
		Footprint:  func() []string { return []string{inside(c, s.controller.name, traces)} },
	})
}
