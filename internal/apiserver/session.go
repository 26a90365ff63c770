package apiserver

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/apiserver/allwatcher"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/rpc"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
)

const (
	loginTimeout          = time.Minute
	maxMessageBeforeLogin = 64 << 10
	maxCallsBeforeLogin   = 4
	maxCalls              = 1000
	maxBacklog            = 128 << 20

	// Some of Juju's clients ping only once a minute. Agents ping at least twice
	// as often, and their silence is what shows them as lost.
	userIdleTimeout  = 3 * time.Minute
	agentIdleTimeout = time.Minute

	adminVersion = 3
)

// session is one RPC connection.
type session struct {
	server    *Server
	modelUUID string
	source    string
	watchers  *allwatcher.Set
	polls     facade.Polls
	hangUp    context.CancelCauseFunc
	// deadline drops a peer that keeps talking but never logs in, or whose login has ended.
	deadline clock.Timer
	shutOut  sync.Once

	// loggingIn lets only one login succeed. It guards depart.
	loggingIn sync.Mutex
	depart    func()
	// redirected is set by a login to a model that has moved.
	redirected atomic.Pointer[params.MigrationTarget]
	// context is nil until then.
	context atomic.Pointer[facade.Context]
}

// serveRPC leaves the connection to a new goroutine. The request's own has a
// stack that the handshake made large, and buffers, to keep for as long as an agent stays.
func (s *Server) serveRPC(w http.ResponseWriter, r *http.Request) {
	ws, err := upgrade(w, r)
	if err != nil {
		return
	}
	ctx, hangUp := context.WithCancelCause(context.WithValue(s.handling, strangerKey{}, r.Context().Value(strangerKey{})))
	conn := &session{server: s, modelUUID: r.PathValue("model"), source: sourceOf(r), hangUp: hangUp, depart: func() {}}
	if !s.enter() {
		hangUp(nil)
		_ = ws.CloseNow()
		return
	}
	go conn.serve(ctx, ws, r.RemoteAddr)
}

func (s *session) serve(ctx context.Context, ws *websocket.Conn, address string) {
	defer s.server.leave()
	defer s.hangUp(nil)
	services := s.server.services
	s.deadline = services.Clock.AfterFunc(loginTimeout, func() { s.hangUp(errors.New("the peer is not logged in")) })
	defer s.deadline.Stop()
	s.watchers = s.server.watchers.NewSet()
	defer s.watchers.Close()
	defer s.polls.Close()

	err := rpc.Serve(ctx, ws, s, services.Clock, services.Logger)
	s.depart()
	services.Logger.Debugf("connection from %s ended: %v", address, err)
}

// Limits implements rpc.Handler.
func (s *session) Limits() rpc.Limits {
	limits := rpc.Limits{Message: rpc.MaxMessage, Calls: maxCalls, Backlog: maxBacklog, Idle: userIdleTimeout}
	switch c := s.context.Load(); {
	case c == nil:
		limits.Message, limits.Calls, limits.Idle = maxMessageBeforeLogin, maxCallsBeforeLogin, loginTimeout
	case c.Caller.Is(facade.Agent):
		limits.Idle = agentIdleTimeout
	}
	return limits
}

// Handle implements rpc.Handler.
func (s *session) Handle(ctx context.Context, req rpc.Request) (any, *params.Error) {
	began := s.server.services.Clock.Now()
	result, err := s.dispatch(ctx, req)
	if wait, ok := result.(facade.Wait); ok && err == nil {
		return &waitingCall{wait, s, req.Facade, req.Method}, nil
	}
	return result, s.conclude(req.Facade, req.Method, err, s.server.services.Clock.Now().Sub(began))
}

// Prompt implements rpc.Handler. Pings are nearly all that an idle fleet sends, and an agent's reads nothing.
func (s *session) Prompt(req rpc.Request) bool {
	c := s.context.Load()
	return req.Facade == "Pinger" && c != nil && c.Caller.Is(facade.Agent)
}

// waitingCall makes an rpc.Wait of a method's.
type waitingCall struct {
	facade.Wait
	session            *session
	facadeName, method string
}

func (w *waitingCall) Check(ctx context.Context) (result any, done bool, _ *params.Error) {
	err := ctx.Err()
	if err == nil {
		result, done, err = w.Wait.Check(ctx)
	}
	if !done && err == nil {
		return nil, false, nil
	}
	return result, true, w.session.conclude(w.facadeName, w.method, err, 0)
}

// conclude counts a call that has ended, and says what its caller is to hear of err.
func (s *session) conclude(facadeName, method string, err error, took time.Duration) *params.Error {
	if errors.Is(err, store.ErrClosed) {
		// The controller is going down, which is no fault of the call.
		s.hangUp(err)
	} else if c := s.context.Load(); errors.Is(err, store.ErrNoQuorum) && c != nil && c.Caller.Is(facade.Agent) {
		// To an agent that is a lost controller: it tries the others, and fails no hook.
		s.hangUp(err)
	}
	failure := facade.WireError(err)
	s.server.countCall(facadeName, method, failure, took)
	return failure
}

func (s *session) dispatch(ctx context.Context, req rpc.Request) (any, error) {
	if req.Facade == "Admin" {
		if req.Version == adminVersion && req.Method == "RedirectInfo" {
			return s.redirectInfo()
		}
		if req.Version != adminVersion || req.Method != "Login" {
			return nil, errors.NotImplementedf("method %.64q in version %d of facade Admin", req.Method, req.Version)
		}
		return s.login(ctx, req.Params)
	}
	c := s.context.Load()
	if c == nil {
		return nil, errors.NewUnauthorized(nil, "not logged in: call Admin.Login first")
	}
	result, err := s.server.registry.Call(ctx, c, req.Facade, req.Version, req.Method, req.Params)
	switch {
	case errors.Is(err, facade.ErrShutOut):
		// The peer has as long to hear why as it had to log in.
		s.shutOut.Do(func() { s.deadline.Reset(loginTimeout) })
	case req.Facade == "Pinger" && errors.Is(err, store.ErrNoQuorum):
		// The connection is sound, even if its user cannot be checked.
		return nil, nil
	}
	return result, err
}

func (s *session) login(ctx context.Context, raw json.RawMessage) (params.LoginResult, error) {
	s.loggingIn.Lock()
	defer s.loggingIn.Unlock()
	if s.context.Load() != nil {
		return params.LoginResult{}, errors.NewBadRequest(nil, "already logged in")
	}
	var request params.LoginRequest
	if len(raw) > 0 {
		if err := json.Unmarshal(raw, &request); err != nil {
			return params.LoginResult{}, errors.NewBadRequest(err, "cannot parse the arguments of Admin.Login")
		}
	}
	c, err := s.server.authenticate(ctx, s.source, s.modelUUID, request)
	if target, moved := params.RedirectOf(err); moved {
		s.redirected.Store(&target)
	}
	if err != nil {
		return params.LoginResult{}, errors.Trace(err)
	}
	// The check of the credentials has just brought the mirror up to date.
	result, err := state.Read(state.Unconfirmed(ctx), c.State, func(v state.View) (params.LoginResult, error) { return welcome(v, c) })
	if err != nil {
		return params.LoginResult{}, errors.Trace(err)
	}
	c.Watchers, c.Polls = s.watchers, &s.polls
	result.Facades = listedFor(request.ClientVersion, s.server.registry.Offered(c))

	s.depart = arrive(c)
	if c.Caller.Is(facade.Agent) {
		s.hangUpOnReissue(c)
	}
	if c.Caller.Is(facade.User) {
		if err := c.State.NoteLogin(ctx, c.Caller.Tag.Id()); err != nil {
			c.Logger.Debugf("cannot record the login of %s: %v", c.Caller.Tag, err)
		}
	}
	s.deadline.Stop()
	s.context.Store(c)
	return result, nil
}

// welcome describes the controller, and a user's standing with it.
func welcome(v state.View, c *facade.Context) (params.LoginResult, error) {
	controller, err := v.Controller()
	if err != nil {
		return params.LoginResult{}, errors.Trace(err)
	}
	result := params.LoginResult{
		ControllerTag: names.NewControllerTag(controller.UUID).String(),
		ServerVersion: version.Current().String(),
	}
	for _, addresses := range v.APIServers() {
		result.Servers = append(result.Servers, hostPorts(addresses))
	}
	if c.ModelUUID != "" {
		result.ModelTag = names.NewModelTag(c.ModelUUID).String()
	}
	if !c.Caller.Is(facade.User) {
		return result, nil
	}
	user, err := v.User(c.Caller.Tag.Id())
	if err != nil {
		return params.LoginResult{}, errors.Trace(err)
	}
	result.Servers[0] = append(result.Servers[0], hostPorts(v.ControllerConfig().PublicAddresses())...)
	result.UserInfo = &params.AuthUserInfo{
		Identity:         c.Caller.Tag.String(),
		DisplayName:      user.DisplayName,
		ControllerAccess: string(user.Access),
	}
	if last := v.LastLogin(user.Name); !last.IsZero() {
		result.UserInfo.LastConnection = &last
	}
	if c.ModelUUID != "" {
		result.UserInfo.ModelAccess = string(v.ModelAccess(user.Name, c.ModelUUID))
	}
	return result, nil
}

// hostPorts converts addresses of the form host:port, leaving out any other.
func hostPorts(addrs []string) []params.HostPort {
	converted := []params.HostPort{}
	for _, addr := range addrs {
		host, portText, _ := net.SplitHostPort(addr)
		port, err := strconv.Atoi(portText)
		if err != nil {
			continue
		}
		address := params.Address{Value: host, Type: cloud.AddressType(host), Scope: "public"}
		if ip, err := netip.ParseAddr(host); err == nil {
			if ip.IsLoopback() {
				address.Scope = "local-machine"
			} else if ip.IsPrivate() {
				address.Scope = "local-cloud"
			}
		}
		converted = append(converted, params.HostPort{Address: address, Port: port})
	}
	return converted
}
