package apiserver

import (
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/peers"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/state"
)

// NewPeers returns the group of the controllers that st lists, for the one on machine self.
func NewPeers(st *state.State, self string, ca *pki.CA, clock clock.Clock) (*peers.Group, error) {
	return peers.New(peers.Config{Self: self, CA: ca, Clock: clock, List: func() []peers.Peer {
		// Such a read fails only for a record that is damaged, which every other read reports.
		list, _ := state.Read(state.Unconfirmed(context.Background()), st, func(v state.View) ([]peers.Peer, error) { return listPeers(v), nil })
		return list
	}})
}

func listPeers(v state.View) (list []peers.Peer) {
	controller, _ := v.Controller()
	for _, machine := range v.ControllerMachines() {
		if machine.Seat.Stage != state.Waiting {
			list = append(list, peers.Peer{ID: machine.ID, Address: machine.SeatAddress(controller.APIPort), Voter: machine.HasVote()})
		}
	}
	return list
}

// peerRoutes serves the other controllers, and nobody else.
func (s *Server) peerRoutes() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, serve func(http.ResponseWriter, *http.Request) error) {
		mux.HandleFunc("POST /peer/"+pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := serve(w, r); err != nil {
				writeError(w, err)
			}
		})
	}
	route(facade.QuestionRoute, streaming(func(ctx context.Context, query facade.PeerQuery, send func(any) error) error {
		answer, err := s.registry.Answer(ctx, s.services, query)
		if err != nil {
			return err
		}
		return send(answer)
	}))
	route(presenceRoute, streaming(func(ctx context.Context, _ struct{}, send func(facade.PresenceChange) error) error {
		return s.services.Presence.Publish(ctx, s.services.Clock, send)
	}))
	route(peers.LogRoute, streaming(func(ctx context.Context, request peers.LogRequest, send func(peers.LogLine) error) error {
		return peers.ServeLog(ctx, s.services.Logs, request, send)
	}))
	route(peers.MissingBlobsRoute, streaming(func(ctx context.Context, _ struct{}, send func([]string) error) error {
		inUse, err := state.Read(ctx, s.services.State, func(v state.View) (map[string]bool, error) { return v.BlobsInUse(), nil })
		if err != nil {
			return err
		}
		return send(s.ownBlobs.Missing(inUse))
	}))
	route(peers.KeepBlobRoute+"{sha256}", func(_ http.ResponseWriter, r *http.Request) error {
		return peers.Keep(s.ownBlobs, r.PathValue("sha256"), r.Body)
	})
	route(peers.BlobRoute+"{sha256}", func(w http.ResponseWriter, r *http.Request) error {
		blob, err := s.ownBlobs.Open(r.PathValue("sha256"))
		if err != nil {
			return err
		}
		defer blob.Close()
		// The peer checks what it gets.
		_, _ = io.Copy(w, blob)
		return nil
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := s.services.Peers.Authenticate(w, r); err != nil {
			writeError(w, err)
			return
		}
		admit(r.Context())
		mux.ServeHTTP(w, r)
	})
}

// streaming serves peers.Stream. A failure after the first item cuts the reply short.
func streaming[A, T any](serve func(ctx context.Context, args A, send func(T) error) error) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, r *http.Request) error {
		var args A
		if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
			return errors.NewBadRequest(err, "cannot parse the request")
		}
		begun, encoder := false, json.NewEncoder(w)
		err := serve(r.Context(), args, func(item T) error {
			begun = true
			if err := encoder.Encode(item); err != nil {
				return err
			}
			return http.NewResponseController(w).Flush()
		})
		if err != nil && begun {
			panic(http.ErrAbortHandler)
		}
		return err
	}
}
