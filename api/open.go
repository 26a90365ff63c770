package api

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/rpc"
	"github.com/grigri-dev/grigri/names"
)

// ErrUnreachable marks a failure of Open in which no controller gave an answer.
const ErrUnreachable = errors.ConstError("controller is unreachable")

const (
	defaultTimeout = 30 * time.Second
	// headStart is how long an address has to itself before the next is tried too.
	headStart = 200 * time.Millisecond
	// secondOpinion is how long the others have, in all, if one says that it has no quorum.
	secondOpinion = 3 * time.Second
)

// Info says where to connect, and as whom.
type Info struct {
	// Addrs are the controller's addresses as host:port, best first.
	Addrs []string
	// CACert is the controller's CA certificate, as PEM.
	CACert string
	// ModelTag is zero for a connection to the controller itself.
	ModelTag names.ModelTag
	// Tag is the user, machine or unit that logs in.
	Tag      names.Tag
	Password string
	// Nonce is for a machine only.
	Nonce string
}

// path returns the route of that name, within the model if there is one.
func (info Info) path(route string) string {
	if info.ModelTag == (names.ModelTag{}) {
		return "/" + route
	}
	return "/model/" + info.ModelTag.Id() + "/" + route
}

// DialOpts adjusts Open. The zero value is ready to use.
type DialOpts struct {
	// Timeout bounds connecting and logging in. It defaults to 30 seconds.
	Timeout time.Duration
	// Clock times that and the keep-alive pings, and dates certificates. It defaults to the wall clock.
	Clock clock.Clock
}

// Open connects to the first address that answers, and logs in. Each address
// is tried once. ctx bounds only the opening, not the connection's life.
//
// An error is a *params.Error only if a controller gave it, over verified TLS.
func Open(ctx context.Context, info Info, opts DialOpts) (*Conn, error) {
	if len(info.Addrs) == 0 || info.Tag == nil {
		return nil, errors.NewNotValid(nil, "cannot connect to the controller: its address and a tag to log in with are both needed")
	}
	tlsConfig, err := pki.ClientConfig(info.CACert)
	if err != nil {
		return nil, errors.Annotate(err, "cannot connect to the controller")
	}
	client := &http.Client{
		Transport:     &http.Transport{TLSClientConfig: tlsConfig, DisableKeepAlives: true, ExpectContinueTimeout: defaultTimeout},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	clk, timeout := opts.Clock, cmp.Or(opts.Timeout, defaultTimeout)
	if clk == nil {
		clk = clock.WallClock
	}
	tlsConfig.Time = clk.Now

	dialCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	deadline := clk.AfterFunc(timeout, func() { cancel(errors.Errorf("no answer within %v", timeout)) })
	defer deadline.Stop()

	conn, err := race(dialCtx, clk, info.Addrs, func(ctx context.Context, addr string) (*Conn, error) {
		conn, err := dial(ctx, client, info, addr)
		return conn, pki.BlameClock(err, clk.Now())
	})
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	conn.opts = DialOpts{Timeout: timeout, Clock: clk}
	conn.pinger.Go(func() { conn.keepAlive(clk) })
	return conn, nil
}

// race tries the addresses in order, starting each when the last has failed or
// had its head start, until one succeeds or a controller refuses for good.
func race(ctx context.Context, clk clock.Clock, addrs []string, try func(context.Context, string) (*Conn, error)) (*Conn, error) {
	type outcome struct {
		addr string
		conn *Conn
		err  error
	}
	ctx, cancel := context.WithCancel(ctx)
	outcomes := make(chan outcome)
	running := 0
	defer func() {
		cancel()
		for range running {
			if late := <-outcomes; late.conn != nil {
				late.conn.Close()
			}
		}
	}()

	var refusal error
	var enough <-chan time.Time
	began := clk.Now()
	var failures []string
	skewed := false
	for len(addrs) > 0 || running > 0 {
		var next <-chan time.Time
		if len(addrs) > 0 {
			go func(addr string) {
				conn, err := try(ctx, addr)
				outcomes <- outcome{addr, conn, err}
			}(addrs[0])
			running++
			if addrs = addrs[1:]; len(addrs) > 0 {
				next = clk.After(headStart)
			}
		}
		select {
		case <-next:
		case <-enough:
			return nil, refusal
		case got := <-outcomes:
			running--
			answer, answered := errors.AsType[*params.Error](got.err)
			switch {
			case got.err == nil:
				return got.conn, nil
			case !answered:
				failures = append(failures, fmt.Sprintf("%s: %v", got.addr, got.err))
				skewed = skewed || errors.Is(got.err, pki.ErrClock)
			case answer.Code == params.CodeNoQuorum || answer.Code == params.CodeTryAgain:
				// Another controller may do better.
				if refusal = got.err; answer.Code == params.CodeNoQuorum && running+len(addrs) > 0 {
					enough = clk.After(max(secondOpinion-clk.Now().Sub(began), headStart*time.Duration(len(addrs)+1)))
				}
			default:
				return nil, got.err
			}
		}
	}
	if refusal != nil {
		return nil, refusal
	}
	err := errors.WithType(errors.Errorf("cannot reach the controller at %s", strings.Join(failures, "; nor at ")), ErrUnreachable)
	if skewed {
		err = errors.WithType(err, pki.ErrClock)
	}
	return nil, err
}

// dial connects to one address and logs in.
func dial(ctx context.Context, client *http.Client, info Info, addr string) (*Conn, error) {
	conn := &Conn{info: info, addr: addr, http: client}
	ws, err := conn.dialWebsocket(ctx, info.path("api"), nil)
	if err != nil {
		return nil, rootCause(ctx, err)
	}
	conn.rpc = rpc.NewClient(ws)
	request := params.LoginRequest{
		AuthTag:       info.Tag.String(),
		Credentials:   info.Password,
		Nonce:         info.Nonce,
		ClientVersion: version.Current().String(),
	}
	if err := conn.Call(ctx, "Admin", 3, "Login", request, &conn.login); err != nil {
		conn.Close()
		return nil, rootCause(ctx, err)
	}
	return conn, nil
}

func (c *Conn) dialWebsocket(ctx context.Context, path string, header http.Header) (*websocket.Conn, error) {
	//nolint:bodyclose // Dial owns the body.
	ws, _, err := websocket.Dial(ctx, "wss://"+c.addr+path, &websocket.DialOptions{HTTPClient: c.http, HTTPHeader: header})
	return ws, err
}

// rootCause drops the layers of a network error that only repeat the address.
func rootCause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		return opErr.Err
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}
