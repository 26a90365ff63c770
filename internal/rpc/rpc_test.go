package rpc_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/juju/clock/testclock"
	"github.com/juju/errors"
	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/rpc"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Test(t *testing.T) { gc.TestingT(t) }

const longWait = 2 * time.Minute

// rpcSuite serves a few methods of its own over a real websocket.
type rpcSuite struct {
	ctx    context.Context
	cancel context.CancelFunc
	clock  *testclock.Clock
	server *httptest.Server
	limits rpc.Limits
	// stopServing ends every connection from the server's side.
	stopServing context.CancelFunc
	served      sync.WaitGroup

	blocked, released, floods chan struct{}
	ended                     chan error
	wakers                    chan func()
}

var _ = gc.Suite(&rpcSuite{})

func (s *rpcSuite) SetUpTest(*gc.C) {
	s.ctx, s.cancel = context.WithTimeout(context.Background(), longWait)
	s.clock = testclock.NewClock(time.Now())
	s.limits = rpc.Limits{Message: 1 << 10, Calls: 4, Backlog: 1 << 30, Idle: time.Hour}
	s.blocked, s.released, s.floods = make(chan struct{}, 100), make(chan struct{}, 100), make(chan struct{}, 100)
	s.ended, s.wakers = make(chan error, 100), make(chan func(), 100)
	var serving context.Context
	serving, s.stopServing = context.WithCancel(s.ctx)
	s.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.served.Add(1)
		defer s.served.Done()
		if ws, err := websocket.Accept(w, r, nil); err == nil {
			s.ended <- rpc.Serve(serving, ws, s, s.clock, loggo.NewContext(loggo.ERROR).GetLogger("rpc"))
		}
	}))
}

func (s *rpcSuite) TearDownTest(*gc.C) {
	s.cancel()
	s.server.Close()
	s.served.Wait()
}

func (s *rpcSuite) Limits() rpc.Limits { return s.limits }

func (*rpcSuite) Prompt(req rpc.Request) bool { return req.Method == "Echo" }

// countdown is a Wait that is done at its nth Check. Each other hands the test its Waker.
type countdown struct {
	suite *rpcSuite
	left  int
}

func (w *countdown) Check(ctx context.Context) (any, bool, *params.Error) {
	if ctx.Err() != nil {
		return nil, true, &params.Error{Message: "cancelled"}
	}
	if w.left--; w.left > 0 {
		w.suite.wakers <- rpc.Waker(ctx)
	}
	return rpc.Encoded(`{"lift":"off"}`), w.left == 0, nil
}

func (w *countdown) Close() { w.suite.released <- struct{}{} }

func (s *rpcSuite) Handle(ctx context.Context, req rpc.Request) (any, *params.Error) {
	switch req.Method {
	case "Echo":
		return req.Params, nil
	case "ID":
		return map[string]string{"id": req.ID}, nil
	case "Block":
		s.blocked <- struct{}{}
		<-ctx.Done()
		s.released <- struct{}{}
		return nil, &params.Error{Message: "cancelled"}
	case "Countdown":
		return &countdown{s, 1000}, nil
	case "Flood":
		s.floods <- struct{}{}
		return map[string]string{"text": strings.Repeat("x", 8<<20)}, nil
	case "Fail":
		return nil, &params.Error{Message: "no such thing", Code: params.CodeNotFound, Info: map[string]any{"a": "b"}}
	case "Panic":
		panic("boom")
	case "Unencodable":
		return make(chan int), nil
	}
	return nil, nil
}

func (s *rpcSuite) dial(c *gc.C) *websocket.Conn {
	ws, _, err := websocket.Dial(s.ctx, s.server.URL, nil) //nolint:bodyclose // Dial owns the body.
	c.Assert(err, jc.ErrorIsNil)
	context.AfterFunc(s.ctx, func() { _ = ws.CloseNow() })
	return ws
}

func (s *rpcSuite) exchange(c *gc.C, ws *websocket.Conn, frame string) string {
	c.Assert(ws.Write(s.ctx, websocket.MessageText, []byte(frame)), jc.ErrorIsNil)
	_, data, err := ws.Read(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	return string(data)
}

func isBroken(err error) bool { return errors.Is(err, rpc.ErrBroken) }

func receive[T any](c *gc.C, ch <-chan T) T {
	select {
	case v := <-ch:
		return v
	case <-time.After(longWait):
		c.Fatal("timed out")
		panic("unreachable")
	}
}

// block starts a call that lasts until it is cancelled.
func (s *rpcSuite) block(c *gc.C, ctx context.Context, client *rpc.Client) <-chan error {
	done := make(chan error, 1)
	go func() { done <- client.Call(ctx, "T", 1, "Block", nil, nil) }()
	receive(c, s.blocked)
	return done
}

func (s *rpcSuite) TestWireFormat(c *gc.C) {
	ws := s.dial(c)
	for _, t := range []struct{ frame, want string }{
		{`{"request-id":1,"type":"T","version":1,"request":"Nothing"}`, `{"request-id":1,"response":{}}`},
		{"{\n \"request-id\": 2,\n \"type\": \"T\", \"request\": \"ID\", \"Id\": \"7\", \"params\": null, \"new\": 1\n}", `{"request-id":2,"response":{"id":"7"}}`},
		{`{"request-id":3,"type":"T","request":"Fail"}`,
			`{"request-id":3,"error":"no such thing","error-code":"not found","error-info":{"a":"b"},"response":{}}`},
	} {
		c.Check(s.exchange(c, ws, t.frame), gc.Equals, t.want)
	}
}

func (s *rpcSuite) TestMalformedFramesGetAnErrorAndTheConnectionLives(c *gc.C) {
	ws := s.dial(c)
	for frame, id := range map[string]int{
		``: 0, `null`: 0, `[]`: 0, `"text"`: 0, `{}`: 0, "\xff\x00": 0, strings.Repeat("[", 1000): 0,
		`{"request-id":-1,"type":"T","request":"Echo"}`: 0,
		`{"request-id":5}`:        5,
		`{"request-id":6,"type":`: 6,
		`{"version":"one","request-id":7,"type":"T","request":"M"}`:  7,
		`{"request-id":8,"type":"T","request":"M"} trailing`:         8,
		`{"request-id":9,"type":"Request","request":"Cancel"}`:       9,
		`{"request-id":10,"x":"` + strings.Repeat("x", 1<<20) + `"}`: 10,
	} {
		c.Check(s.exchange(c, ws, frame), gc.Matches,
			fmt.Sprintf(`\{"request-id":%d,"error":"cannot .*","error-code":"bad request","response":\{\}\}`, id), gc.Commentf("%.60q", frame))
	}
	c.Check(s.exchange(c, ws, `{"request-id":1,"type":"T","request":"M"}`), gc.Equals, `{"request-id":1,"response":{}}`)
}

func (s *rpcSuite) TestIDInProgressIsRefused(c *gc.C) {
	ws := s.dial(c)
	const frame = `{"request-id":1,"type":"T","request":"Block"}`
	c.Assert(ws.Write(s.ctx, websocket.MessageText, []byte(frame)), jc.ErrorIsNil)
	c.Check(s.exchange(c, ws, frame), jc.Contains, "one with that id is in progress")
}

func (s *rpcSuite) TestFailuresAffectOnlyTheirCall(c *gc.C) {
	client := rpc.NewClient(s.dial(c))
	defer client.Close()
	call := func(method string, args any) error { return client.Call(s.ctx, "T", 1, method, args, nil) }
	c.Check(params.ErrCode(call("Fail", nil)), gc.Equals, params.CodeNotFound)
	c.Check(call("Panic", nil), gc.ErrorMatches, "cannot serve T.Panic: internal error.*")
	c.Check(call("Unencodable", nil), gc.ErrorMatches, "cannot encode the reply: .*")
	c.Check(call("Echo", strings.Repeat("x", 2<<10)), gc.ErrorMatches, ".*over the limit of 1.0 KiB.*")
	c.Check(call("Echo", strings.Repeat("x", rpc.MaxMessage)), gc.ErrorMatches, ".*over the limit of 16 MiB.*")
	c.Check(call("Nothing", nil), jc.ErrorIsNil)
}

func (s *rpcSuite) TestCallsAreConcurrent(c *gc.C) {
	client := rpc.NewClient(s.dial(c))
	defer client.Close()
	s.block(c, s.ctx, client)
	var callers sync.WaitGroup
	// Together with the blocked call these use every place, so one freed late would show.
	for caller := range s.limits.Calls - 1 {
		callers.Go(func() {
			for n := range 100 {
				var got [2]int
				c.Check(client.Call(s.ctx, "T", 1, "Echo", [2]int{caller, n}, &got), jc.ErrorIsNil)
				c.Check(got, gc.Equals, [2]int{caller, n})
			}
		})
	}
	callers.Wait()
}

func (s *rpcSuite) TestCallsAreBounded(c *gc.C) {
	client := rpc.NewClient(s.dial(c))
	defer client.Close()
	for range s.limits.Calls {
		s.block(c, s.ctx, client)
	}
	c.Check(params.ErrCode(client.Call(s.ctx, "T", 1, "Nothing", nil, nil)), gc.Equals, params.CodeTryAgain)
}

func (s *rpcSuite) TestCancellationReachesTheServer(c *gc.C) {
	client := rpc.NewClient(s.dial(c))
	defer client.Close()
	ctx, cancel := context.WithCancel(s.ctx)
	done := s.block(c, ctx, client)
	cancel()
	c.Check(receive(c, done), gc.Equals, context.Canceled)
	receive(c, s.released)
	c.Check(client.Call(s.ctx, "T", 1, "Nothing", nil, nil), jc.ErrorIsNil)
}

func (s *rpcSuite) TestClosingEndsCallsOnBothSides(c *gc.C) {
	client := rpc.NewClient(s.dial(c))
	done := s.block(c, s.ctx, client)
	client.Close()
	c.Check(receive(c, done), jc.Satisfies, isBroken)
	receive(c, s.released)
	c.Check(client.Call(s.ctx, "T", 1, "Nothing", nil, nil), jc.Satisfies, isBroken)
}

// Each wake races with the call's going to sleep.
func (s *rpcSuite) TestWaitMissesNoWake(c *gc.C) {
	client := rpc.NewClient(s.dial(c))
	defer client.Close()
	var result map[string]string
	done := make(chan error, 1)
	go func() { done <- client.Call(s.ctx, "T", 1, "Countdown", nil, &result) }()
	var wake func()
	for range 999 {
		wake = receive(c, s.wakers)
		wake()
	}
	c.Assert(receive(c, done), jc.ErrorIsNil)
	c.Check(result, jc.DeepEquals, map[string]string{"lift": "off"})
	receive(c, s.released)

	wake()
	c.Check(client.Call(s.ctx, "T", 1, "Echo", nil, nil), jc.ErrorIsNil)
	c.Check(s.released, gc.HasLen, 0)
}

func (s *rpcSuite) TestWaitHoldsItsPlaceUntilItsCallerGivesUpOrGoes(c *gc.C) {
	client := rpc.NewClient(s.dial(c))
	first, cancel := context.WithCancel(s.ctx)
	defer cancel()
	var calls sync.WaitGroup
	defer calls.Wait()
	defer client.Close()
	for _, ctx := range []context.Context{first, s.ctx, s.ctx, s.ctx} {
		calls.Go(func() { _ = client.Call(ctx, "T", 1, "Countdown", nil, nil) })
		receive(c, s.wakers)
	}
	c.Check(params.ErrCode(client.Call(s.ctx, "T", 1, "Echo", nil, nil)), gc.Equals, params.CodeTryAgain)
	cancel()
	receive(c, s.released)
	client.Close()
	c.Check(receive(c, s.ended), gc.NotNil)
	c.Check(s.released, gc.HasLen, 3)
}

func (s *rpcSuite) TestShutdownIsALostConnectionNotARefusal(c *gc.C) {
	client := rpc.NewClient(s.dial(c))
	defer client.Close()
	done := s.block(c, s.ctx, client)
	s.stopServing()
	err := receive(c, done)
	c.Check(err, jc.Satisfies, isBroken)
	c.Check(errors.Is(err, context.Canceled), jc.IsFalse)
}

func (s *rpcSuite) TestSilentPeerIsDropped(c *gc.C) {
	client := rpc.NewClient(s.dial(c))
	defer client.Close()
	for range 3 {
		s.block(c, s.ctx, client)
		s.clock.Advance(s.limits.Idle - time.Second)
	}
	c.Check(s.ended, gc.HasLen, 0)
	s.clock.Advance(time.Second)
	c.Check(receive(c, s.ended), gc.ErrorMatches, "the peer has been silent for too long")
}

// flood asks for far more than a socket holds, and reads none of it.
func (s *rpcSuite) flood(c *gc.C) {
	stuck := s.dial(c)
	for id := 1; id <= s.limits.Calls; id++ {
		frame, _ := json.Marshal(rpc.Request{RequestID: uint64(id), Facade: "T", Method: "Flood"})
		c.Assert(stuck.Write(s.ctx, websocket.MessageText, frame), jc.ErrorIsNil)
		receive(c, s.floods)
	}
}

func (s *rpcSuite) TestUnreadRepliesAreBounded(c *gc.C) {
	// Only the last reply finds two ahead of it, so every request is sent.
	s.limits.Backlog = 12 << 20
	s.flood(c)
	c.Check(receive(c, s.ended), gc.ErrorMatches, "the peer asks for more than it reads")
}

func (s *rpcSuite) TestPeerThatStopsReadingHoldsUpNobodyAndIsDropped(c *gc.C) {
	s.flood(c)

	other := rpc.NewClient(s.dial(c))
	c.Check(other.Call(s.ctx, "T", 1, "Nothing", nil, nil), jc.ErrorIsNil)
	other.Close()
	c.Check(receive(c, s.ended), gc.NotNil)

	// The timers are the stuck connection's idle limit and its write.
	c.Assert(s.clock.WaitAdvance(rpc.WriteTimeout, longWait, 2), jc.ErrorIsNil)
	c.Check(receive(c, s.ended), gc.ErrorMatches, "the peer has stopped reading")
}
