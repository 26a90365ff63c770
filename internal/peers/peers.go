// Package peers is how a controller reaches the others, for whatever they keep
// outside the store: presence, blobs, logs and the reports of running agents.
//
// Requests go to the API's port, over TLS in which both ends show a certificate
// of the peer CA. They need no quorum. One to a controller that has frozen or
// been cut off fails within seconds, however long it might otherwise take.
package peers

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/pki"
)

// ErrUnreachable marks a request that a controller did not answer.
const ErrUnreachable = errors.ConstError("controller does not answer")

const (
	// A connection that is silent for quietLimit is pinged, and has answerLimit to reply.
	quietLimit  = 2 * time.Second
	answerLimit = 4 * time.Second

	// senderHeader names the controller that sent a request or a reply.
	senderHeader = "Grigri-Controller"
)

// Peer is a controller.
type Peer struct {
	// ID is that of its machine.
	ID string
	// Address is the host:port of its API.
	Address string
	Voter   bool
}

// Config is what a Group needs.
type Config struct {
	// Self is the id of this controller's machine.
	Self string
	CA   *pki.CA
	// List returns every controller, this one included. It must not wait for quorum.
	List  func() []Peer
	Clock clock.Clock
}

// Group is the controllers, as one of them sees it. It is safe for concurrent use.
type Group struct {
	config    Config
	tls       *tls.Config
	transport *http.Transport
}

// New returns a group, which the caller must Close.
func New(config Config) (*Group, error) {
	authority, err := pki.Roots(config.CA.PEM().Cert)
	if err != nil {
		return nil, errors.Trace(err)
	}
	certificate := config.CA.PeerCertificate(config.Clock)
	g := &Group{config: config, tls: &tls.Config{
		GetCertificate:       func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate() },
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate() },

		Time:       config.Clock.Now,
		RootCAs:    authority,
		ClientCAs:  authority,
		ClientAuth: tls.RequireAndVerifyClientCert,
		ServerName: pki.PeerName,
		MinVersion: tls.VersionTLS13,
		NextProtos: []string{"h2"},
	}}
	g.transport = &http.Transport{
		DialContext:         (&net.Dialer{Timeout: answerLimit}).DialContext,
		TLSClientConfig:     g.tls.Clone(),
		TLSHandshakeTimeout: answerLimit,
		ForceAttemptHTTP2:   true,
		HTTP2:               Liveness(),
		IdleConnTimeout:     time.Minute,
	}
	return g, nil
}

// Liveness is how each end of a connection between controllers finds that the other has gone.
func Liveness() *http.HTTP2Config {
	return &http.HTTP2Config{SendPingTimeout: quietLimit, PingTimeout: answerLimit}
}

// Close ends the connections that are not in use.
func (g *Group) Close() { g.transport.CloseIdleConnections() }

// Self returns the id of this controller's machine.
func (g *Group) Self() string { return g.config.Self }

// Others returns every controller but this one.
func (g *Group) Others() []Peer {
	return slices.DeleteFunc(g.config.List(), func(p Peer) bool { return p.ID == g.config.Self })
}

// ConfigForClient is for the API server's tls.Config. It asks a certificate of
// those who come as peers, and leaves everyone else alone.
func (g *Group) ConfigForClient(hello *tls.ClientHelloInfo) (*tls.Config, error) {
	if hello.ServerName == pki.PeerName {
		return g.tls, nil
	}
	return nil, nil
}

// Authenticate refuses a request unless it comes from one of the controllers, and signs the reply to a peer.
func (g *Group) Authenticate(w http.ResponseWriter, r *http.Request) error {
	if r.TLS == nil || len(r.TLS.VerifiedChains) == 0 {
		return errors.NewUnauthorized(nil, "permission denied")
	}
	w.Header().Set(senderHeader, g.config.Self)
	sender := r.Header.Get(senderHeader)
	if !slices.ContainsFunc(g.config.List(), func(p Peer) bool { return p.ID == sender }) {
		return errors.NewUnauthorized(nil, fmt.Sprintf("machine %.20s is not a controller", sender))
	}
	return nil
}

// Post sends body to a peer's route /peer/ROUTE, and returns the reply for the
// caller to close. An error is ErrUnreachable, or the peer's own *params.Error.
func (g *Group) Post(ctx context.Context, to Peer, route string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+to.Address+"/peer/"+route, body)
	if err != nil {
		return nil, errors.Trace(err)
	}
	request.Header.Set(senderHeader, g.config.Self)
	response, err := g.transport.RoundTrip(request)
	if err != nil {
		return nil, unreachable(to, pki.BlameClock(err, g.config.Clock.Now()))
	}
	// A lost controller's address may have gone to another, which must not count twice towards a majority.
	if sender := response.Header.Get(senderHeader); sender != "" && sender != to.ID {
		response.Body.Close()
		return nil, unreachable(to, errors.Errorf("machine %.20s has its address", sender))
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	var failure params.CharmsResponse
	if json.NewDecoder(response.Body).Decode(&failure) != nil || failure.Error == "" {
		failure.Error = fmt.Sprintf("controller machine %s answered %s", to.ID, response.Status)
	}
	return nil, &params.Error{Message: failure.Error, Code: failure.ErrorCode}
}

func unreachable(peer Peer, cause error) error {
	if wrapper, ok := errors.AsType[*url.Error](cause); ok {
		cause = wrapper.Err
	}
	return errors.WithType(errors.Errorf("controller machine %s does not answer: %v", peer.ID, cause), ErrUnreachable)
}

// Stream is Post for a route that takes JSON, and replies with a series of T.
// The series ends when the peer ends it, or with an error.
func Stream[T any](ctx context.Context, g *Group, to Peer, route string, args any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		data, err := json.Marshal(args)
		if err != nil {
			yield(none, errors.Trace(err))
			return
		}
		reply, err := g.Post(ctx, to, route, bytes.NewReader(data))
		if err != nil {
			yield(none, err)
			return
		}
		defer reply.Close()
		for decoder := json.NewDecoder(reply); ; {
			var item T
			if err := decoder.Decode(&item); errors.Is(err, io.EOF) {
				return
			} else if err != nil {
				yield(none, unreachable(to, err))
				return
			}
			if !yield(item, nil) {
				return
			}
		}
	}
}

// Call is Stream for a route that replies with one T.
func Call[T any](ctx context.Context, g *Group, to Peer, route string, args any) (none T, _ error) {
	for item, err := range Stream[T](ctx, g, to, route, args) {
		return item, err
	}
	return none, unreachable(to, io.ErrUnexpectedEOF)
}

// Answer is what one controller made of a request.
type Answer[T any] struct {
	// Controller is the id of its machine.
	Controller string
	Value      T
	Err        error
}

// Gather calls ask for all of some controllers at once, and yields the answers
// as they come. Leaving the loop cancels the rest, and waits for them.
func Gather[T any](ctx context.Context, from []Peer, ask func(context.Context, Peer) (T, error)) iter.Seq[Answer[T]] {
	return func(yield func(Answer[T]) bool) {
		var asking sync.WaitGroup
		defer asking.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		answers := make(chan Answer[T], len(from))
		for _, peer := range from {
			asking.Go(func() {
				value, err := ask(ctx, peer)
				answers <- Answer[T]{Controller: peer.ID, Value: value, Err: err}
			})
		}
		for range from {
			if !yield(<-answers) {
				return
			}
		}
	}
}
