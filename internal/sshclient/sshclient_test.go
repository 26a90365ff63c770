package sshclient_test

import (
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/sshclient"
	"github.com/grigri-dev/grigri/internal/sshclient/sshtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Test(t *testing.T) { gc.TestingT(t) }

// The server runs real shells as the test's own user. These stand for the host's accounts.
const (
	fakeID   = "#!/bin/sh\nif [ $LOGIN = root ]; then echo 0; else echo 1000; fi\n"
	fakeSudo = `#!/bin/sh
echo 'sudo: unable to resolve host box' >&2
case $LOGIN$1 in
free-n) shift ;;
asked-n) echo 'sudo: a password is required' >&2; exit 1 ;;
asked-k) IFS= read -r password; shift 4; [ "$password" = 'open $esame' ] || { echo 'sudo: 1 incorrect password attempt' >&2; exit 1; } ;;
*) echo "$LOGIN is not in the sudoers file." >&2; exit 1 ;;
esac
LOGIN=root exec "$@"
`
)

type suite struct {
	*sshtest.Server
	ctx context.Context
}

var _ = gc.Suite(&suite{})

func (s *suite) SetUpTest(c *gc.C) {
	*s = suite{ctx: context.Background()}
	s.Server = sshtest.Start(c, runShell)
	s.Write(c, "id", fakeID)
	s.Write(c, "sudo", fakeSudo)
}

func (s *suite) TearDownTest(*gc.C) {
	if s.Server != nil {
		s.Close()
	}
}

func runShell(ctx context.Context, session sshtest.Session) int {
	cmd := exec.CommandContext(ctx, "sh", "-c", session.Command)
	cmd.Env = append(os.Environ(), "LOGIN="+session.User, "SSH_CONNECTION=192.0.2.1 50000 10.0.0.7 22")
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = session.Stdout, session.Stderr, time.Minute
	stdin, _ := cmd.StdinPipe()
	go func() {
		_, _ = io.Copy(stdin, session.Stdin)
		_ = stdin.Close()
	}()
	_ = cmd.Run()
	return cmd.ProcessState.ExitCode()
}

// operator gives each of its passwords in turn.
type operator struct {
	passwords []string
	yielded   bool
}

func (o *operator) Yield() { o.yielded = true }

func (o *operator) Password(context.Context, string) (string, error) {
	password := o.passwords[0]
	o.passwords = o.passwords[1:]
	return password, nil
}

func (s *suite) dial(c *gc.C, user string) *sshclient.Client {
	client, err := sshclient.Dial(s.ctx, sshclient.Target{User: user, Host: sshtest.Alias}, "")
	c.Assert(err, jc.ErrorIsNil)
	return client
}

func (s *suite) refused(c *gc.C, user, pattern string) {
	_, err := sshclient.Dial(s.ctx, sshclient.Target{User: user, Host: sshtest.Alias}, "")
	c.Check(err, gc.ErrorMatches, "(?s)"+pattern)
}

func (s *suite) checkRoot(c *gc.C, client *sshclient.Client) {
	defer client.Close()
	output, err := client.Run(s.ctx, "cat\nid -u", nil)
	c.Check(err, jc.ErrorIsNil)
	c.Check(output, gc.Equals, "0\n")
}

func (s *suite) TestCommandsShareOneLogin(c *gc.C) {
	s.Configure(c, "RequestTTY force\nRemoteCommand tmux\nControlMaster auto\nControlPersist 1h\nControlPath "+s.Dir+"/own")
	client := s.dial(c, "")
	c.Check(client.HostName, gc.Equals, "127.0.0.1")
	c.Check(client.HostAddress, gc.Equals, "10.0.0.7")
	_, err := client.Run(s.ctx, "seq 100 >&2; exit 3", func(line string) bool { return line == "99" })
	c.Check(err, gc.ErrorMatches, "(?s)90\n.*\n98\n100")
	s.checkRoot(c, client)

	_, err = client.Run(s.ctx, "true", nil)
	c.Check(err, gc.ErrorMatches, "(?s).*the connection was lost.*")
	c.Check(s.Logins.Load(), gc.Equals, int32(1))
}

func (s *suite) TestJumpHost(c *gc.C) {
	s.Configure(c, "Host "+sshtest.Alias+"\nProxyJump bastion")
	s.checkRoot(c, s.dial(c, ""))
	c.Check(s.Logins.Load(), gc.Equals, int32(2))
}

func (s *suite) TestKeyFromFileOrAgent(c *gc.C) {
	moved := filepath.Join(c.MkDir(), "my key")
	c.Assert(os.Rename(filepath.Join(s.Dir, "key"), moved), jc.ErrorIsNil)
	s.NewKey(c, "key")
	s.refused(c, "", `cannot log in: .*Permission denied.*so that "ssh box" works.`)
	client, err := sshclient.Dial(s.ctx, sshclient.Target{Host: sshtest.Alias}, moved)
	c.Assert(err, jc.ErrorIsNil)
	s.checkRoot(c, client)

	text, err := os.ReadFile(moved)
	c.Assert(err, jc.ErrorIsNil)
	key, err := ssh.ParseRawPrivateKey(text)
	c.Assert(err, jc.ErrorIsNil)
	keyring := agent.NewKeyring()
	c.Assert(keyring.Add(agent.AddedKey{PrivateKey: key}), jc.ErrorIsNil)
	listener, err := net.Listen("unix", filepath.Join(s.Dir, "agent"))
	c.Assert(err, jc.ErrorIsNil)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = agent.ServeAgent(keyring, conn)
			_ = conn.Close()
		}
	}()
	s.Configure(c, "IdentityAgent "+listener.Addr().String())
	s.checkRoot(c, s.dial(c, ""))
}

func (s *suite) TestUnknownHostKeyNeedsTheOperatorsWord(c *gc.C) {
	s.Write(c, "known_hosts", "")
	s.refused(c, "me", `cannot trust box: its host key is not in known_hosts.Run "ssh -l me box" once.*`)
	c.Check(s.Logins.Load(), gc.Equals, int32(0))

	// With these, ssh puts its question to a program in place of the terminal.
	s.Write(c, "askpass", "#!/bin/sh\necho yes\n")
	for name, value := range map[string]string{"SSH_ASKPASS": filepath.Join(s.Dir, "askpass"), "SSH_ASKPASS_REQUIRE": "force"} {
		defer os.Setenv(name, os.Getenv(name))
		c.Assert(os.Setenv(name, value), jc.ErrorIsNil)
	}
	terminal := &operator{}
	s.ctx = sshclient.WithTerminal(s.ctx, terminal)
	s.checkRoot(c, s.dial(c, ""))
	c.Check(terminal.yielded, jc.IsTrue)
}

func (s *suite) TestChangedHostKeyIsRefusedWhateverTheConfiguration(c *gc.C) {
	s.Trust(c, s.NewKey(c, "other").PublicKey())
	for _, setting := range []string{"yes", "ask", "accept-new", "no"} {
		s.Configure(c, "StrictHostKeyChecking "+setting)
		s.refused(c, "", "cannot trust box: its host key is not the one in known_hosts.*")
	}
	c.Check(s.Logins.Load(), gc.Equals, int32(0))
}

func (s *suite) TestSudo(c *gc.C) {
	s.checkRoot(c, s.dial(c, "free"))
	s.refused(c, "asked", "cannot become root: sudo: a password is required.*only at a terminal.")

	s.ctx = sshclient.WithTerminal(s.ctx, &operator{passwords: []string{"a", "b", "c", "slip", "open $esame"}})
	s.refused(c, "guest", "cannot become root: guest is not in the sudoers file.*")
	s.refused(c, "asked", "cannot become root: sudo: 1 incorrect password attempt.*")
	s.checkRoot(c, s.dial(c, "asked"))
}

func (s *suite) TestPushIsPrivateAndWhole(c *gc.C) {
	s.ctx = sshclient.WithTerminal(s.ctx, &operator{passwords: []string{"open $esame"}})
	client := s.dial(c, "asked")
	defer client.Close()
	path, content := filepath.Join(c.MkDir(), "it's $new"), strings.Repeat("\x00\r\n~.", 100_000)
	c.Assert(client.Push(s.ctx, path, int64(len(content)), strings.NewReader(content)), jc.ErrorIsNil)
	c.Check(client.Push(s.ctx, path, 100, strings.NewReader("short")), gc.ErrorMatches, "cannot write .*: it was cut short")

	data, err := os.ReadFile(path)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(string(data) == content, jc.IsTrue)
	info, err := os.Stat(path)
	c.Assert(err, jc.ErrorIsNil)
	c.Check(info.Mode().Perm(), gc.Equals, os.FileMode(0o600))
	c.Check(path+".part", jc.DoesNotExist)
}

func (s *suite) TestHostThatIsDown(c *gc.C) {
	// Nothing listens there, and no other test can take the port while the server has it.
	s.Configure(c, "HostName 127.0.0.3")
	s.refused(c, "", "cannot connect: .*Connection refused")
}

func (s *suite) TestParseTarget(c *gc.C) {
	for text, want := range map[string]sshclient.Target{
		"box":                   {Host: "box"},
		"me@corp.example@box":   {User: "me@corp.example", Host: "box"},
		"ubuntu@10.0.0.1:2222":  {User: "ubuntu", Host: "10.0.0.1", Port: "2222"},
		"root@2001:db8::1":      {User: "root", Host: "2001:db8::1"},
		"[2001:db8::1]":         {Host: "2001:db8::1"},
		"root@[2001:db8::1]:22": {User: "root", Host: "2001:db8::1", Port: "22"},
	} {
		got, err := sshclient.ParseTarget(text)
		c.Check(err, jc.ErrorIsNil)
		c.Check(got, gc.Equals, want)
		again, _ := sshclient.ParseTarget(got.String())
		c.Check(again, gc.Equals, want)
	}
	for _, text := range []string{"", "me@", "@box", "-v", "-v@box", "a b", "box;", "box:", "box:0", "box:65536", "box:ssh", "ssh://box"} {
		_, err := sshclient.ParseTarget(text)
		c.Check(errors.Is(err, errors.NotValid), jc.IsTrue, gc.Commentf("%q", text))
	}
}
