package facade

import (
	"context"
	"time"

	"github.com/juju/clock"

	"github.com/grigri-dev/grigri/names"
)

// publishPause lets changes gather, so that a fleet that connects at once costs few messages.
const publishPause = 20 * time.Millisecond

// PresenceChange is what one controller tells another: which agents have come
// to it and gone from it, each as a model's UUID and a tag.
type PresenceChange struct {
	Came [][2]string `json:"came,omitempty"`
	Went [][2]string `json:"went,omitempty"`
}

// Publish sends who is connected to this controller, and then each change, until ctx ends.
func (p *Presence) Publish(ctx context.Context, clock clock.Clock, send func(PresenceChange) error) error {
	told := map[presenceKey]bool{}
	for first := true; ; first = false {
		change, outdated := p.changeSince(told)
		if first || len(change.Came)+len(change.Went) > 0 {
			if err := send(change); err != nil {
				return err
			}
		}
		select {
		case <-outdated:
		case <-ctx.Done():
			return ctx.Err()
		}
		select {
		case <-clock.After(publishPause):
		case <-ctx.Done():
		}
	}
}

// changeSince brings told up to date.
func (p *Presence) changeSince(told map[presenceKey]bool) (change PresenceChange, outdated <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key := range p.connections {
		if !told[key] {
			told[key], change.Came = true, append(change.Came, [2]string{key.modelUUID, key.tag})
		}
	}
	for key := range told {
		if p.connections[key] == 0 {
			delete(told, key)
			change.Went = append(change.Went, [2]string{key.modelUUID, key.tag})
		}
	}
	if p.outdated == nil {
		p.outdated = make(chan struct{})
	}
	return change, p.outdated
}

// announce wakes Publish. The caller holds mu.
func (p *Presence) announce() {
	if p.outdated != nil {
		close(p.outdated)
		p.outdated = nil
	}
}

// Hear takes in what the controller on the given machine has published.
func (p *Presence) Hear(controller string, change PresenceChange) {
	var changed []presenceKey
	defer func() { p.report(changed) }()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.elsewhere[controller] == nil {
		p.elsewhere[controller] = map[presenceKey]bool{}
	}
	for _, agent := range change.Came {
		key := presenceKey{agent[0], agent[1]}
		p.elsewhere[controller][key], changed = true, append(changed, key)
	}
	for _, agent := range change.Went {
		key := presenceKey{agent[0], agent[1]}
		delete(p.elsewhere[controller], key)
		changed = append(changed, key)
	}
}

// Lose forgets the agents of a controller that no longer answers.
func (p *Presence) Lose(controller string) {
	var changed []presenceKey
	defer func() { p.report(changed) }()
	p.mu.Lock()
	defer p.mu.Unlock()
	for key := range p.elsewhere[controller] {
		changed = append(changed, key)
	}
	delete(p.elsewhere, controller)
}

// Hears reports whether another controller is in touch with this one.
func (p *Presence) Hears(controller string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.elsewhere[controller] != nil
}

func (p *Presence) report(changed []presenceKey) {
	for _, key := range changed {
		if tag, err := names.ParseTag(key.tag); err == nil {
			p.changed(key.modelUUID, tag)
		}
	}
}
