package cli

import (
	"context"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/sshkeys"
	"github.com/grigri-dev/grigri/names"
)

const (
	defaultSSHUser = "ubuntu"
	leaderSuffix   = "/leader"
	// probeTimeout is how long a machine's address has to show its host key.
	probeTimeout = 3 * time.Second
)

// sshWordPattern admits what OpenSSH takes for a user or a host, and for nothing more.
var sshWordPattern = regexp.MustCompile(`^\w[\w.-]*$`)

// sshTarget is a user on a machine, which is named by its id, a unit, or APPLICATION/leader.
type sshTarget struct{ user, name string }

func parseSSHTarget(text string) (sshTarget, bool) {
	target := sshTarget{defaultSSHUser, text}
	if user, name, found := strings.Cut(text, "@"); found {
		target = sshTarget{user, name}
	}
	application, isLeader := strings.CutSuffix(target.name, leaderSuffix)
	known := names.IsValidMachine(target.name) || names.IsValidUnit(target.name) || isLeader && names.IsValidApplication(application)
	return target, known && sshWordPattern.MatchString(target.user)
}

func errNoSSHTarget(text string) error {
	return usageErrorf("%q is not a machine or a unit: want one such as 0, web/0 or web/leader", text)
}

func (t sshTarget) tag(ctx context.Context, model modelConn) (names.Tag, error) {
	application, isLeader := strings.CutSuffix(t.name, leaderSuffix)
	if names.IsValidMachine(t.name) {
		return names.NewMachineTag(t.name), nil
	} else if !isLeader {
		return names.NewUnitTag(t.name), nil
	}
	status, err := model.Status(ctx, application)
	if err != nil {
		return nil, err
	}
	if _, ok := status.Applications[application]; !ok {
		return nil, errors.NotFoundf("application %q", application)
	}
	if name := leaderOf(status, application); name != "" {
		return names.NewUnitTag(name), nil
	}
	return nil, errors.WithType(errors.Errorf("application %q has no leader yet", application), errors.NotYetAvailable)
}

func leaderAmong(units map[string]params.UnitStatus, application string) string {
	for name, unit := range units {
		if owner, err := names.UnitApplication(name); err == nil && owner == application && unit.Leader {
			return name
		}
		if subordinate := leaderAmong(unit.Subordinates, application); subordinate != "" {
			return subordinate
		}
	}
	return ""
}

// sshHost is what the controller knows of a machine's SSH server.
type sshHost struct {
	addresses []string
	keys      []sshkeys.Key
}

func (t sshTarget) describe(ctx context.Context, model modelConn, withKeys bool) (host sshHost, _ error) {
	tag, err := t.tag(ctx, model)
	if err != nil {
		return host, err
	}
	if host.addresses, err = model.SSHAddresses(ctx, tag); err != nil {
		return host, err
	}
	// The machine reports these itself, and they end up on a command line.
	host.addresses = slices.DeleteFunc(host.addresses, func(address string) bool {
		return net.ParseIP(address) == nil && !sshWordPattern.MatchString(address)
	})
	if len(host.addresses) == 0 {
		return host, errors.New("none of its addresses is an IP address or a host's name")
	}
	if !withKeys {
		return host, nil
	}
	lines, err := model.SSHHostKeys(ctx, tag)
	if err == nil {
		host.keys, err = sshkeys.Parse(strings.Join(lines, "\n"))
	}
	return host, err
}

// bestAddress returns the first address at which the machine itself answers. If
// there is none it returns the first of all, which ssh may reach by a gateway.
func (h sshHost) bestAddress(ctx context.Context, port string, timeout time.Duration) string {
	if len(h.addresses) == 1 {
		return h.addresses[0]
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	var probes sync.WaitGroup
	defer probes.Wait()
	defer cancel()
	answers := make([]chan bool, len(h.addresses))
	for i, address := range h.addresses {
		answers[i] = make(chan bool, 1)
		probes.Go(func() { answers[i] <- h.answersAt(ctx, net.JoinHostPort(address, port)) })
	}
	for i, answer := range answers {
		if <-answer {
			return h.addresses[i]
		}
	}
	return h.addresses[0]
}

// answersAt goes as far as the host key, since a private address such as a
// container bridge's may belong to another host on this side.
func (h sshHost) answersAt(ctx context.Context, address string) bool {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return false
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	shown := make(chan ssh.PublicKey, 1)
	_, _, _, _ = ssh.NewClientConn(conn, address, &ssh.ClientConfig{
		HostKeyCallback: func(_ string, _ net.Addr, key ssh.PublicKey) error {
			shown <- key
			return errors.New("the key is all that was wanted")
		},
	})
	return len(shown) > 0 && (len(h.keys) == 0 || slices.ContainsFunc(h.keys, sshkeys.Key{Public: <-shown}.Same))
}
