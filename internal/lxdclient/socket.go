package lxdclient

import (
	"context"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/juju/errors"
)

// FindSocket returns the socket that the lxc command would use: the one that
// LXD_SOCKET or LXD_DIR names, or else the snap's or the Debian package's.
// If LXD is not installed, the error satisfies errors.NotFound.
func FindSocket(getenv func(string) string) (string, error) {
	candidates := []string{"/var/snap/lxd/common/lxd/unix.socket", "/var/lib/lxd/unix.socket"}
	advice := `Install it with "sudo snap install lxd" or "sudo apt-get install lxd", and run "sudo lxd init --auto".`
	if socket := getenv("LXD_SOCKET"); socket != "" {
		candidates, advice = []string{socket}, "Start LXD, or correct LXD_SOCKET."
	} else if dir := getenv("LXD_DIR"); dir != "" {
		candidates, advice = []string{filepath.Join(dir, "unix.socket")}, "Start LXD, or correct LXD_DIR."
	}
	for _, socket := range candidates {
		// One that cannot be looked at is there, and dialling it explains the rest.
		if _, err := os.Stat(socket); !errors.Is(err, fs.ErrNotExist) {
			return filepath.Abs(socket)
		}
	}
	return "", errors.NewNotFound(nil, fmt.Sprintf("cannot find LXD: there is no socket at %s\n%s", strings.Join(candidates, " or "), advice))
}

// unreachable explains a failure to talk to the daemon.
func (c *Client) unreachable(ctx context.Context, err error) error {
	var request *url.Error
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, fs.ErrPermission):
		return errors.Errorf("this user may not open LXD's socket %s\nJoin the group with \"sudo usermod -aG lxd $USER\", then log in again or run \"newgrp lxd\".", c.socket)
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return errors.Errorf("LXD is not listening on %s\nStart it with \"sudo snap start lxd\" or \"sudo systemctl start lxd\".", c.socket)
	case errors.As(err, &request):
		err = request.Err
	}
	return errors.Annotatef(err, "lost LXD at %s", c.socket)
}
