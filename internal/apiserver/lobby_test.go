package apiserver_test

import (
	"crypto/tls"
	"io"
	"net"
	"time"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/internal/state/statetest"
)

type lobbySuite struct{ serverSuite }

var _ = gc.Suite(&lobbySuite{})

func (s *lobbySuite) TestConnectionsBeforeLoginAreBounded(c *gc.C) {
	const limit = 512
	var conns []net.Conn
	defer func() {
		for _, conn := range conns {
			conn.Close()
		}
	}()
	connect := func(source string) net.Conn {
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(source)}}
		conn, err := dialer.DialContext(s.ctx, "tcp", s.Addr)
		c.Assert(err, jc.ErrorIsNil)
		// This is less than the server gives a silent peer, so only the limit can close one.
		c.Assert(conn.SetDeadline(time.Now().Add(55*time.Second)), jc.ErrorIsNil)
		conns = append(conns, conn)
		return conn
	}
	checkDropped := func(conn net.Conn) {
		_, err := conn.Read(make([]byte, 1))
		c.Assert(err, gc.Equals, io.EOF)
	}
	checkServed := func(conn net.Conn) { c.Assert(tls.Client(conn, s.tls).HandshakeContext(s.ctx), jc.ErrorIsNil) }

	// The rush that is expected as a server starts is over.
	s.clock.Advance(5 * time.Second)

	// One that has logged in takes no place, and is never dropped.
	member := s.Admin(c, statetest.ModelUUID)
	for range limit {
		connect("127.0.0.1")
	}
	checkDropped(connect("127.0.0.1"))
	checkServed(conns[limit-1])

	// Another source gets in, at the cost of the oldest.
	checkServed(connect("127.0.0.2"))
	checkDropped(conns[0])

	// So does the same source, once the oldest has had its chance.
	s.clock.Advance(11 * time.Second)
	c.Check(s.login(c, s.Info(statetest.ModelUUID, admin)), gc.Equals, "ok")
	checkDropped(conns[1])
	_, err := member.Status(s.ctx)
	c.Check(err, jc.ErrorIsNil)

	// That login gives hope of more, so newcomers to a full lobby wait for a place.
	connect("127.0.0.1")
	first, second := connect("127.0.0.1"), connect("127.0.0.1")
	c.Assert(conns[2].Close(), jc.ErrorIsNil)
	checkServed(first)
	checkServed(conns[3])

	// If none follows, the oldest gives way again.
	s.clock.Advance(time.Second)
	checkServed(second)
}
