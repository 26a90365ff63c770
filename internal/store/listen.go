package store

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/juju/errors"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/etcdhttp"
	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"
)

const (
	// addressPoll is how soon a member listens at a new address. etcd announces no change of membership.
	addressPoll = time.Second
	// peerReadTimeout is etcd's own, and bounds the transfer of a snapshot.
	peerReadTimeout = 5 * time.Minute
)

// peerPort serves the other members. etcd's own listener cannot move while it runs.
type peerPort struct {
	tls     transport.TLSInfo
	server  *http.Server
	serving sync.WaitGroup
	failed  chan error

	wanted   string
	listener net.Listener
}

func newPeerPort(member *embed.Etcd) *peerPort {
	return &peerPort{
		tls: member.Config().PeerTLSInfo,
		server: &http.Server{
			Handler:     etcdhttp.NewPeerHandler(member.GetLogger(), member.Server),
			ReadTimeout: peerReadTimeout,
			ErrorLog:    log.New(io.Discard, "", 0),
		},
		failed: make(chan error, 1),
	}
}

// listen moves to an address, and keeps the connections that are open. If that is not
// one of this host's, as behind NAT, the others may arrive on any interface.
func (p *peerPort) listen(address string) error {
	if address == p.wanted {
		return nil
	}
	if p.listener != nil {
		_ = p.listener.Close() // It has no other way to fail than being closed already.
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return errors.Trace(err)
	}
	if _, err := netip.ParseAddr(host); err != nil {
		// A host often resolves its own name to loopback.
		host = ""
	}
	open := func(host string) (net.Listener, error) {
		return transport.NewListenerWithOpts(net.JoinHostPort(host, port), "https",
			transport.WithTLSInfo(&p.tls), transport.WithTimeout(rafthttp.ConnReadTimeout, rafthttp.ConnWriteTimeout))
	}
	listener, err := open(host)
	if errors.Is(err, syscall.EADDRNOTAVAIL) {
		listener, err = open("")
	}
	if err != nil {
		return errors.Trace(err)
	}
	p.wanted, p.listener = address, listener
	p.serve(p.listener)
	return nil
}

func (p *peerPort) serve(listener net.Listener) {
	p.serving.Go(func() {
		if err := p.server.Serve(listener); !errors.Is(err, net.ErrClosed) && !errors.Is(err, http.ErrServerClosed) {
			select {
			case p.failed <- err:
			default:
			}
		}
	})
}

func (p *peerPort) close() {
	_ = p.server.Close() // Serve closes its listener in any case.
	p.serving.Wait()
}

func (c Config) followsAddress() bool { return strings.HasPrefix(c.PeerAddress, ":") }

// listenAddress is where the member should listen now. One that has never had peers is known by loopback.
func (c Config) listenAddress(member *embed.Etcd) string {
	if !c.followsAddress() {
		return c.PeerAddress
	}
	if self := member.Server.Cluster().Member(member.Server.MemberID()); self != nil {
		return strings.TrimPrefix(self.PeerURLs[0], "https://")
	}
	return c.Advertise
}

func (s *Store) followAddress(ctx context.Context) error {
	for s.config.followsAddress() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.config.Clock.After(addressPoll):
		}
		if err := s.port.listen(s.config.listenAddress(s.etcd)); err != nil {
			return errors.Annotate(err, "cannot serve the store's peers")
		}
	}
	<-ctx.Done()
	return ctx.Err()
}
