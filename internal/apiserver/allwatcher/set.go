package allwatcher

import (
	"context"
	"strconv"
	"sync"

	"github.com/juju/errors"
)

// maxWatchers is how many one connection may have.
const maxWatchers = 16

// Set is the watchers of one connection. It is safe for concurrent use.
type Set struct {
	hub *Hub

	mu       sync.RWMutex
	watchers map[int]*watcher
	lastID   int
	holds    int
}

// NewSet returns an empty Set, which the caller must Close.
func (h *Hub) NewSet() *Set { return &Set{hub: h, watchers: map[int]*watcher{}} }

// Start adds a watcher and returns its id.
func (s *Set) Start(scope Scope) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, w := range s.watchers {
		// One that ended by itself holds no model.
		if w.life.Err() != nil {
			delete(s.watchers, id)
		}
	}
	if len(s.watchers) >= maxWatchers {
		err := errors.Errorf("cannot start a watcher: a connection may have %d\nStop one first.", maxWatchers)
		return "", errors.WithType(err, errors.QuotaLimitExceeded)
	}
	w := &watcher{set: s, scope: scope, woken: make(signal, 1), turn: make(chan struct{}, 1), cursors: map[string]*cursor{}}
	w.life, w.end = context.WithCancelCause(context.Background())
	s.lastID++
	s.watchers[s.lastID] = w
	return strconv.Itoa(s.lastID), nil
}

// find returns nil for a watcher that has been dropped. Since ids are in
// sequence, it takes no record to tell those from ones that never were.
func (s *Set) find(id string) (*watcher, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	n, err := strconv.Atoi(id)
	if err != nil || n < 1 || n > s.lastID {
		return nil, errors.NewNotFound(nil, "unknown watcher id")
	}
	return s.watchers[n], nil
}

// Next returns everything in a watcher's scope at its first call. After that it
// waits for a change, and returns each entity that has changed since the last.
func (s *Set) Next(ctx context.Context, id string) (Batch, error) {
	switch w, err := s.find(id); {
	case err != nil:
		return Batch{}, err
	case w == nil:
		return Batch{}, ErrStopped
	default:
		return w.next(ctx)
	}
}

// Stop ends a watcher, and any Next that waits on it. It may be called again.
func (s *Set) Stop(id string) error {
	w, err := s.find(id)
	if w != nil {
		w.stop()
	}
	return err
}

// Hold keeps Next from reporting anything that happens from now on, until release is called.
func (s *Set) Hold() (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holds++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.holds--
		for _, w := range s.watchers {
			w.woken.raise()
		}
	}
}

// Close ends every watcher. No other call may be in progress.
func (s *Set) Close() {
	for _, w := range s.watchers {
		w.stop()
	}
}
