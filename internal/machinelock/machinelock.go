// Package machinelock keeps the hooks of all units on a machine from overlapping,
// whichever processes their agents run in. Charms rely on that for apt and dpkg.
//
// The lock is a file lock, so it is released when its holder dies. The file says
// who holds it and which processes work under it: waiters can name the holder,
// and the next holder ends what a dead one left running.
package machinelock

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/procgroup"
)

// noticeInterval is how often a waiter hears who holds the lock. Shorter waits pass unremarked.
const noticeInterval = 500 * time.Millisecond

// Holder says who holds the lock.
type Holder struct {
	Name    string    `json:"name"`
	Purpose string    `json:"purpose"`
	Since   time.Time `json:"since"`
	// Processes is the group that is working under the lock, if any.
	Processes procgroup.Group `json:"processes,omitzero"`
}

func (h Holder) String() string {
	if h.Name == "" {
		return "another process"
	}
	return fmt.Sprintf("%s (%s)", h.Name, h.Purpose)
}

// Lock is one machine's lock.
type Lock struct {
	path   string
	clock  clock.Clock
	waiter Holder
}

// New returns the lock of the machine with the given data directory.
func New(dataDir string, clk clock.Clock) Lock {
	return Lock{path: filepath.Join(dataDir, "machine-lock"), clock: clk}
}

// Acquire waits for the lock. Meanwhile it calls waiting regularly with the
// current holder, and gives up if that returns an error.
func (l Lock) Acquire(ctx context.Context, waiting func(Holder) error) (*Held, error) {
	file, err := os.OpenFile(l.path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, errors.Annotate(err, "cannot open the machine lock")
	}
	held := &Held{file: file, clock: l.clock}

	// A blocked flock cannot be cancelled. An abandoned one ends in the background,
	// where it leaves the file as it found it.
	ctx, abandon := context.WithCancel(ctx)
	defer abandon()
	taken := make(chan error)
	go func() {
		err := held.take(ctx)
		if err != nil {
			held.Release()
		}
		select {
		case taken <- err:
		case <-ctx.Done():
			held.Release()
		}
	}()

	since, listed := l.clock.Now(), false
	notice := l.clock.NewTimer(noticeInterval)
	defer notice.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case err := <-taken:
			if err != nil {
				return nil, errors.Annotate(err, "cannot take the machine lock")
			}
			return held, nil
		case <-notice.Chan():
			if !listed {
				listed = true
				// A full disk must not keep a waiter from the lock.
				if place, err := l.enqueue(since); err == nil {
					defer place.Release()
				}
			}
			if err := waiting(readHolder(file)); err != nil {
				return nil, err
			}
			notice.Reset(noticeInterval)
		}
	}
}

// readHolder returns the zero Holder if the file is empty or being rewritten.
func readHolder(file *os.File) Holder {
	var holder Holder
	if json.NewDecoder(io.NewSectionReader(file, 0, math.MaxInt64)).Decode(&holder) != nil {
		return Holder{}
	}
	return holder
}

// Held is the lock while it is held.
type Held struct {
	file   *os.File
	clock  clock.Clock
	holder Holder
}

func (h *Held) take(ctx context.Context) error {
	if err := h.flock(syscall.LOCK_EX); err != nil {
		return err
	}
	return readHolder(h.file).Processes.End(ctx, h.clock)
}

func (h *Held) flock(how int) error {
	for {
		if err := syscall.Flock(int(h.file.Fd()), how); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}

// Announce tells waiters who holds the lock, and why.
func (h *Held) Announce(name, purpose string) error {
	h.holder = Holder{Name: name, Purpose: purpose, Since: h.clock.Now().UTC()}
	return h.write()
}

// SetProcesses names the group for the next holder to end. The zero Group
// withdraws it, which lets daemons in the group live on.
func (h *Held) SetProcesses(group procgroup.Group) error {
	h.holder.Processes = group
	return h.write()
}

// write needs neither a sync nor truncation: no process outlives a power cut,
// and readers stop at the end of the first value.
func (h *Held) write() error {
	data, err := json.Marshal(h.holder)
	if err == nil {
		_, err = h.file.WriteAt(append(data, '\n'), 0)
	}
	return errors.Annotate(err, "cannot write to the machine lock")
}

// Release gives up the lock. Calling it again does nothing.
func (h *Held) Release() {
	// Closing alone is not enough while a forked child has yet to exec.
	_ = h.flock(syscall.LOCK_UN)
	h.file.Close()
}
