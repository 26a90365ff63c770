// Package gate is a latch by which one worker tells others that something has
// happened, once and for good.
//
// A gate starts locked and never locks again. Its lock outlives the worker that
// offers it. Unlocking restarts nobody by itself: to start workers when a gate
// opens, house them under its FlagManifold.
package gate

import (
	"sync"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
)

// Unlocker opens a gate.
type Unlocker interface {
	// Unlock may be called many times, from any goroutine.
	Unlock()
}

// Waiter watches a gate.
type Waiter interface {
	// Unlocked returns a channel that closes when the gate opens.
	Unlocked() <-chan struct{}
	IsUnlocked() bool
}

// Lock is both sides of a gate.
type Lock interface {
	Unlocker
	Waiter
}

// Manifold offers a new gate as an Unlocker, a Waiter or a Lock.
func Manifold() dependency.Manifold { return ManifoldEx(NewLock()) }

// ManifoldEx is Manifold for the caller's lock, which may outlive the engine.
func ManifoldEx(lock Lock) dependency.Manifold { return engine.Constant(lock) }

// NewLock returns a gate that is locked.
func NewLock() Lock { return &lock{unlocked: make(chan struct{})} }

type lock struct {
	once     sync.Once
	unlocked chan struct{}
}

func (l *lock) Unlock() { l.once.Do(func() { close(l.unlocked) }) }

func (l *lock) Unlocked() <-chan struct{} { return l.unlocked }

func (l *lock) IsUnlocked() bool {
	select {
	case <-l.unlocked:
		return true
	default:
		return false
	}
}

// AlreadyUnlocked is a Lock that was never locked.
type AlreadyUnlocked struct{}

// Unlock does nothing.
func (AlreadyUnlocked) Unlock() {}

// Unlocked returns a closed channel.
func (AlreadyUnlocked) Unlocked() <-chan struct{} {
	unlocked := make(chan struct{})
	close(unlocked)
	return unlocked
}

// IsUnlocked returns true.
func (AlreadyUnlocked) IsUnlocked() bool { return true }
