package rpc

import (
	"context"
	"fmt"
	"io"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/api/params"
)

// WriteTimeout is how long a peer may leave a message unread before it is dropped.
const WriteTimeout = time.Minute

// maxPendingBytes bounds the requests that one connection has in progress.
const maxPendingBytes = 4 * MaxMessage

// Limits bounds one connection.
type Limits struct {
	// Message is the size of the largest request.
	Message int64
	// Calls is how many calls may be in progress. More are told to try again.
	Calls int
	// Backlog is how many bytes of replies may wait behind the one being sent.
	// A peer that lets more pile up is dropped.
	Backlog int64
	// Idle is how long the peer may go without sending a message.
	Idle time.Duration
}

// Handler serves the calls of one connection. It is used concurrently.
type Handler interface {
	// Handle answers a call, perhaps with a Wait. Its ctx ends if the caller cancels or goes away.
	Handle(ctx context.Context, req Request) (result any, failure *params.Error)
	// Prompt reports whether Handle is sure to answer without waiting for anything.
	// The connection's reader then calls it, which spares waking another thread.
	Prompt(req Request) bool
	// Limits is asked for each message, so a call may change them.
	Limits() Limits
}

// Serve answers the calls that arrive on ws until ctx ends or the connection
// fails. It closes ws, waits for the calls in progress, and returns the cause.
//
// Calls cut short by that get no reply: the peer sees a lost connection, which
// it can tell from a refusal.
func Serve(ctx context.Context, ws *websocket.Conn, handler Handler, clk clock.Clock, logger loggo.Logger) error {
	ctx, stop := context.WithCancelCause(ctx)
	s := &server{ctx: ctx, ws: ws, handler: handler, clock: clk, logger: logger, stop: stop, pending: map[uint64]*call{}}
	ws.SetReadLimit(-1)
	// This once is cheaper than giving ctx to each read and write.
	context.AfterFunc(ctx, func() { _ = ws.CloseNow() })
	s.idle = clk.AfterFunc(handler.Limits().Idle, func() { stop(errors.New("the peer has been silent for too long")) })
	defer s.idle.Stop()

	for ctx.Err() == nil {
		if err := s.receive(); err != nil {
			stop(err)
		}
	}
	_ = ws.CloseNow()
	s.abandonAll()
	s.calls.Wait()
	return context.Cause(ctx)
}

type server struct {
	ctx     context.Context
	ws      *websocket.Conn
	handler Handler
	clock   clock.Clock
	logger  loggo.Logger
	stop    context.CancelCauseFunc
	calls   sync.WaitGroup

	// writing is held from when a call gives up its place until its reply is
	// sent. So a peer that has its reply finds the place free, while one that
	// does not read frees none.
	writing sync.Mutex
	// backlog is the size of the replies that wait for it.
	backlog atomic.Int64

	mu           sync.Mutex
	idle         clock.Timer
	pending      map[uint64]*call
	pendingBytes int
}

// receive reads one message and starts its call.
func (s *server) receive() error {
	_, message, err := s.ws.Reader(context.Background())
	if err != nil {
		return err
	}
	limits := s.handler.Limits()
	data, err := io.ReadAll(io.LimitReader(message, limits.Message+1))
	if err != nil {
		return err
	}
	s.restartIdle()
	if int64(len(data)) > limits.Message {
		s.answer(salvageID(data), tooLarge(limits.Message))
		_, err := io.Copy(io.Discard, message)
		return err
	}

	req, failure := decodeRequest(data)
	switch {
	case failure != nil:
		s.answer(req.RequestID, failure)
	case req.Facade == cancelFacade && req.Method == cancelMethod:
		s.answer(req.RequestID, s.cancel(req.ID))
	default:
		if c, failure := s.admit(req, len(data), limits); failure != nil {
			s.answer(req.RequestID, failure)
		} else if s.handler.Prompt(req) && s.isQuiet() {
			c.run()
		} else {
			everyone.take(c)
		}
	}
	return nil
}

func (s *server) restartIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idle.Reset(s.handler.Limits().Idle)
}

// cancel ends a call's context. One that has already finished is no error.
func (s *server) cancel(target string) *params.Error {
	id, err := strconv.ParseUint(target, 10, 64)
	if err != nil {
		return badRequest(`cannot cancel a request: "id" must be its number`)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.pending[id]; c != nil {
		c.abandon()
	}
	return nil
}

func (s *server) abandonAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.pending {
		c.abandon()
	}
}

// isQuiet reports whether no reply is being sent, behind which the reader would have to wait.
func (s *server) isQuiet() bool {
	quiet := s.writing.TryLock()
	if quiet {
		s.writing.Unlock()
	}
	return quiet
}

// admit gives a call its place, or says why not.
func (s *server) admit(req Request, size int, limits Limits) (*call, *params.Error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, taken := s.pending[req.RequestID]; taken {
		return nil, badRequest("cannot accept request %d: one with that id is in progress", req.RequestID)
	}
	if len(s.pending) >= limits.Calls || s.pendingBytes+size > maxPendingBytes {
		return nil, &params.Error{Code: params.CodeTryAgain, Message: fmt.Sprintf(
			"cannot accept the request: a connection may have %d calls and %d MiB in progress", limits.Calls, maxPendingBytes>>20)}
	}
	c := &call{server: s, req: req, size: size}
	c.ctx, c.cancel = context.WithCancel(context.WithValue(s.ctx, callKey{}, c))
	s.pending[req.RequestID] = c
	s.pendingBytes += size
	s.calls.Add(1)
	return c, nil
}

// advance returns the encoded reply, or nil if the call is to wait. A panic fails that call alone.
func (s *server) advance(c *call) (data []byte) {
	req := &c.req
	defer func() {
		if cause := recover(); cause != nil {
			s.logger.Criticalf("panic in %s.%s: %v\n%s", req.Facade, req.Method, cause, debug.Stack())
			data = encodeReply(req.RequestID, nil, &params.Error{Message: fmt.Sprintf(
				"cannot serve %s.%s: internal error; see the controller's log", req.Facade, req.Method)})
		}
	}()
	if c.wait == nil {
		before := s.handler.Limits()
		result, failure := s.handler.Handle(c.ctx, *req)
		if s.handler.Limits() != before {
			s.restartIdle()
		}
		if c.wait, _ = result.(Wait); c.wait == nil {
			return encodeReply(req.RequestID, result, failure)
		}
		req.Params = nil
	}
	result, done, failure := c.wait.Check(c.ctx)
	if !done {
		return nil
	}
	return encodeReply(req.RequestID, result, failure)
}

// finish sends a call's reply, and frees its place.
func (s *server) finish(c *call, data []byte) {
	defer s.calls.Done()
	defer c.cancel()
	defer func() {
		for _, fn := range c.afterReply {
			fn()
		}
	}()
	if c.wait != nil {
		c.wait.Close()
	}
	if ahead := s.backlog.Add(int64(len(data))) - int64(len(data)); ahead > s.handler.Limits().Backlog {
		s.stop(errors.New("the peer asks for more than it reads"))
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	s.backlog.Add(-int64(len(data)))
	s.mu.Lock()
	delete(s.pending, c.req.RequestID)
	s.pendingBytes -= c.size
	s.mu.Unlock()
	s.write(data)
}

// answer replies to a message that started no call. It holds up the reading of
// further messages, which is what bounds a peer that sends without reading.
func (s *server) answer(id uint64, failure *params.Error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.write(encodeReply(id, nil, failure))
}

func (s *server) write(data []byte) {
	if s.ctx.Err() != nil {
		return
	}
	if err := Write(context.Background(), s.stop, s.ws, s.clock, data); err != nil {
		s.stop(err)
	}
}

// Write sends one text message. If the peer has not taken it within
// WriteTimeout, Write calls hangUp, which must end ctx or close ws.
func Write(ctx context.Context, hangUp context.CancelCauseFunc, ws *websocket.Conn, clk clock.Clock, data []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	timer := clk.AfterFunc(WriteTimeout, func() { hangUp(errors.New("the peer has stopped reading")) })
	defer timer.Stop()
	return ws.Write(ctx, websocket.MessageText, data)
}
