// Package sshclient runs scripts as root on an operator's host.
//
// It drives the OpenSSH client, so a host that "ssh HOST" reaches is reached
// here too: through the same aliases, jump hosts, agents, certificates and
// hardware keys, and against the same known_hosts. It logs in once, and every
// command shares that connection. A host whose key has changed is refused
// whatever the configuration says, and no agent or port is forwarded.
package sshclient

import (
	"bufio"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
)

const (
	// errNeedsAnswer marks a failure to log in that a question might have avoided.
	errNeedsAnswer = errors.ConstError("ssh needs an answer")

	// greeting sets the host's answer apart from whatever its login scripts print.
	greeting = "grigri-connected"
	// pipeDelay bounds the wait for a ProxyCommand that outlives ssh.
	pipeDelay = 2 * time.Second
)

// Client is a connection to one host.
type Client struct {
	// HostName is the name or address that the target stands for.
	HostName string
	// HostAddress is the host's own address for the connection. Behind NAT it is not HostName.
	HostAddress string

	target  Target
	options []string
	dir     string
	hangUp  func()
	// sudo goes before each command, and sudoInput before its input.
	sudo, sudoInput string
}

// Dial logs in and makes sure that root can be had. If keyFile is set, that
// private key is offered first. ctx bounds only the login.
func Dial(ctx context.Context, target Target, keyFile string) (*Client, error) {
	c := &Client{target: target, hangUp: func() {}}
	if err := c.open(ctx, keyFile); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close ends the connection.
func (c *Client) Close() {
	c.hangUp()
	_ = os.RemoveAll(c.dir)
}

func (c *Client) open(ctx context.Context, keyFile string) (err error) {
	if err := c.configure(ctx, keyFile); err != nil {
		return err
	}
	// A socket's path must be short, which rules out the TMPDIR of macOS.
	if c.dir, err = os.MkdirTemp("/tmp", "grigri-ssh-"); err != nil {
		return errors.Annotate(err, "cannot make a directory for the SSH connection")
	}
	c.options = append(c.options, "-S", filepath.Join(c.dir, "socket"))

	isRoot, err := c.connect(ctx, "-oBatchMode=yes")
	if terminal := terminalOf(ctx); terminal != nil && errors.Is(err, errNeedsAnswer) {
		terminal.Yield()
		isRoot, err = c.connect(ctx)
	}
	if err != nil || isRoot {
		return err
	}
	return c.becomeRoot(ctx)
}

// configure overrides what, in the operator's configuration, suits only a login shell.
func (c *Client) configure(ctx context.Context, keyFile string) error {
	c.options = []string{"-T", "-a", "-x", "-oClearAllForwardings=yes", "-oRemoteCommand=none", "-oControlPersist=no", "-oLogLevel=ERROR"}
	if keyFile != "" {
		if _, err := os.Stat(keyFile); err != nil {
			return errors.Annotate(err, "cannot read the private key")
		}
		c.options = append(c.options, "-i", keyFile)
	}
	var stderr tail
	cmd := c.command(ctx, []string{"-G"})
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("cannot find the program ssh\nInstall the OpenSSH client: on Debian and Ubuntu, the package openssh-client.")
	} else if err != nil {
		return errors.Annotate(stderr.explain(ctx, err), "cannot read the SSH configuration")
	}
	for line := range strings.Lines(string(output)) {
		switch setting := strings.TrimSpace(line); setting {
		case "stricthostkeychecking false":
			c.options = append(c.options, "-oStrictHostKeyChecking=accept-new")
		case "connecttimeout none":
			c.options = append(c.options, "-oConnectTimeout=30")
		case "serveraliveinterval 0":
			c.options = append(c.options, "-oServerAliveInterval=20")
		default:
			if name, ok := strings.CutPrefix(setting, "hostname "); ok {
				c.HostName = name
			}
		}
	}
	return nil
}

func (c *Client) command(ctx context.Context, options []string, remote ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "ssh", slices.Concat(options, c.options, c.target.args(), remote)...)
	// Asked politely, ssh restores the terminal and ends its ProxyCommand.
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = pipeDelay
	return cmd
}

// connect starts the ssh that holds the connection. It lives only as long as
// its input is open, so it cannot outlive this process.
func (c *Client) connect(ctx context.Context, options ...string) (isRoot bool, _ error) {
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, stop)()
	cmd := c.command(running, append(options, "-oControlMaster=yes"),
		`sh -c 'echo; echo `+greeting+` $(id -u) $SSH_CONNECTION; exec cat'`)
	var stderr tail
	cmd.Stderr = &stderr
	stdin, stdout, err := start(cmd)
	if err != nil {
		stop()
		return false, errors.Annotate(stderr.explain(ctx, err), "cannot run ssh")
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		// The user's id, then the address and port of each end.
		if fields := strings.Fields(lines.Text()); len(fields) > 1 && fields[0] == greeting {
			if len(fields) > 4 {
				c.HostAddress = fields[4]
			}
			c.hangUp = func() {
				_ = stdin.Close()
				stop()
				_ = cmd.Wait()
			}
			return fields[1] == "0", nil
		}
	}
	defer stop()
	_, _ = io.Copy(io.Discard, stdout)
	if err = cmd.Wait(); err == nil {
		err = errors.New("the account runs no commands")
	}
	return false, c.loginError(stderr.explain(ctx, err))
}

func start(cmd *exec.Cmd) (stdin io.Closer, stdout io.Reader, err error) {
	if stdin, err = cmd.StdinPipe(); err != nil {
		return nil, nil, err
	}
	if stdout, err = cmd.StdoutPipe(); err != nil {
		return nil, nil, err
	}
	return stdin, stdout, cmd.Start()
}

// loginError adds the way out to what ssh said.
func (c *Client) loginError(err error) error {
	switch said := err.Error(); {
	case strings.Contains(said, "has changed and you have requested strict checking"):
		return errors.Errorf("cannot trust %s: its host key is not the one in known_hosts\n"+
			"If the host was reinstalled, %q says how to forget the old key.", c.target.Host, c.target.login())
	case strings.Contains(said, "Host key verification failed"):
		return errors.WithType(errors.Errorf("cannot trust %s: its host key is not in known_hosts\n"+
			"Run %q once and check the fingerprint, or add the key to known_hosts.", c.target.Host, c.target.login()), errNeedsAnswer)
	case strings.Contains(said, "Permission denied"):
		return errors.WithType(errors.Errorf("cannot log in: %s\n"+
			"Add a key that the host accepts to ssh-agent or ~/.ssh/config, so that %q works.", said, c.target.login()), errNeedsAnswer)
	}
	return errors.Annotate(err, "cannot connect")
}
