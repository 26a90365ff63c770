package sshclient

import (
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/juju/errors"
)

// Target is a host as the operator named it. OpenSSH's configuration supplies
// what is left out.
type Target struct {
	User string
	// Host is an address, a DNS name or an alias.
	Host string
	Port string
}

// Neither may look like an option, or mean anything to the shell that runs a ProxyCommand.
var (
	userPattern = regexp.MustCompile(`^\w[\w.@-]*$`)
	hostPattern = regexp.MustCompile(`^\w[\w.-]*$`)
)

// ParseTarget reads [USER@]HOST[:PORT]. An IPv6 address with a port goes in brackets.
func ParseTarget(text string) (Target, error) {
	invalid := func(cause string) (Target, error) {
		return Target{}, errors.NewNotValid(nil, fmt.Sprintf("cannot use %q as [USER@]HOST[:PORT]: %s", text, cause))
	}
	t := Target{Host: text}
	if at := strings.LastIndex(text, "@"); at >= 0 {
		if t.User, t.Host = text[:at], text[at+1:]; !userPattern.MatchString(t.User) {
			return invalid("the user's name is not valid")
		}
	}
	if host, port, err := net.SplitHostPort(t.Host); err == nil {
		if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
			return invalid("the port is not a number from 1 to 65535")
		}
		t.Host, t.Port = host, port
	} else if strings.HasPrefix(t.Host, "[") && strings.HasSuffix(t.Host, "]") {
		t.Host = t.Host[1 : len(t.Host)-1]
	}
	if ip, err := netip.ParseAddr(t.Host); (err != nil || ip.Zone() != "") && !hostPattern.MatchString(t.Host) {
		return invalid("the host is not a name or an IP address")
	}
	return t, nil
}

// String returns what ParseTarget reads.
func (t Target) String() string {
	text := t.Host
	if t.Port != "" {
		text = net.JoinHostPort(t.Host, t.Port)
	}
	if t.User != "" {
		text = t.User + "@" + text
	}
	return text
}

// args names the target to ssh.
func (t Target) args() []string {
	var args []string
	if t.User != "" {
		args = append(args, "-l", t.User)
	}
	if t.Port != "" {
		args = append(args, "-p", t.Port)
	}
	return append(args, t.Host)
}

// login is the command with which the operator can try the target.
func (t Target) login() string { return "ssh " + strings.Join(t.args(), " ") }
