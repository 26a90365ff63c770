package common

import (
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/names"
)

// ErrRunning means that an agent's lock is held.
const ErrRunning = errors.ConstError("it is already running")

// Lock claims the right to run an agent and to write in its directory, which
// must exist. The claim ends with unlock, or with the process.
func Lock(dataDir string, tag names.Tag) (unlock func(), err error) {
	lock := flock.New(filepath.Join(agent.Dir(dataDir, tag), "agent.lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, errors.Trace(err)
	}
	if !locked {
		return nil, ErrRunning
	}
	return func() { _ = lock.Unlock() }, nil
}
