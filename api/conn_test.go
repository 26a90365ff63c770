package api_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/clock/testclock"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/apiserver/apiservertest"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/names"
)

const connWait = 2 * time.Minute

type connSuite struct {
	server *apiservertest.Server
	info   api.Info
	clock  *testclock.Clock
	ctx    context.Context
	cancel context.CancelFunc
	relays sync.WaitGroup
}

var _ = gc.Suite(&connSuite{})

func (s *connSuite) SetUpTest(c *gc.C) {
	s.ctx, s.cancel = context.WithTimeout(context.Background(), connWait)
	s.clock = testclock.NewClock(time.Now())
	s.server = apiservertest.Start(c)
	s.info = s.server.Info(statetest.ModelUUID, names.NewUserTag("admin"))
}

func (s *connSuite) TearDownTest(c *gc.C) {
	s.cancel()
	s.relays.Wait()
	s.server.Close(c)
}

func (s *connSuite) open(addrs ...string) (*api.Conn, error) {
	info := s.info
	info.Addrs = addrs
	return api.Open(s.ctx, info, api.DialOpts{Clock: s.clock})
}

// listen returns a listener that lasts until the test ends. Until something
// accepts from it, it is a host that has frozen.
func (s *connSuite) listen(c *gc.C) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	c.Assert(err, jc.ErrorIsNil)
	context.AfterFunc(s.ctx, func() { listener.Close() })
	return listener
}

// dropper passes writes on until it is frozen.
type dropper struct {
	io.Writer
	frozen *atomic.Bool
}

func (d dropper) Write(p []byte) (int, error) {
	if d.frozen.Load() {
		return len(p), nil
	}
	return d.Writer.Write(p)
}

// relay returns an address for the server through which no reply passes once frozen is set.
func (s *connSuite) relay(c *gc.C, frozen *atomic.Bool) string {
	listener := s.listen(c)
	s.relays.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", s.server.Addr)
			c.Check(err, jc.ErrorIsNil)
			context.AfterFunc(s.ctx, func() { near.Close(); far.Close() })
			s.relays.Go(func() { _, _ = io.Copy(far, near) })
			s.relays.Go(func() { _, _ = io.Copy(dropper{near, frozen}, far) })
		}
	})
	return listener.Addr().String()
}

// advanceWhen moves the clock once that many timers wait on it.
func (s *connSuite) advanceWhen(c *gc.C, timers int, by time.Duration) {
	c.Check(s.clock.WaitAdvance(by, connWait, timers), jc.ErrorIsNil)
}

func (s *connSuite) TestFrozenAddressDoesNotHoldUpTheNext(c *gc.C) {
	s.relays.Go(func() { s.advanceWhen(c, 2, time.Second) })
	conn, err := s.open(s.listen(c).Addr().String(), s.server.Addr)
	c.Assert(err, jc.ErrorIsNil)
	defer conn.Close()
	c.Check(conn.Addr(), gc.Equals, s.server.Addr)
	c.Check(conn.LoginResult().ModelTag, gc.Equals, conn.ModelTag().String())
	c.Check(conn.Err(), jc.ErrorIsNil)
}

func (s *connSuite) TestUnreachableNamesEachAddressAndCause(c *gc.C) {
	frozen := s.listen(c).Addr().String()
	s.server.Stop(c)
	s.relays.Go(func() { s.advanceWhen(c, 2, 30*time.Second) })
	_, err := s.open(frozen, frozen)
	c.Check(err, gc.ErrorMatches, "cannot reach the controller at "+frozen+": no answer within 30s; nor at "+frozen+": no answer within 30s")

	_, err = s.open(s.server.Addr)
	c.Check(err, gc.ErrorMatches, "cannot reach the controller at "+s.server.Addr+": connect: connection refused")
	c.Check(errors.Is(err, api.ErrUnreachable), jc.IsTrue)
}

func (s *connSuite) TestAnotherAuthorityIsNotTrusted(c *gc.C) {
	other, err := pki.NewCA("other", time.Now())
	c.Assert(err, jc.ErrorIsNil)
	s.info.CACert = other.PEM().Cert
	_, err = s.open(s.server.Addr)
	c.Check(err, gc.ErrorMatches, "cannot reach the controller at .*unknown authority.*")
	c.Check(params.ErrCode(err), gc.Equals, "")
}

func (s *connSuite) TestRefusalIsFinal(c *gc.C) {
	s.info.Password = "wrong"
	_, err := s.open(s.server.Addr, s.listen(c).Addr().String())
	c.Check(err, gc.ErrorMatches, "invalid entity name or password")
	c.Check(errors.Is(err, errors.Unauthorized), jc.IsTrue)
}

func (s *connSuite) TestFrozenControllerBreaksCallsAndTransfers(c *gc.C) {
	var frozen atomic.Bool
	conn, err := s.open(s.relay(c, &frozen))
	c.Assert(err, jc.ErrorIsNil)
	defer conn.Close()
	frozen.Store(true)
	failed := make(chan error, 2)
	go func() { failed <- conn.Call(s.ctx, "Pinger", 1, "Ping", nil, nil) }()
	go func() {
		_, err := conn.HTTP(s.ctx, http.MethodGet, "/health", nil) //nolint:bodyclose // There is no response.
		failed <- err
	}()
	s.advanceWhen(c, 1, 15*time.Second)
	s.advanceWhen(c, 1, 30*time.Second)
	for range 2 {
		err := <-failed
		c.Check(err, gc.ErrorMatches, "connection to the controller is broken: .* has not answered for 30s")
		c.Check(errors.Is(err, api.ErrBroken), jc.IsTrue)
	}
	<-conn.Broken()
}

func (s *connSuite) TestFrozenControllerIsLeftSoonerIfThereAreOthers(c *gc.C) {
	_, err := s.server.State.EnableHA(s.ctx, state.HAArgs{})
	c.Assert(err, jc.ErrorIsNil)
	primacy := s.server.State.Primacy("0")
	_, err = primacy.Claim(s.ctx, time.Hour)
	c.Assert(err, jc.ErrorIsNil)
	// The server cannot even dial this host, so it sends nothing anywhere.
	c.Assert(primacy.SetSeat(s.ctx, "1", state.Voting, "]"), jc.ErrorIsNil)

	var frozen atomic.Bool
	conn, err := s.open(s.relay(c, &frozen))
	c.Assert(err, jc.ErrorIsNil)
	defer conn.Close()
	frozen.Store(true)
	s.advanceWhen(c, 1, 3*time.Second)
	s.advanceWhen(c, 2, 2*time.Second)
	s.advanceWhen(c, 2, 3*time.Second)
	<-conn.Broken()
	c.Check(conn.Err(), gc.ErrorMatches, ".* has stopped answering")
}
