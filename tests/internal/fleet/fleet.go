// Package fleet runs thousands of unit agents in one process, to load a controller.
//
// Each is the real unit engine, with its own connection, workers and backoff. Only
// the uniter is another: it asks the real resolver what to do and makes the real
// uniter's calls, but runs no hook and keeps nothing on disk.
package fleet

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/agents/unit"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
	"github.com/grigri-dev/grigri/internal/vitals"
)

// startingAtOnce keeps the first logins from overrunning the controller's lobby.
const startingAtOnce = 100

// Progress is how far one unit has got.
type Progress struct {
	// Resumes counts the times that its uniter has started and then come to rest.
	Resumes int
	// Heard is the latest value of Option to reach it, and Applied the last that config-changed was told.
	Heard, Applied string
	// Idle says that it has reported that it has nothing to do.
	Idle bool
	// Counterparts is how many units it has seen join its relations.
	Counterparts int
	// Elections counts its leader-elected hooks, and StatusUpdates its update-status hooks.
	Elections, StatusUpdates int
}

// Fleet is a set of running agents.
type Fleet struct {
	members []*member
	// installed is set once hooks are reported to the controller.
	installed atomic.Bool
	// hooks is locked while no hook may begin.
	hooks sync.RWMutex
}

// member is what outlasts a unit's connections.
type member struct {
	fleet  *Fleet
	engine *dependency.Engine
	// local is what a real unit has on disk. It belongs to the running uniter.
	local resolver.Local

	mu       sync.Mutex
	progress Progress
	// goal, if set, has yet to count this unit.
	goal *goal
}

type goal struct {
	holds func(Progress) bool
	left  atomic.Int64
	met   chan struct{}
}

// Start runs an agent for each login, and returns when each is at rest and knows
// so many counterparts. The hooks that lead there are not reported, so that
// ten thousand units are ready in seconds. The caller must Stop the fleet.
func Start(ctx context.Context, logins []api.Info, counterparts int, clock clock.Clock) (*Fleet, error) {
	f := &Fleet{}
	for i, login := range logins {
		m := &member{fleet: f}
		engine, err := unit.NewEngineWith(Env(Config(login), clock), m.newUniter)
		if err == nil {
			m.engine, f.members = engine, append(f.members, m)
			if (i+1)%startingAtOnce == 0 {
				err = f.await(ctx, f.members[i+1-startingAtOnce:], func(p Progress) bool { return p.Resumes > 0 })
			}
		}
		if err != nil {
			f.Stop()
			return nil, errors.Trace(err)
		}
	}
	if err := f.Await(ctx, func(p Progress) bool { return p.Idle && p.Counterparts == counterparts }); err != nil {
		f.Stop()
		return nil, errors.Trace(err)
	}
	f.installed.Store(true)
	return f, nil
}

// Stop ends every agent.
func (f *Fleet) Stop() {
	for _, m := range f.members {
		m.engine.Kill()
	}
	for _, m := range f.members {
		_ = m.engine.Wait()
	}
}

// Await returns once holds has been true of every unit. Calls must not overlap.
func (f *Fleet) Await(ctx context.Context, holds func(Progress) bool) error {
	return f.await(ctx, f.members, holds)
}

func (f *Fleet) await(ctx context.Context, members []*member, holds func(Progress) bool) error {
	g := &goal{holds: holds, met: make(chan struct{})}
	g.left.Store(int64(len(members)))
	for _, m := range members {
		m.aim(g)
	}
	select {
	case <-g.met:
		return nil
	case <-ctx.Done():
		return errors.Annotatef(ctx.Err(), "%d of %d units are still awaited", g.left.Load(), len(members))
	}
}

// HoldHooks keeps units from beginning hooks until release is called, as a busy machine would.
func (f *Fleet) HoldHooks() (release func()) {
	f.hooks.Lock()
	return f.hooks.Unlock
}

// Sum adds up one figure of every unit.
func (f *Fleet) Sum(figure func(Progress) int) (sum int) {
	for _, m := range f.members {
		m.advance(func(p *Progress) { sum += figure(*p) })
	}
	return sum
}

func (m *member) aim(g *goal) {
	m.advance(func(*Progress) { m.goal = g })
}

// advance changes the unit's progress, and counts it if that meets its goal.
func (m *member) advance(change func(*Progress)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.progress)
	if g := m.goal; g != nil && g.holds(m.progress) {
		if m.goal = nil; g.left.Add(-1) == 0 {
			close(g.met)
		}
	}
}

// Config is the configuration of the unit's agent that has a login.
func Config(login api.Info) agent.Config {
	return agent.Config{Tag: login.Tag, Model: login.ModelTag, CACert: login.CACert, APIAddresses: login.Addrs, APIPassword: login.Password}
}

// Env is what a unit's engine needs, with no file behind it.
func Env(config agent.Config, clock clock.Clock) common.Env {
	return common.Env{Agent: fixedAgent{config}, Clock: clock, Logs: common.NewLogs(io.Discard), Tally: new(vitals.Tally)}
}

// fixedAgent keeps to the addresses that it was given.
type fixedAgent struct{ config agent.Config }

func (a fixedAgent) CurrentConfig() agent.Config                { return a.config.Clone() }
func (fixedAgent) ChangeConfig(func(*agent.Config) error) error { return nil }
func (fixedAgent) Changed() <-chan struct{}                     { return nil }
