package machinelock

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/juju/errors"
)

// For returns the same lock, for which Inspect lists name while it waits.
func (l Lock) For(name, purpose string) Lock {
	l.waiter = Holder{Name: name, Purpose: purpose}
	return l
}

func (l Lock) queueDir() string { return l.path + ".waiters" }

// enqueue describes a waiter in the first numbered file that no other has locked.
// Files are reused, and one whose waiter has died is free at once.
func (l Lock) enqueue(since time.Time) (*Held, error) {
	if err := os.Mkdir(l.queueDir(), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	for n := 0; ; n++ {
		file, err := os.OpenFile(filepath.Join(l.queueDir(), strconv.Itoa(n)), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return nil, err
		}
		place := &Held{file: file, holder: Holder{Name: l.waiter.Name, Purpose: l.waiter.Purpose, Since: since.UTC()}}
		if err = place.flock(syscall.LOCK_EX | syscall.LOCK_NB); err == nil {
			if err = place.write(); err == nil {
				return place, nil
			}
		}
		place.Release()
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, err
		}
	}
}

// Queue is who has the lock and who wants it.
type Queue struct {
	// Holder is nil if the lock is free.
	Holder *Holder `json:"holder"`
	// Waiters have waited for half a second or more, and the first for longest.
	Waiters []Holder `json:"waiters"`
}

// Inspect reads the lock's files, and so needs no agent to be running.
func (l Lock) Inspect() (Queue, error) {
	holder, err := occupant(l.path)
	if err != nil {
		return Queue{}, errors.Annotate(err, "cannot read the machine lock")
	}
	queue := Queue{Holder: holder, Waiters: []Holder{}}
	places, err := os.ReadDir(l.queueDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Queue{}, errors.Annotate(err, "cannot list the machine lock's waiters")
	}
	for _, place := range places {
		if waiter, err := occupant(filepath.Join(l.queueDir(), place.Name())); err != nil {
			return Queue{}, errors.Annotate(err, "cannot list the machine lock's waiters")
		} else if waiter != nil {
			queue.Waiters = append(queue.Waiters, *waiter)
		}
	}
	slices.SortFunc(queue.Waiters, func(a, b Holder) int { return a.Since.Compare(b.Since) })
	return queue, nil
}

// occupant returns who has locked a file, or nil.
func occupant(path string) (*Holder, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	probe := &Held{file: file}
	defer probe.Release()
	if err := probe.flock(syscall.LOCK_SH | syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, err
	}
	holder := readHolder(file)
	return &holder, nil
}
