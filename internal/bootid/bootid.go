// Package bootid names a machine's current boot, so that all its agents agree
// on whether it has restarted, also where it shares its kernel with others.
package bootid

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/atomicfile"
	"github.com/grigri-dev/grigri/internal/procgroup"
)

func path(dataDir string) string { return filepath.Join(dataDir, "boot-id") }

// Current returns a text that differs after each restart of the machine with the given data directory.
func Current(dataDir string) (string, error) {
	kernel, err := procgroup.BootID()
	if err != nil {
		return "", errors.Trace(err)
	}
	own, err := os.ReadFile(path(dataDir))
	if err == nil {
		return kernel + " " + strings.TrimSpace(string(own)), nil
	} else if !errors.Is(err, os.ErrNotExist) {
		return "", errors.Annotate(err, "cannot read boot id")
	}
	// Some containers show their host's boot id, but each start has a new init.
	// Only an agent that is not root may be unable to see it.
	if init, err := procgroup.LedBy(1); err == nil {
		return fmt.Sprintf("%s %d", kernel, init.Started), nil
	}
	return kernel, nil
}

// Renew begins a new boot for a machine that has no init of its own.
func Renew(dataDir string) error {
	return errors.Annotate(atomicfile.Write(path(dataDir), []byte(uuid.NewString()+"\n"), 0o644), "cannot write boot id")
}
