package local

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/names"
)

var _ provider.Locker = environ{}

// LockMachine implements provider.Locker. The lock's file lies beside the machine's root, which a start replaces.
func (e environ) LockMachine(ctx context.Context, machineID string, waiting func()) (unlock func(), err error) {
	defer errors.DeferredAnnotatef(&err, "cannot lock machine %s", machineID)
	if !names.IsValidMachine(machineID) {
		return nil, errors.NotValidf("machine id %q", machineID)
	}
	// Not MkdirAll: a controller that has been destroyed must not come back.
	if err := os.Mkdir(e.dir, 0o755); err != nil && !os.IsExist(err) {
		return nil, err
	}
	path := filepath.Join(e.dir, "starting-"+names.NewMachineTag(machineID).String())
	for waiting = sync.OnceFunc(waiting); ; {
		lock, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		// The last holder may have deleted the file since it was opened.
		locked, err := tryLock(lock)
		if locked && stillAt(lock, path) {
			return func() {
				_ = os.Remove(path)
				_ = lock.Close()
			}, nil
		}
		_ = lock.Close()
		if err != nil {
			return nil, err
		}
		waiting()
		if err := pause(ctx); err != nil {
			return nil, err
		}
	}
}
