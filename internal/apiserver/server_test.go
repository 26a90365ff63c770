package apiserver_test

import (
	"net"

	jc "github.com/juju/testing/checkers"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/worker/workertest"
)

type stopSuite struct{ serverSuite }

var _ = gc.Suite(&stopSuite{})

// slowToClose ends Accept at once, but finishes its first Close only when it is freed.
type slowToClose struct {
	net.Listener
	closing, freed chan struct{}
}

func (l slowToClose) Close() error {
	err := l.Listener.Close()
	if err == nil {
		close(l.closing)
		<-l.freed
	}
	return err
}

func (s *stopSuite) TestHasNotStoppedUntilItsPortIsFree(c *gc.C) {
	s.Stop(c)
	listener, err := net.Listen("tcp", s.Addr)
	c.Assert(err, jc.ErrorIsNil)
	slow := slowToClose{Listener: listener, closing: make(chan struct{}), freed: make(chan struct{})}
	defer close(slow.freed)
	server := s.ServeOn(c, slow)
	s.Admin(c, "")

	server.Kill()
	<-slow.closing
	workertest.CheckAlive(c, server)
}
