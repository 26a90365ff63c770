//go:build !linux

package runner

import (
	"syscall"

	"github.com/juju/errors"
)

func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func peerUID(uintptr) (int, error) { return 0, errors.NotSupportedf("running hooks outside Linux") }
