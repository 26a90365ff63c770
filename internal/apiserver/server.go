// Package apiserver is a controller's one TLS port: Juju's JSON-RPC over
// websockets, and the HTTP routes for charms and logs.
//
// It owns logins and the limits on each connection; the methods themselves are
// in clientfacades and agentfacades. Only /health answers without credentials.
// The server runs with or without quorum, so that it can say when there is none.
package apiserver

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"

	"github.com/coder/websocket"
	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/apiserver/agentfacades"
	"github.com/grigri-dev/grigri/internal/apiserver/allwatcher"
	"github.com/grigri-dev/grigri/internal/apiserver/clientfacades"
	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/apiserver/metrics"
	"github.com/grigri-dev/grigri/internal/audit"
	"github.com/grigri-dev/grigri/internal/blobstore"
	"github.com/grigri-dev/grigri/internal/doctor"
	"github.com/grigri-dev/grigri/internal/logstore"
	"github.com/grigri-dev/grigri/internal/peers"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/worker"
)

// watchedPastBytes lets a watcher sleep through the removal of 10,000 units and their machines.
const watchedPastBytes = 32 << 20

// Config is what a Server needs.
type Config struct {
	// Listener is plain TCP. The server closes it, even if it fails to start.
	Listener net.Listener
	// Certificate is called for each new connection.
	Certificate func() (*tls.Certificate, error)
	// CACert, as PEM, is what clients are told to trust.
	CACert string
	// Dirs are where the controller keeps its files. Their disks are measured.
	Dirs  []string
	State *state.State
	Blobs *blobstore.Store
	Logs  *logstore.Store
	Peers *peers.Group
	// Keys are given to a machine that is becoming a controller.
	Keys agentapi.ControllerKeys
	// Secede restarts the store with this controller as its only member.
	Secede func()
	Audit  *audit.Log
	Clock  clock.Clock
	Logger loggo.Logger
}

func (config Config) validate() error {
	for _, field := range []struct {
		name    string
		missing bool
	}{
		{"Listener", config.Listener == nil},
		{"Certificate", config.Certificate == nil},
		{"CACert", config.CACert == ""},
		{"State", config.State == nil},
		{"Blobs", config.Blobs == nil},
		{"Logs", config.Logs == nil},
		{"Audit", config.Audit == nil},
		{"Peers", config.Peers == nil},
		{"Secede", config.Secede == nil},
		{"Clock", config.Clock == nil},
	} {
		if field.missing {
			return errors.NotValidf("missing %s", field.name)
		}
	}
	return nil
}

// Server is a worker that serves the API. Once it has stopped, no call is running and its port is free.
type Server struct {
	worker.Worker
	addr     string
	services *facade.Services
	registry *facade.Registry
	throttle *throttle
	// ownBlobs are those on this controller's disk.
	ownBlobs *blobstore.Store
	secede   func()
	watchers *allwatcher.Hub

	certificate func() (*tls.Certificate, error)
	dirs        []string

	// handling ends once the server has closed its sockets.
	handling context.Context

	mu       sync.Mutex
	stopping bool
	requests int
	handlers sync.WaitGroup
}

// NewServer starts serving.
func NewServer(config Config) (*Server, error) {
	if err := config.validate(); err != nil {
		if config.Listener != nil {
			config.Listener.Close()
		}
		return nil, errors.Annotate(err, "cannot start the API server")
	}
	transfers, endTransfers := context.WithCancel(context.Background())
	s := &Server{
		addr: config.Listener.Addr().String(),
		services: &facade.Services{
			State:  config.State,
			Blobs:  config.Blobs.Replicated(config.Peers.Blobs(transfers, config.Blobs)),
			Peers:  config.Peers,
			Keys:   config.Keys,
			Logs:   config.Logs,
			CACert: config.CACert,
			Clock:  config.Clock,
			Logger: config.Logger,
			Audit:  config.Audit,
		},
		registry: facade.NewRegistry(),
		throttle: newThrottle(config.Clock),
		ownBlobs: config.Blobs,
		secede:   config.Secede,

		certificate: config.Certificate,
		dirs:        config.Dirs,
	}
	s.watchers = allwatcher.NewHub(allwatcher.Config{
		State: config.State, Describe: clientfacades.Describer(s.services), PastBytes: watchedPastBytes, Logger: config.Logger,
	})
	s.services.Presence = facade.NewPresence(s.agentChanged)
	s.services.Metrics = metrics.New()
	s.services.HashPassword = s.throttle.hash
	clientfacades.Register(s.registry)
	agentfacades.Register(s.registry)
	listener := tls.NewListener(newLobby(config.Listener, config.Clock), &tls.Config{
		GetCertificate:     func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return config.Certificate() },
		GetConfigForClient: config.Peers.ConfigForClient,
		MinVersion:         tls.VersionTLS12,
	})
	s.Worker = worker.Go(func(ctx context.Context) error {
		defer endTransfers()
		defer context.AfterFunc(ctx, endTransfers)()
		hearing := worker.Go(s.hearPeers)
		defer func() { _ = worker.Stop(hearing) }()
		return s.serve(ctx, listener)
	})
	return s, nil
}

// Report describes the server for the engine's report.
func (s *Server) Report() map[string]any {
	s.mu.Lock()
	defer s.mu.Unlock()
	return map[string]any{"address": s.addr, "connections": s.requests, "watched-models": s.watchers.Models()}
}

func (s *Server) serve(ctx context.Context, listener net.Listener) error {
	handling, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s.handling = handling
	server := &http.Server{
		Handler:           s.tracked(s.routes()),
		BaseContext:       func(net.Listener) context.Context { return handling },
		ConnContext:       withStranger,
		ReadHeaderTimeout: loginTimeout,
		IdleTimeout:       transferTimeout,
		MaxHeaderBytes:    maxMessageBeforeLogin,
		HTTP2:             peers.Liveness(),
		ErrorLog:          log.New(httpLog{s.services.Logger}, "", 0),
	}
	stop := context.AfterFunc(ctx, func() { listener.Close() })
	defer stop()
	s.services.Logger.Infof("listening on %s", s.addr)
	err := server.Serve(listener)

	// Sockets close before handlers are cancelled, so that a peer sees a lost
	// connection and not an error about its request.
	server.Close()
	cancel()
	s.mu.Lock()
	s.stopping = true
	s.mu.Unlock()
	s.handlers.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return errors.Annotatef(err, "cannot serve the API on %s", s.addr)
}

// tracked counts requests, since http.Server forgets those that become websockets.
func (s *Server) tracked(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.enter() {
			panic(http.ErrAbortHandler)
		}
		defer s.leave()
		defer func() { s.services.Metrics.Requested(r.Pattern) }()
		next.ServeHTTP(w, r)
	})
}

// enter keeps the server from stopping until leave is called, unless it is too late.
func (s *Server) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.stopping {
		s.handlers.Add(1)
		s.requests++
	}
	return !s.stopping
}

func (s *Server) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests--
	s.handlers.Done()
}

func (s *Server) routes() *router {
	mux := &router{}
	mux.HandleFunc("GET /health", s.serveHealth)
	mux.HandleFunc("POST /register", s.serveRegister)
	recovery := s.recoveryRoute()
	mux.Handle("GET /recovery", recovery)
	mux.Handle("POST /recovery", recovery)
	mux.Handle("POST /peer/", s.peerRoutes())
	mux.Handle("GET /introspection/metrics", s.metricsRoute())
	mux.Handle("GET "+doctor.Route, s.factsRoute())
	mux.Handle("GET /backup", s.authenticated(facade.Superuser, sendBackup))
	mux.HandleFunc("POST /migration/{step}", s.serveMigration)
	mux.HandleFunc("GET /api", s.serveRPC)
	mux.HandleFunc("GET /model/{model}/api", s.serveRPC)
	mux.HandleFunc("GET /model/{model}/log", s.serveLog)
	mux.Handle("POST /model/{model}/charms", s.authenticated(facade.ModelWriter, uploadCharm))
	mux.Handle("PUT /{model}/charms/{object}", inHyphenatedModel(s.authenticated(facade.ModelWriter, putCharm)))
	mux.Handle("PUT /model/{model}/applications/{application}/resources/{name}", s.authenticated(facade.ModelWriter, uploadResource))
	mux.Handle("GET /model/{model}/applications/{application}/resources/{name}", s.authenticated(facade.ModelReader, downloadResource))
	mux.Handle("GET /model/{model}/blobs/{sha256}", s.authenticated(facade.Agent|facade.ModelReader, downloadBlob))
	mux.Handle("POST /model/{model}/boot", s.forInstaller(reportBoot))
	mux.Handle("GET /model/{model}/tools/{version}", s.forInstaller(downloadTools))
	mux.Handle("PUT /model/{model}/tools/{version}", s.authenticated(facade.Superuser, uploadTools))
	return mux
}

func (s *Server) serveHealth(w http.ResponseWriter, _ *http.Request) {
	if err := s.services.State.Quorum(); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "running")
}

// upgrade makes the request a websocket, or answers it with an error. Any
// origin will do, since no credential is one that a browser adds by itself.
func upgrade(w http.ResponseWriter, r *http.Request) (*websocket.Conn, error) {
	return websocket.Accept(lean{w}, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
}

// lean gives a websocket a small read buffer, since TLS has one beneath it.
type lean struct{ http.ResponseWriter }

// Hijack implements http.Hijacker.
func (w lean) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err == nil && buffers.Reader.Buffered() == 0 {
		buffers.Reader = bufio.NewReaderSize(conn, 256)
	}
	return conn, buffers, err
}

// httpLog takes the complaints of http.Server. Any stranger can cause them, so only a panic is loud.
type httpLog struct{ logger loggo.Logger }

func (w httpLog) Write(line []byte) (int, error) {
	level := loggo.DEBUG
	if strings.HasPrefix(string(line), "http: panic") {
		level = loggo.CRITICAL
	}
	w.logger.Logf(level, "%s", strings.TrimSpace(string(line)))
	return len(line), nil
}
