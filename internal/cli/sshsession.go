package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/clientstore"
	"github.com/grigri-dev/grigri/internal/provider/local"
)

const (
	// sshPatience is how long a new machine has to report its address and host keys.
	sshPatience = time.Minute
	sshRetry    = 500 * time.Millisecond
	// sshFailure is the exit status of an ssh that could not connect.
	sshFailure = 255
)

// sshSession is one run of ssh or scp, which trusts only the machines that it has located.
type sshSession struct {
	inv        *invocation
	model      modelConn
	unchecked  bool
	knownHosts strings.Builder
	// input, if set, takes the place of the operator's.
	input io.Reader
}

// locate returns the address at which to reach a target, and trusts its host keys there.
func (s *sshSession) locate(ctx context.Context, target sshTarget) (string, error) {
	if cloud := s.model.ref.controller.Cloud; cloud.Type == local.Type {
		return "", errors.Errorf("cannot reach %s over SSH: on the local cloud a machine is a directory of this host, with no SSH server\n"+
			"Run commands there with \"grigri exec\". Its files are in %s.", target.name, filepath.Join(cloud.Endpoint, s.model.ref.uuid, "machine-ID"))
	}
	host, err := s.await(ctx, target)
	if err != nil {
		return "", errors.Annotatef(err, "cannot reach %s over SSH", target.name)
	}
	s.inv.doing("Looking for an address of %s that answers", target.name)
	address := host.bestAddress(ctx, "22", probeTimeout)
	for _, key := range host.keys {
		fmt.Fprintf(&s.knownHosts, "%s %s\n", address, key)
	}
	return address, nil
}

func (s *sshSession) await(ctx context.Context, target sshTarget) (sshHost, error) {
	for deadline := s.inv.Clock.Now().Add(sshPatience); ; {
		host, err := target.describe(ctx, s.model, !s.unchecked)
		if !errors.Is(err, errors.NotYetAvailable) {
			return host, err
		}
		if s.inv.Clock.Now().After(deadline) {
			return host, errors.Errorf("%v\nSee what it waits for with \"grigri status\". A machine that has started needs an SSH server.", err)
		}
		s.inv.doing("Waiting: %v", err)
		if err := s.inv.pause(ctx, sshRetry); err != nil {
			return host, err
		}
	}
}

// run hands the terminal to one of OpenSSH's programs, and ends as it does.
func (s *sshSession) run(ctx context.Context, program string, args []string) error {
	knownHosts, err := os.CreateTemp("", "grigri-known-hosts-")
	if err == nil {
		defer os.Remove(knownHosts.Name())
		defer knownHosts.Close()
		_, err = knownHosts.WriteString(s.knownHosts.String())
	}
	if err != nil {
		return errors.Annotate(err, "cannot write the host keys")
	}
	options, err := s.options(knownHosts.Name())
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program, append(options, args...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = s.inv.Stdin, s.inv.stdout.Raw, s.inv.stderr.Raw
	if stdin, ok := s.inv.Stdin.(interruptibleReader); ok {
		cmd.Stdin = stdin.from
	}
	if s.input != nil {
		cmd.Stdin = s.input
	}
	// On SIGTERM, ssh restores the terminal.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	s.inv.debugf("running %q", cmd.Args)
	s.inv.progress.Done()

	var exit *exec.ExitError
	switch err := cmd.Run(); {
	case errors.Is(err, exec.ErrNotFound):
		return errors.Errorf("cannot run %s: it is not on PATH\nInstall the OpenSSH client.", program)
	case !errors.As(err, &exit):
		return errors.Annotatef(err, "cannot run %s", program)
	case exit.ExitCode() < 0:
		return exitStatus(sshFailure)
	}
	return exitStatus(exit.ExitCode())
}

// options come before the user's own and before ssh_config, and for OpenSSH the first value wins.
func (s *sshSession) options(knownHosts string) ([]string, error) {
	settings := []string{
		"UserKnownHostsFile=" + sshPath(knownHosts), "GlobalKnownHostsFile=" + os.DevNull,
		"UpdateHostKeys=no", "VerifyHostKeyDNS=no", "CheckHostIP=no",
		// A shared connection was checked against other keys, if any.
		"ControlPath=none",
		"PasswordAuthentication=no", "ServerAliveInterval=30",
	}
	if s.unchecked {
		settings = append(settings, "StrictHostKeyChecking=no")
	} else {
		settings = append(settings, "StrictHostKeyChecking=yes")
	}
	store, err := clientstore.Locate(s.inv.Getenv)
	if err != nil {
		return nil, err
	}
	identities := store.SSHIdentities()
	// Once any identity is named, OpenSSH no longer tries its usual ones.
	if home := s.inv.Getenv("HOME"); home != "" {
		for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
			identities = append(identities, filepath.Join(home, ".ssh", name))
		}
	}
	for _, identity := range identities {
		// OpenSSH would complain of each that is missing.
		if _, err := os.Stat(identity); err == nil {
			settings = append(settings, "IdentityFile="+sshPath(identity))
		}
	}
	var options []string
	for _, setting := range settings {
		options = append(options, "-o", setting)
	}
	return options, nil
}

// sshPath quotes a path for ssh_config's syntax.
func sshPath(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(path) + `"`
}
