package apiserver_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/juju/clock/testclock"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/apiservertest"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/names"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func Test(t *testing.T) { gc.TestingT(t) }

const (
	longWait  = 2 * time.Minute
	modelPath = "/model/" + statetest.ModelUUID
	otherUUID = "0a0a0a0a-0000-4000-8000-000000000003"
)

var admin = names.NewUserTag("admin")

// serverSuite gives each test a server whose clock stands still.
type serverSuite struct {
	*apiservertest.Server
	ctx    context.Context
	cancel context.CancelFunc
	clock  *testclock.Clock
	tls    *tls.Config
	http   *http.Client
}

func (s *serverSuite) SetUpTest(c *gc.C) {
	s.ctx, s.cancel = context.WithTimeout(context.Background(), longWait)
	s.clock = testclock.NewClock(time.Now())
	s.Server = apiservertest.StartWith(c, s.clock)
	var err error
	s.tls, err = pki.ClientConfig(s.CACert)
	c.Assert(err, jc.ErrorIsNil)
	s.http = &http.Client{Transport: &http.Transport{TLSClientConfig: s.tls, DisableKeepAlives: true}}
}

func (s *serverSuite) TearDownTest(c *gc.C) {
	s.cancel()
	s.Close(c)
}

// login returns the code of the refusal, or "ok".
func (s *serverSuite) login(c *gc.C, info api.Info) string {
	conn, err := api.Open(s.ctx, info, api.DialOpts{Timeout: longWait})
	if err != nil {
		c.Logf("login as %v: %v", info.Tag, err)
		return params.ErrCode(err)
	}
	conn.Close()
	return "ok"
}

// dial opens a bare websocket, as a client in another language would.
func (s *serverSuite) dial(c *gc.C, path string, header http.Header) *websocket.Conn {
	//nolint:bodyclose // Dial owns the body.
	ws, _, err := websocket.Dial(s.ctx, "wss://"+s.Addr+path, &websocket.DialOptions{HTTPClient: s.http, HTTPHeader: header})
	c.Assert(err, jc.ErrorIsNil)
	context.AfterFunc(s.ctx, func() { _ = ws.CloseNow() })
	return ws
}

type rawReply struct {
	Error    string          `json:"error"`
	Code     string          `json:"error-code"`
	Response json.RawMessage `json:"response"`
}

func (s *serverSuite) exchange(c *gc.C, ws *websocket.Conn, frame string) (reply rawReply) {
	c.Assert(ws.Write(s.ctx, websocket.MessageText, []byte(frame)), jc.ErrorIsNil)
	_, data, err := ws.Read(s.ctx)
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(json.Unmarshal(data, &reply), jc.ErrorIsNil)
	return reply
}

// eventually polls for a condition that nothing announces.
func (s *serverSuite) eventually(c *gc.C, what string, holds func() bool) {
	for !holds() {
		select {
		case <-s.ctx.Done():
			c.Fatalf("timed out waiting until %s", what)
		case <-time.After(5 * time.Millisecond):
		}
	}
}
