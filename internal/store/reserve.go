package store

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/juju/errors"
	"go.etcd.io/etcd/client/pkg/v3/fileutil"

	"github.com/grigri-dev/grigri/internal/vitals"
)

const (
	reserveFile = "reserve"
	// reserveSize leaves room to work in after etcd has allocated one more 64 MB segment of its log.
	reserveSize = 96 << 20
	// releaseBelow is the free space at which the next segment might no longer fit.
	releaseBelow = 80 << 20
	reserveCheck = time.Second
)

// reserve is a file that takes up space until the disk is nearly full. etcd ends
// the process when a write fails, so its writes must be the last to find room.
type reserve struct {
	config Config
	mu     sync.Mutex
	held   bool
	// warned is set from when the disk was said to be full until it has room again.
	warned bool
}

// openReserve frees the reserve of an earlier run if etcd needs the room to start.
func openReserve(config Config) *reserve {
	r := &reserve{config: config}
	info, err := os.Stat(r.path())
	r.held = err == nil && info.Size() == reserveSize
	if disk, known := r.disk(); known && isShort(disk) {
		config.Logger.Warningf("starting on a full disk (%s); if the controller stopped unasked, that is why", disk)
		r.release(disk)
	}
	return r
}

func (r *reserve) path() string { return filepath.Join(r.config.Dir, reserveFile) }

func (r *reserve) disk() (_ vitals.Disk, known bool) {
	if r.config.Ephemeral {
		return vitals.Disk{}, false
	}
	return vitals.DiskOf(r.config.Dir)
}

func isShort(disk vitals.Disk) bool { return disk.Free < releaseBelow || disk.Exhausted() }

// adjust frees or retakes the reserve, and returns the disk as that leaves it.
func (r *reserve) adjust() (_ vitals.Disk, short bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	disk, known := r.disk()
	switch {
	case !known:
		return disk, false
	case isShort(disk):
		r.release(disk)
		disk, _ = r.disk()
	case disk.Free >= 2*reserveSize && (!r.held || r.warned):
		r.take()
	}
	return disk, r.warned
}

func (r *reserve) release(disk vitals.Disk) {
	if r.warned {
		return
	}
	if err := os.Remove(r.path()); err != nil && !errors.Is(err, os.ErrNotExist) {
		r.config.Logger.Errorf("cannot free the store's reserve: %v", err)
	}
	r.held, r.warned = false, true
	r.config.Logger.Warningf("the disk is full (%s): the store has freed its reserve, and refuses large writes until there is room", disk)
}

func (r *reserve) take() {
	file, err := os.OpenFile(r.path(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err == nil {
		err = fileutil.Preallocate(file, reserveSize, true)
		_ = file.Close() // Nothing was written.
	}
	if r.held = err == nil; !r.held {
		r.config.Logger.Debugf("cannot set the store's reserve aside: %v", err)
		_ = os.Remove(r.path())
	} else if r.warned {
		r.warned = false
		r.config.Logger.Infof("the disk has room again: the store accepts all writes")
	}
}

// tendReserve watches the disk, which other members' writes and other programs fill too.
func (s *Store) tendReserve(ctx context.Context) error {
	for !s.config.Ephemeral {
		s.reserve.adjust()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.config.Clock.After(reserveCheck):
		}
	}
	<-ctx.Done()
	return ctx.Err()
}

// checkDisk refuses in two stages: all but small growth once the reserve is freed,
// and every write once that room is gone too. Leases and removals always pass.
func (s *Store) checkDisk(tx *Tx) error {
	disk, short := s.reserve.adjust()
	if !short || tx.reclaims || tx.onlyLeases() || !disk.Exhausted() && tx.growth() <= smallGrowth {
		return nil
	}
	return errors.Annotatef(disk.Refusal(), "cannot write to the store on controller %s", s.config.Name)
}

func (tx *Tx) onlyLeases() bool {
	only := true
	tx.writes.under("", func(e *entry) bool {
		only = strings.HasPrefix(e.key, leaseSpace)
		return only
	})
	return only
}

// checkRoomForCopy returns an errors.NotYetAvailable if a copy of size bytes would fill the disk.
func (s *Store) checkRoomForCopy(size int64) error {
	if disk, known := s.reserve.disk(); known && disk.Free < uint64(size)+releaseBelow {
		return errors.NewNotYetAvailable(nil, "a copy of "+humanize.IBytes(uint64(size))+" would fill the disk ("+disk.String()+")")
	}
	return nil
}
