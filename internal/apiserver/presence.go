package apiserver

import (
	"context"
	"slices"
	"time"

	"github.com/grigri-dev/grigri/internal/apiserver/facade"
	"github.com/grigri-dev/grigri/internal/peers"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/worker"
)

const (
	presenceRoute = "presence"
	// presenceRetry is how soon a controller that is back is heard again.
	presenceRetry = 250 * time.Millisecond
)

// hearPeers follows the presence of each other controller's agents, until ctx ends.
func (s *Server) hearPeers(ctx context.Context) error {
	following := map[string]worker.Worker{}
	addresses := map[string]string{}
	defer func() {
		for _, follower := range following {
			_ = worker.Stop(follower)
		}
	}()
	for ctx.Err() == nil {
		others := s.services.Peers.Others()
		for id, follower := range following {
			if !slices.ContainsFunc(others, func(p peers.Peer) bool { return p.ID == id && p.Address == addresses[id] }) {
				_ = worker.Stop(follower)
				delete(following, id)
				delete(addresses, id)
			}
		}
		for _, peer := range others {
			if following[peer.ID] == nil {
				following[peer.ID], addresses[peer.ID] = worker.Go(func(ctx context.Context) error { return s.hear(ctx, peer) }), peer.Address
			}
		}
		err := s.services.State.Watch(state.Unconfirmed(ctx), func(v state.View) (changed bool, _ error) {
			latest := slices.DeleteFunc(listPeers(v), func(p peers.Peer) bool { return p.ID == s.services.Peers.Self() })
			return !slices.Equal(latest, others), nil
		})
		if err != nil {
			s.pause(ctx, presenceRetry)
		}
	}
	return nil
}

func (s *Server) hear(ctx context.Context, peer peers.Peer) error {
	for ctx.Err() == nil {
		for change, err := range peers.Stream[facade.PresenceChange](ctx, s.services.Peers, peer, presenceRoute, struct{}{}) {
			if err == nil {
				s.services.Presence.Hear(peer.ID, change)
			}
		}
		s.services.Presence.Lose(peer.ID)
		s.pause(ctx, presenceRetry)
	}
	return nil
}

func (s *Server) pause(ctx context.Context, d time.Duration) {
	if ctx.Err() != nil {
		return
	}
	timer := s.services.Clock.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.Chan():
	}
}
