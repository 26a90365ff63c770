//go:build system

package system

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"
)

// site is one host alone on a private network. From outside it can be reached
// only at its public address, and by SSH at a port of the gateway.
type site struct {
	name, private, public string
	sshPort               int
}

func newSite(name string, n int) site {
	return site{name: name, private: fmt.Sprintf("10.78.%d.2", n), public: fmt.Sprintf("203.0.113.%d", n), sshPort: 2200 + n}
}

// natSuite has sites, which the operator knows by name in an SSH configuration of the test's own.
type natSuite struct {
	hostSuite
	sites        []site
	sshDir, path string
}

func (s *natSuite) SetUpTest(c *gc.C) {
	s.hostSuite.SetUpTest(c)
	s.sites, s.sshDir, s.path = nil, c.MkDir(), os.Getenv("PATH")
	// OpenSSH finds ~/.ssh through the password database, so only -F keeps it out of there.
	onGateway(c, fmt.Sprintf(`cd %s
		ssh-keygen -q -t ed25519 -N '' -f key
		printf '#!/bin/sh\nexec %%s -F %%s/config "$@"\n' "$(command -v ssh)" "$PWD" >ssh
		chmod +x ssh
		printf '%%s\n' "HostName %s" "IdentityFile $PWD/key" "IdentityAgent none" \
			"UserKnownHostsFile $PWD/known_hosts" "GlobalKnownHostsFile /dev/null" >config`, s.sshDir, gateway))
	c.Assert(os.Setenv("PATH", s.sshDir+":"+s.path), jc.ErrorIsNil)
}

func (s *natSuite) TearDownTest(c *gc.C) {
	c.Check(os.Setenv("PATH", s.path), jc.ErrorIsNil)
	s.hostSuite.TearDownTest(c)
	for _, site := range s.sites {
		onGateway(c, fmt.Sprintf("nft delete table ip %s; ip address del %s/32 dev lo; lxc network delete %[1]s", site.name, site.public))
	}
}

// onGateway runs a script in the testbed's own network namespace, which routes between the sites.
func onGateway(c *gc.C, script string) {
	output, err := exec.Command("sh", "-ec", script).CombinedOutput()
	c.Assert(err, jc.ErrorIsNil, gc.Commentf("%s\n%s", script, output))
}

// build boots the site's host, with a user "operator" who has sudo. Its host key is not yet known.
func (s *natSuite) build(c *gc.C, at site) {
	router := strings.TrimSuffix(at.private, "2") + "1"
	lxc(c, "network", "create", at.name, "ipv4.address="+router+"/24", "ipv4.nat=false", "ipv6.address=none",
		"ipv4.dhcp.ranges="+at.private+"-"+at.private)
	// The test's own connections come from the router, which is no machine's address.
	onGateway(c, strings.NewReplacer(
		"NAME", at.name, "PRIVATE", at.private, "PUBLIC", at.public, "ROUTER", router, "PORT", fmt.Sprint(at.sshPort), "GATEWAY", gateway,
	).Replace(`ip address add PUBLIC/32 dev lo
		printf 'Host NAME\nPort PORT\n' >>`+s.sshDir+`/config
		nft -f - <<END
		table ip NAME {
			chain inward { ip daddr PUBLIC dnat to PRIVATE; ip daddr GATEWAY tcp dport PORT dnat to PRIVATE:22; }
			chain hidden { ip daddr PRIVATE tcp flags syn ct status ! dnat reject with tcp reset; }
			chain prerouting { type nat hook prerouting priority -100; jump inward; }
			chain output { type nat hook output priority -100; jump inward; }
			chain postrouting { type nat hook postrouting priority 100; ip saddr PRIVATE snat to PUBLIC; ip daddr PRIVATE fib saddr type local snat to ROUTER; }
			chain forward { type filter hook forward priority 0; jump hidden; }
			chain sent { type filter hook output priority 0; jump hidden; }
		}
END`))
	s.sites = append(s.sites, at)
	c.Assert(s.launch(c, at.name, "--network", at.name), gc.Equals, at.private)
	key, err := os.ReadFile(filepath.Join(s.sshDir, "key.pub"))
	c.Assert(err, jc.ErrorIsNil)
	// Unless the host knows its own name, each sudo waits for a DNS server.
	inside(c, at.name, `echo "127.0.1.1 $(hostname)" >>/etc/hosts
		useradd --create-home --no-user-group operator; mkdir ~operator/.ssh
		echo '`+string(key)+`' >~operator/.ssh/authorized_keys
		echo 'operator ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/operator
		systemctl start ssh`)
	c.Assert(knock(at.private, "22"), gc.Equals, "refused")
}

// trust adds the site's host key to the operator's known hosts.
func (s *natSuite) trust(c *gc.C, at site) {
	key := inside(c, at.name, "cat /etc/ssh/ssh_host_ed25519_key.pub")
	onGateway(c, fmt.Sprintf("echo '[%s]:%d %s' >>%s/known_hosts", gateway, at.sshPort, key, s.sshDir))
}
