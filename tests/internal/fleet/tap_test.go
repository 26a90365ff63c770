package fleet_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/apiserver/apiservertest"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/rpc"
)

var (
	// particulars are the parts of a call in which two runs of one agent would differ.
	particulars = regexp.MustCompile(`("token"):"[^"]*"|("sequence"):\d+|("records"):\[.*\]`)
	interval    = regexp.MustCompile(`"update-status-interval":\d+`)
)

// tap stands between an agent and its controller, and notes the calls on the latest connection.
type tap struct {
	proxy      *httptest.Server
	controller string
	transport  *http.Transport
	// hurry has the agent told of a shorter update-status interval than a model may have.
	hurry atomic.Bool

	mu     sync.Mutex
	latest *[]string
}

func newTap(c *gc.C, server *apiservertest.Server) *tap {
	ca, err := pki.ParseCA(server.CACert, server.CAKey)
	c.Assert(err, jc.ErrorIsNil)
	pair, err := ca.IssueServer(time.Now())
	c.Assert(err, jc.ErrorIsNil)
	certificate, err := pair.TLS()
	c.Assert(err, jc.ErrorIsNil)
	trust, err := pki.ClientConfig(server.CACert)
	c.Assert(err, jc.ErrorIsNil)

	t := &tap{controller: server.Addr, transport: &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}, latest: new([]string)}
	downloads := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: server.Addr})
	downloads.Transport = t.transport
	mux := http.NewServeMux()
	mux.Handle("/", downloads)
	mux.HandleFunc("/model/{model}/api", t.relay)
	t.proxy = httptest.NewUnstartedServer(mux)
	t.proxy.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	t.proxy.StartTLS()
	return t
}

func (t *tap) relay(w http.ResponseWriter, r *http.Request) {
	//nolint:bodyclose // Dial owns the body.
	controller, _, err := websocket.Dial(r.Context(), "wss://"+t.controller+r.URL.Path, &websocket.DialOptions{HTTPClient: &http.Client{Transport: t.transport}})
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer func() { _ = controller.CloseNow() }()
	agent, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	calls := t.forget()
	go forward(controller, agent, func(reply []byte) []byte {
		if t.hurry.Load() {
			return interval.ReplaceAll(reply, []byte(`"update-status-interval":500000000`))
		}
		return reply
	})
	forward(agent, controller, func(message []byte) []byte {
		var request rpc.Request
		_ = json.Unmarshal(message, &request)
		call := request.Facade + "." + request.Method
		if request.Facade != "Pinger" {
			call += " " + particulars.ReplaceAllString(string(request.Params), "$1$2$3")
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		// Whether a worker is stopped in the midst of a call, as an engine starts, is a matter of timing.
		if request.Method != "Cancel" {
			*calls = append(*calls, call)
		}
		return message
	})
}

func forward(from, to *websocket.Conn, pass func([]byte) []byte) {
	defer func() { _ = to.CloseNow() }()
	from.SetReadLimit(-1)
	for ctx := context.Background(); ; {
		kind, message, err := from.Read(ctx)
		if err != nil || to.Write(ctx, kind, pass(message)) != nil {
			return
		}
	}
}

// forget begins a new list of calls, and returns it.
func (t *tap) forget() *[]string {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.latest = new([]string)
	return t.latest
}

func (t *tap) calls() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(*t.latest)
}
