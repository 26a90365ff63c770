package runner

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"sync"

	"github.com/grigri-dev/grigri/internal/uniter/hookcontext"
	"github.com/grigri-dev/grigri/internal/uniter/hooktool"
	"github.com/grigri-dev/grigri/internal/uniter/relay"
)

// toolServer answers the hook tools of one run. Its socket is abstract, because
// a unit's directory may be too long for a socket's path. That leaves it open to
// every user, so each caller's uid is checked.
type toolServer struct {
	address   string
	contextID string
	hook      *hookcontext.Context
	listener  *net.UnixListener
	// open ends when the server closes, which may be after the run is interrupted.
	open  context.Context
	shut  context.CancelFunc
	calls sync.WaitGroup
}

func serveTools(run context.Context, contextID string, hook *hookcontext.Context) (*toolServer, error) {
	s := &toolServer{address: "@juju-hook-" + rand.Text(), contextID: contextID, hook: hook}
	var err error
	if s.listener, err = net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: s.address}); err != nil {
		return nil, err
	}
	s.open, s.shut = context.WithCancel(context.Background())
	s.calls.Go(func() {
		// Once nobody accepts, a tool must fail rather than wait.
		defer s.listener.Close()
		for {
			conn, err := s.listener.AcceptUnix()
			if err != nil {
				return
			}
			s.calls.Go(func() { s.answer(run, conn) })
		}
	})
	return s, nil
}

func (s *toolServer) close() {
	s.listener.Close()
	s.shut()
	s.calls.Wait()
}

func (s *toolServer) answer(run context.Context, conn *net.UnixConn) {
	defer conn.Close()
	defer context.AfterFunc(s.open, func() { conn.Close() })()
	if !trusted(conn) {
		_ = relay.Refuse(conn, fmt.Sprintf("permission denied: hook tools must run as the agent's user (uid %d)", os.Geteuid()))
		return
	}
	call, err := relay.Receive(conn)
	if err != nil {
		return
	}
	if call.ContextID != s.contextID {
		_ = relay.Refuse(conn, fmt.Sprintf("%s does not name the running hook", relay.ContextVariable))
		return
	}
	result := hooktool.Run(s.open, s.hook, call, call.Tool, call.Args)
	if result.Code != 0 && run.Err() != nil {
		// A hook that saw this failure could act on it in the moment before it is stopped.
		<-s.open.Done()
		return
	}
	_ = call.Finish(result)
}

func trusted(conn *net.UnixConn) (ok bool) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) {
		uid, err := peerUID(fd)
		ok = err == nil && (uid == 0 || uid == os.Geteuid())
	})
	return ok
}
