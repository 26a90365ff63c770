package hostfirewall

import (
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	jc "github.com/juju/testing/checkers"
	"golang.org/x/sys/unix"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/network"
)

func Test(t *testing.T) { gc.TestingT(t) }

// namespace runs functions on a thread that has a network of its own.
type namespace chan func()

func newNamespace() (namespace, error) {
	n, entered := make(namespace), make(chan error)
	go func() {
		// Never unlocked, so the thread ends with the goroutine.
		runtime.LockOSThread()
		err := unix.Unshare(unix.CLONE_NEWNET)
		if entered <- err; err != nil {
			return
		}
		for fn := range n {
			fn()
		}
	}()
	return n, <-entered
}

func (n namespace) do(fn func()) {
	done := make(chan struct{})
	n <- func() { fn(); close(done) }
	<-done
}

func (n namespace) ip(c *gc.C, commands string) {
	cmd := exec.Command("ip", "-batch", "-")
	cmd.Stdin = strings.NewReader(commands)
	var out []byte
	var err error
	n.do(func() { out, err = cmd.CombinedOutput() })
	c.Assert(err, jc.ErrorIsNil, gc.Commentf("%s", out))
}

// packetSuite joins a machine, at .1, to an outside that has the addresses .2 and .3.
type packetSuite struct {
	machine, outside namespace
	handle           *os.File
	host             *Host
	listeners        []net.Listener
}

var _ = gc.Suite(&packetSuite{})

func (s *packetSuite) SetUpTest(c *gc.C) {
	*s = packetSuite{}
	if _, err := exec.LookPath("ip"); err != nil {
		c.Skip("the ip command is needed to join two network namespaces")
	}
	var err error
	if s.machine, err = newNamespace(); err != nil {
		c.Skip("cannot make a network namespace, which takes root: " + err.Error())
	}
	s.outside, err = newNamespace()
	c.Assert(err, jc.ErrorIsNil)
	s.machine.do(func() { s.handle, err = os.Open("/proc/thread-self/ns/net") })
	c.Assert(err, jc.ErrorIsNil)
	s.outside.ip(c, fmt.Sprintf(`link add eth0 type veth peer name eth0 netns /proc/%d/fd/%d
		address add 10.1.0.2/24 dev eth0
		address add 10.1.0.3/24 dev eth0
		address add fd00::2/64 dev eth0 nodad
		address add fd00::3/64 dev eth0 nodad
		link set eth0 up`, os.Getpid(), s.handle.Fd()))
	s.machine.ip(c, "address add 10.1.0.1/24 dev eth0\naddress add fd00::1/64 dev eth0 nodad\nlink set eth0 up\nlink set lo up")
	for _, port := range []string{"22", "80", "81", "82", "65535"} {
		s.listen(c, s.machine, port)
	}
	s.host = s.open(filepath.Join(c.MkDir(), "firewall.json"))
}

func (s *packetSuite) TearDownTest(*gc.C) {
	for _, listener := range s.listeners {
		listener.Close()
	}
	if s.handle != nil {
		s.handle.Close()
		close(s.machine)
		close(s.outside)
	}
}

func (s *packetSuite) open(saved string) *Host {
	host := New(saved, filepath.Dir(saved))
	host.table.namespace = int(s.handle.Fd())
	return host
}

func (s *packetSuite) listen(c *gc.C, n namespace, port string) {
	for _, family := range []string{"tcp4", "tcp6"} {
		var listener net.Listener
		var err error
		n.do(func() { listener, err = net.Listen(family, ":"+port) })
		c.Assert(err, jc.ErrorIsNil)
		s.listeners = append(s.listeners, listener)
	}
}

func (s *packetSuite) apply(c *gc.C, text string) {
	rules := network.Firewall{Enabled: true}
	c.Assert(json.Unmarshal([]byte(text), &rules), jc.ErrorIsNil)
	c.Assert(s.host.Apply(rules), jc.ErrorIsNil)
}

// dials checks whether a connection is made. Only one that should be is waited for long.
func dials(c *gc.C, n namespace, from, to string, want bool) {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}, Timeout: 50 * time.Millisecond}
	if want {
		dialer.Timeout = time.Minute
	}
	var err error
	n.do(func() {
		var conn net.Conn
		if conn, err = dialer.Dial("tcp", to); err == nil {
			conn.Close()
		}
	})
	c.Check(err == nil, gc.Equals, want, gc.Commentf("from %s to %s: %v", from, to, err))
}

// reaches checks that the outside's address from can reach just the given ports, besides SSH.
func (s *packetSuite) reaches(c *gc.C, from, open string) {
	machine := "10.1.0.1:"
	if strings.Contains(from, ":") {
		machine = "[fd00::1]:"
	}
	for _, port := range []string{"22", "80", "81", "82", "65535"} {
		dials(c, s.outside, from, machine+port, strings.Contains(" 22 "+open+" ", " "+port+" "))
	}
}

const everyPort = "80 81 82 65535"

func (s *packetSuite) TestRules(c *gc.C) {
	s.apply(c, `{"peers": ["10.1.0.3", "fd00::3", "10.8.0.1"]}`)
	s.reaches(c, "10.1.0.2", "")
	s.reaches(c, "fd00::2", "")
	s.reaches(c, "10.1.0.3", everyPort)
	s.reaches(c, "fd00::3", everyPort)
	dials(c, s.machine, "127.0.0.1", "127.0.0.1:80", true)
	s.listen(c, s.outside, "443")
	dials(c, s.machine, "10.1.0.1", "10.1.0.2:443", true)

	s.apply(c, `{"ingress": {
		"79-80/tcp": ["0.0.0.0/0", "10.0.0.0/8", "::/0"], "65000-65535/tcp": ["0.0.0.0/0", "10.0.0.0/8", "::/0"],
		"81/tcp": ["10.1.0.0/31", "10.1.0.2/32", "255.0.0.0/8", "fd00::3/128"], "82/udp": ["0.0.0.0/0"], "icmp": ["0.0.0.0/0", "::/0"]}}`)
	s.reaches(c, "10.1.0.2", "80 81 65535")
	s.reaches(c, "10.1.0.3", "80 65535")
	s.reaches(c, "fd00::2", "80 65535")
	s.reaches(c, "fd00::3", "80 81 65535")

	c.Assert(s.host.Apply(network.Firewall{}), jc.ErrorIsNil)
	s.reaches(c, "10.1.0.2", everyPort)
	c.Check(s.host.saved, jc.DoesNotExist)
}

func (s *packetSuite) TestALostTableComesBack(c *gc.C) {
	s.apply(c, `{"ingress": {"80/tcp": ["0.0.0.0/0"]}}`)
	for _, host := range []*Host{s.host, s.open(s.host.saved)} {
		c.Assert(host.table.remove(), jc.ErrorIsNil)
		s.reaches(c, "10.1.0.2", everyPort)
		c.Assert(host.Restore(), jc.ErrorIsNil)
		c.Check(host.table.intact(), jc.IsTrue)
		s.reaches(c, "10.1.0.2", "80")
	}
}

func (s *packetSuite) TestABridgeOfLXDsServesDNSAndNothingElse(c *gc.C) {
	s.listen(c, s.machine, "53")
	s.apply(c, `{}`)
	dials(c, s.outside, "10.1.0.2", "10.1.0.1:53", false)
	c.Assert(os.MkdirAll(filepath.Join(s.host.root, "var/lib/lxd/networks/eth0"), 0o700), jc.ErrorIsNil)
	s.apply(c, `{}`)
	dials(c, s.outside, "10.1.0.2", "10.1.0.1:53", true)
	s.reaches(c, "10.1.0.2", "")
}

func (s *packetSuite) TestALargeModel(c *gc.C) {
	rules := network.Firewall{Enabled: true, Peers: []netip.Addr{netip.MustParseAddr("10.1.0.3")}, Ingress: network.Ingress{}}
	for i := range 5000 {
		rules.Peers = append(rules.Peers, netip.AddrFrom4([4]byte{10, 0, byte(i / 100), byte(i % 100 * 2)}))
	}
	for i := range uint16(network.MaxPortRanges) {
		rules.Ingress[network.PortRange{Protocol: network.TCP, From: 2*i + 2, To: 2*i + 2}] = network.Everywhere()
	}
	c.Assert(s.host.Apply(rules), jc.ErrorIsNil)
	s.reaches(c, "10.1.0.2", "80 82")
	s.reaches(c, "10.1.0.3", everyPort)
}

type sshSuite struct{}

var _ = gc.Suite(sshSuite{})

func (sshSuite) TestPortsOfSSHD(c *gc.C) {
	root := c.MkDir()
	for path, content := range map[string]string{
		"etc/ssh/sshd_config":                    "#Port 1\nInclude sshd_config.d/*.conf /etc/ssh/sshd_config\n  port=2201\r\nListenAddress fd00::23\n",
		"etc/ssh/sshd_config.d/a.conf":           "Port 2202 # moved\nListenAddress [::]:2203\nListenAddress 10.0.0.1\n",
		"etc/systemd/system/ssh.socket.d/a.conf": "[Socket]\nListenStream=\nListenStream=0.0.0.0:2204\n",
	} {
		c.Assert(os.MkdirAll(filepath.Dir(filepath.Join(root, path)), 0o700), jc.ErrorIsNil)
		c.Assert(os.WriteFile(filepath.Join(root, path), []byte(content), 0o600), jc.ErrorIsNil)
	}
	c.Check(sshPorts(root), jc.DeepEquals, []uint16{22, 2201, 2202, 2203, 2204})
}
