package facade

import (
	"sync"

	"github.com/grigri-dev/grigri/names"
)

// Presence knows which agents are connected to any controller. It is kept in
// memory, so that an idle agent costs the store nothing.
type Presence struct {
	changed func(modelUUID string, agent names.Tag)

	mu          sync.Mutex
	connections map[presenceKey]int
	// outdated, if set, is closed when connections next changes.
	outdated chan struct{}
	// elsewhere has the agents of each other controller that is in touch.
	elsewhere map[string]map[presenceKey]bool
}

type presenceKey struct{ modelUUID, tag string }

// NewPresence returns a Presence with nobody connected. It calls changed after each arrival and departure.
func NewPresence(changed func(modelUUID string, agent names.Tag)) *Presence {
	return &Presence{changed: changed, connections: map[presenceKey]int{}, elsewhere: map[string]map[presenceKey]bool{}}
}

// Arrive records one connection, until depart is called.
func (p *Presence) Arrive(modelUUID string, agent names.Tag) (depart func()) {
	key := presenceKey{modelUUID, agent.String()}
	defer p.changed(modelUUID, agent)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.connections[key]++
	p.announce()
	return func() {
		defer p.changed(modelUUID, agent)
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.connections[key]--; p.connections[key] == 0 {
			delete(p.connections, key)
			p.announce()
		}
	}
}

// Connected reports whether the agent has a connection now.
func (p *Presence) Connected(modelUUID string, agent names.Tag) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := presenceKey{modelUUID, agent.String()}
	for _, agents := range p.elsewhere {
		if agents[key] {
			return true
		}
	}
	return p.connections[key] > 0
}
