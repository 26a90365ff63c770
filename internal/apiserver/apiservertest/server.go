// Package apiservertest gives tests a real API server, on loopback, over the
// state that package statetest describes.
package apiservertest

import (
	"bytes"
	"context"
	"crypto/tls"
	"net"
	"path/filepath"
	"time"

	"github.com/juju/clock"
	"github.com/juju/loggo"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/internal/apiserver"
	"github.com/grigri-dev/grigri/internal/audit"
	"github.com/grigri-dev/grigri/internal/blobstore"
	"github.com/grigri-dev/grigri/internal/charm/charmtest"
	"github.com/grigri-dev/grigri/internal/logstore"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/porttest"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/worker"
)

const dialTimeout = 2 * time.Minute

// Server is a running controller without its workers.
type Server struct {
	*statetest.Fixture
	Addr   string
	CACert string
	CAKey  string
	// PeerCA certifies other controllers.
	PeerCA *pki.CA
	Blobs  *blobstore.Store
	Logs   *logstore.Store
	// AuditPath is the file of the audit log.
	AuditPath string

	config      apiserver.Config
	server      *apiserver.Server
	releasePort func()
	conns       []*api.Conn
}

// Start returns a server that is ready for calls. The caller must Close it.
func Start(c *gc.C) *Server { return StartWith(c, clock.WallClock) }

// StartWith is Start with another clock for the server and the state.
func StartWith(c *gc.C, clk clock.Clock) *Server { return StartAs(c, clk, statetest.Args()) }

// StartOn is Start for a controller on another type of cloud.
func StartOn(c *gc.C, cloudType string) *Server {
	args := statetest.Args()
	args.Controller.Cloud.Name, args.Controller.Cloud.Type = cloudType, cloudType
	return StartAs(c, clock.WallClock, args)
}

// StartAs is StartWith for a controller that args describe.
func StartAs(c *gc.C, clk clock.Clock, args state.InitializeArgs) *Server {
	ca, err := pki.NewCA("test", time.Now())
	c.Assert(err, jc.ErrorIsNil)
	pair, err := ca.IssueServer(time.Now(), "127.0.0.1")
	c.Assert(err, jc.ErrorIsNil)
	certificate, err := pair.TLS()
	c.Assert(err, jc.ErrorIsNil)
	s := &Server{CACert: ca.PEM().Cert, CAKey: ca.PEM().Key}
	s.Blobs, err = blobstore.Open(c.MkDir())
	c.Assert(err, jc.ErrorIsNil)
	s.Logs, err = logstore.Open(logstore.Config{Dir: c.MkDir()})
	c.Assert(err, jc.ErrorIsNil)
	s.Addr, s.releasePort = porttest.Reserve(c)
	listener, err := net.Listen("tcp", s.Addr)
	c.Assert(err, jc.ErrorIsNil)

	args.Controller.CACert, args.APIAddresses = s.CACert, []string{s.Addr}
	s.Fixture = statetest.OpenWith(c, clk, args)

	logs := loggo.NewContext(loggo.WARNING)
	c.Assert(logs.AddWriter("test", testLog{c}), jc.ErrorIsNil)
	s.AuditPath = filepath.Join(c.MkDir(), "audit.log")
	s.PeerCA, err = pki.NewCA("test peers", time.Now())
	c.Assert(err, jc.ErrorIsNil)
	group, err := apiserver.NewPeers(s.State, "0", s.PeerCA, clk)
	c.Assert(err, jc.ErrorIsNil)
	s.config = apiserver.Config{
		Peers: group, Secede: func() { c.Error("the controller was told to secede") },
		Audit:    audit.New(audit.Config{Path: s.AuditPath, Controller: "0", Clock: clk, Logger: logs.GetLogger("audit")}),
		Listener: listener, Certificate: func() (*tls.Certificate, error) { return &certificate, nil }, CACert: s.CACert,
		State: s.State, Blobs: s.Blobs, Logs: s.Logs, Clock: clk, Logger: logs.GetLogger("apiserver"),
	}
	s.server, err = apiserver.NewServer(s.config)
	c.Assert(err, jc.ErrorIsNil)
	return s
}

type testLog struct{ c *gc.C }

func (l testLog) Write(entry loggo.Entry) {
	l.c.Logf("%s %s %s", entry.Level, entry.Module, entry.Message)
}

// Stop stops serving, which breaks every connection. The state stays open.
func (s *Server) Stop(c *gc.C) { c.Check(worker.Stop(s.server), jc.ErrorIsNil) }

// Restart stops the server if it runs, and serves again on the same address.
func (s *Server) Restart(c *gc.C) {
	s.Stop(c)
	listener, err := net.Listen("tcp", s.Addr)
	c.Assert(err, jc.ErrorIsNil)
	s.ServeOn(c, listener)
}

// ServeOn starts a server that has been stopped, and returns its worker.
func (s *Server) ServeOn(c *gc.C, listener net.Listener) worker.Worker {
	s.config.Listener = listener
	server, err := apiserver.NewServer(s.config)
	c.Assert(err, jc.ErrorIsNil)
	s.server = server
	return server
}

// Close stops everything, and closes the connections that Open made.
func (s *Server) Close(c *gc.C) {
	for _, conn := range s.conns {
		conn.Close()
	}
	s.Stop(c)
	s.releasePort()
	s.Fixture.Close(c)
}

// Info says how a user, machine or unit that statetest made logs in to a model,
// or to the controller if modelUUID is empty.
func (s *Server) Info(modelUUID string, tag names.Tag) api.Info {
	info := api.Info{Addrs: []string{s.Addr}, CACert: s.CACert, Tag: tag, Password: statetest.AgentPassword}
	if modelUUID != "" {
		info.ModelTag = names.NewModelTag(modelUUID)
	}
	switch tag.(type) {
	case names.UserTag:
		info.Password = statetest.AdminPassword
	case names.MachineTag:
		info.Nonce = statetest.Nonce
	}
	return info
}

// ControllerAgentInfo is Info for the agent of the controller's machine.
func (s *Server) ControllerAgentInfo(modelUUID string) api.Info {
	info := s.Info(modelUUID, names.NewMachineTag("0"))
	info.Password = statetest.ControllerPassword
	return info
}

// Open returns a connection that lasts until Close.
func (s *Server) Open(c *gc.C, info api.Info) *api.Conn {
	conn, err := api.Open(context.Background(), info, api.DialOpts{Timeout: dialTimeout})
	c.Assert(err, jc.ErrorIsNil)
	s.conns = append(s.conns, conn)
	return conn
}

// Admin connects as the admin user to a model, or to the controller if modelUUID is empty.
func (s *Server) Admin(c *gc.C, modelUUID string) *api.Conn {
	return s.Open(c, s.Info(modelUUID, names.NewUserTag("admin")))
}

// Agent connects as a machine or unit of the hosted model.
func (s *Server) Agent(c *gc.C, tag names.Tag) *api.Conn {
	return s.Open(c, s.Info(statetest.ModelUUID, tag))
}

// Deploy is statetest.Deploy in the hosted model, with an archive that agents can download.
func (s *Server) Deploy(c *gc.C, files charmtest.Files, units int) []string {
	archive := files.Bytes(c)
	_, err := s.Blobs.Put(bytes.NewReader(archive), int64(len(archive)))
	c.Assert(err, jc.ErrorIsNil)
	return statetest.Deploy(c, s.Model, files, units)
}
