package apiserver

import (
	"context"
	"crypto/tls"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/juju/clock"
)

const (
	// maxStrangers is how many connections may be open without having logged in.
	maxStrangers = 512
	// strangerGrace is how long one of them keeps its place against an equal claim.
	strangerGrace = 10 * time.Second
	// Each login from a crowded lobby prolongs a rush by rushCredit, up to maxRush
	// ahead. A server begins with that much, since its fleet is waiting to come back.
	rushCredit = 20 * time.Millisecond
	maxRush    = 5 * time.Second
)

// lobby is a listener that bounds the connections which have yet to log in.
// When it is full, the source with the most of them gives way, so that one
// source cannot lock out another. Among equals the newcomer is turned away, so
// that when a whole fleet dials at once, those who got in can finish.
//
// In a rush, while those in it keep logging in, a full lobby instead leaves newcomers
// in the kernel's queue. They are served in turn, and waste no handshake on being refused.
type lobby struct {
	net.Listener
	clock clock.Clock

	mu    sync.Mutex
	count int
	// waiting has each source's connections, oldest first.
	waiting  map[string][]*stranger
	rushEnds time.Time

	// vacated holds a token when a place has come free.
	vacated   chan struct{}
	closed    chan struct{}
	closeOnce sync.Once
}

// stranger is a connection that began in the lobby.
type stranger struct {
	net.Conn
	lobby   *lobby
	source  string
	arrived time.Time
}

func newLobby(listener net.Listener, clock clock.Clock) *lobby {
	return &lobby{
		Listener: listener, clock: clock, waiting: make(map[string][]*stranger),
		rushEnds: clock.Now().Add(maxRush), vacated: make(chan struct{}, 1), closed: make(chan struct{}),
	}
}

// Close implements net.Listener. No call returns before the port is free,
// as the second of two on a plain listener may.
func (l *lobby) Close() (err error) {
	l.closeOnce.Do(func() {
		close(l.closed)
		err = l.Listener.Close()
	})
	return err
}

// awaitRoom returns when there is a place, or no reason to expect one.
func (l *lobby) awaitRoom() {
	for {
		l.mu.Lock()
		full, until := l.count >= maxStrangers, l.rushEnds
		l.mu.Unlock()
		if !full || !l.clock.Now().Before(until) {
			return
		}
		alarm := l.clock.NewAlarm(until)
		select {
		case <-l.vacated:
		case <-alarm.Chan():
		case <-l.closed:
			alarm.Stop()
			return
		}
		alarm.Stop()
	}
}

// Accept implements net.Listener.
func (l *lobby) Accept() (net.Conn, error) {
	for {
		l.awaitRoom()
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		newcomer := &stranger{Conn: conn, lobby: l, source: sourceAt(conn.RemoteAddr().String()), arrived: l.clock.Now()}
		loser := l.enter(newcomer)
		if loser != nil {
			loser.Close()
		}
		if loser != newcomer {
			return newcomer, nil
		}
	}
}

// enter adds a connection, and returns the one that must go to make room, if any.
func (l *lobby) enter(newcomer *stranger) (loser *stranger) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting[newcomer.source] = append(l.waiting[newcomer.source], newcomer)
	if l.count++; l.count <= maxStrangers {
		return nil
	}
	own := l.waiting[newcomer.source]
	most := own
	for _, queue := range l.waiting {
		if len(queue) > len(most) || len(queue) == len(most) && queue[0].arrived.Before(most[0].arrived) {
			most = queue
		}
	}
	if len(most) > len(own) || newcomer.arrived.Sub(most[0].arrived) > strangerGrace {
		return most[0]
	}
	return newcomer
}

// leave gives up the connection's place, if it still has one.
func (s *stranger) leave(loggedIn bool) {
	l := s.lobby
	l.mu.Lock()
	defer l.mu.Unlock()
	queue := l.waiting[s.source]
	i := slices.Index(queue, s)
	if i < 0 {
		return
	}
	if loggedIn && l.count > maxStrangers/2 {
		now := l.clock.Now()
		l.rushEnds = now.Add(min(max(l.rushEnds.Sub(now), 0)+rushCredit, maxRush))
	}
	l.count--
	select {
	case l.vacated <- struct{}{}:
	default:
	}
	if len(queue) == 1 {
		delete(l.waiting, s.source)
	} else {
		l.waiting[s.source] = slices.Delete(queue, i, i+1)
	}
}

// Close implements net.Conn.
func (s *stranger) Close() error {
	s.leave(false)
	return s.Conn.Close()
}

type strangerKey struct{}

// withStranger lets the requests on a connection find it, for admit.
func withStranger(ctx context.Context, conn net.Conn) context.Context {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	return context.WithValue(ctx, strangerKey{}, conn)
}

// admit takes the connection of a request that has proved its identity out of the lobby.
func admit(ctx context.Context) {
	if s, ok := ctx.Value(strangerKey{}).(*stranger); ok {
		s.leave(true)
	}
}

// disconnect closes the connection of a request.
func disconnect(ctx context.Context) {
	if s, ok := ctx.Value(strangerKey{}).(*stranger); ok {
		s.Close()
	}
}
