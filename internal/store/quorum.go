package store

import (
	"context"
	"sync"
	"time"
)

const (
	// electionGrace is how long calls wait for a leader before they are refused.
	electionGrace = 2250 * time.Millisecond
	leaderPoll    = 250 * time.Millisecond
)

// quorum publishes whether calls can be served, as a context that ends, with
// the reason as its cause, when they cannot.
type quorum struct {
	// first is closed when the member first has a leader.
	first chan struct{}

	mu   sync.Mutex
	term context.Context
	end  context.CancelCauseFunc
}

func newQuorum() *quorum {
	q := &quorum{first: make(chan struct{})}
	q.term, q.end = context.WithCancelCause(context.Background())
	return q
}

func (q *quorum) current() context.Context {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.term
}

// set records whether there is a leader, and reports whether that is news.
func (q *quorum) set(held bool) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch cause := context.Cause(q.term); {
	case held && cause == ErrNoQuorum: //nolint:errorlint // The cause is never wrapped.
		q.term, q.end = context.WithCancelCause(context.Background())
	case !held && cause == nil:
		q.end(ErrNoQuorum)
	default:
		return false
	}
	return true
}

// close ends the current term for good.
func (q *quorum) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.end(ErrClosed)
	q.term, q.end = context.WithCancelCause(context.Background())
	q.end(ErrClosed)
}

// bind returns a context that also ends with the current term.
func (q *quorum) bind(ctx context.Context) (context.Context, context.CancelFunc) {
	term := q.current()
	ctx, cancel := context.WithCancelCause(ctx)
	if term.Err() != nil {
		cancel(context.Cause(term))
	}
	stop := context.AfterFunc(term, func() { cancel(context.Cause(term)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// Quorum returns ErrNoQuorum or ErrClosed if calls would be refused, without waiting.
func (s *Store) Quorum() error {
	if err := context.Cause(s.quorum.current()); err != nil {
		return err
	}
	select {
	case <-s.quorum.first:
		return nil
	default:
		return ErrNoQuorum
	}
}

// trackQuorum polls, because etcd announces a new leader but not a lost one.
func (s *Store) trackQuorum(ctx context.Context) error {
	ready := s.etcd.Server.ReadyNotify()
	timer := s.config.Clock.NewTimer(leaderPoll)
	defer timer.Stop()
	begin := func() {
		ready = nil
		s.quorum.set(true)
		close(s.quorum.first)
	}
	var leaderless time.Duration
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ready:
			begin()
			continue
		case <-timer.Chan():
			timer.Reset(leaderPoll)
		}
		// etcd is ready only once it has announced itself, which takes 7 seconds if
		// that message is lost. Unless it leads alone, reads are safe without that.
		if leader := s.etcd.Server.Leader(); ready != nil && leader != 0 && (leader != s.etcd.Server.MemberID() || s.voters() > 1) {
			begin()
		}
		if ready == nil && s.etcd.Server.Leader() != 0 {
			leaderless = 0
			if s.quorum.set(true) {
				s.config.Logger.Infof("the store has quorum again")
			}
		} else if leaderless += leaderPoll; leaderless >= electionGrace && s.quorum.set(false) {
			s.mirror.endTerm()
			s.config.Logger.Warningf("the store has no quorum; refusing reads and writes until it has")
		}
	}
}

// sync returns a snapshot that holds every write acknowledged so far by any member.
func (s *Store) sync(ctx context.Context) (*snapshot, error) {
	var revision int64
	err := s.call(ctx, func(ctx context.Context) error {
		// Until it is ready, a restarted member may not have replayed its whole log.
		select {
		case <-s.quorum.first:
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := s.etcd.Server.LinearizableReadNotify(ctx); err != nil {
			return err
		}
		revision = s.etcd.Server.KV().Rev()
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s.reach(ctx, revision)
}

// reach returns the current snapshot once the mirror has the given revision.
func (s *Store) reach(ctx context.Context, revision int64) (*snapshot, error) {
	for {
		snap := s.mirror.current()
		if snap.revision >= revision {
			return snap, nil
		}
		select {
		case <-snap.outdated:
		case <-s.tomb.Dying():
			return nil, ErrClosed
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
