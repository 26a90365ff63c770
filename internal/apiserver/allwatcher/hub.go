// Package allwatcher serves the watchers through which Juju's clients follow
// whole models.
//
// It owns one picture of each model that is watched, which all its watchers
// share and the last one frees. A picture holds each entity once, in the order
// of its last change, so a watcher is only a position in it. One that is never
// read costs nothing more and holds up nobody; one that falls behind what the
// picture remembers is stopped rather than misled.
package allwatcher

import (
	"context"
	"sync"

	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
)

// Sight is how one entity looks now.
type Sight struct {
	ID params.EntityID
	// Info is nil if the entity does not exist. Nothing may change it afterwards.
	Info params.EntityInfo
	// Final says that the entity will never change again, so it need not be kept.
	Final bool
}

// Describer returns how an entity looks, along with any that are part of its record.
type Describer func(state.ModelView, params.EntityID) []Sight

// Config is what a Hub needs.
type Config struct {
	State    *state.State
	Describe Describer
	// PastBytes bounds what a picture keeps of entities that are removed or final.
	PastBytes int
	Logger    loggo.Logger
}

// Hub holds one server's pictures. Once every Set is closed, nothing of it runs.
type Hub struct {
	config Config

	mu       sync.Mutex
	pictures map[string]*picture
}

// NewHub returns a Hub with nothing watched.
func NewHub(config Config) *Hub { return &Hub{config: config, pictures: map[string]*picture{}} }

// AgentChanged tells the Hub that an agent has connected or gone.
func (h *Hub) AgentChanged(modelUUID string, agent names.Tag) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if p := h.pictures[modelUUID]; p != nil {
		p.follower.TouchAgent(agent)
	}
}

// Models returns how many models are being watched.
func (h *Hub) Models() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.pictures)
}

// join returns a model's picture, which signals woken at each change until leave is called.
func (h *Hub) join(modelUUID string, woken signal) *picture {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := h.pictures[modelUUID]
	if p == nil {
		p = newPicture(h.config, modelUUID)
		var ctx context.Context
		ctx, p.stop = context.WithCancel(context.Background())
		p.running.Go(func() { p.keepFresh(ctx) })
		h.pictures[modelUUID] = p
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.audience[woken] = struct{}{}
	return p
}

func (h *Hub) leave(p *picture, woken signal) {
	h.mu.Lock()
	p.mu.Lock()
	delete(p.audience, woken)
	unwatched := len(p.audience) == 0
	p.mu.Unlock()
	if unwatched {
		delete(h.pictures, p.modelUUID)
	}
	h.mu.Unlock()

	if unwatched {
		p.stop()
		p.running.Wait()
		p.follower.Close()
	}
}

// signal holds at most one wake-up, so raising it never waits.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
