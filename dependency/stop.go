package dependency

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/grigri-dev/grigri/worker"
)

// moment is how long a worker may take to start or stop before the engine
// takes notice. It allows for scheduling and is no policy, so it is real time:
// a test's clock sees no timers from workers that behave.
const moment = 250 * time.Millisecond

// abort asks an attempt to end.
func (e *Engine) abort(a *attempt) {
	if a.aborted {
		return
	}
	a.aborted, a.abortedAt = true, e.config.Clock.Now()
	close(a.abort)
	e.watch(a)
	if a.worker != nil {
		go a.kill(a.worker)
	}
}

func (a *attempt) kill(w worker.Worker) {
	// protect logs a panic, and StopTimeout deals with what follows from it.
	_ = a.engine.protect(callee{"Kill", a.name}, func() error {
		w.Kill()
		return nil
	})
}

// watch times an attempt that has just begun, or has just been aborted.
func (e *Engine) watch(a *attempt) {
	if a.timer != nil {
		a.timer.Stop()
	}
	stopping := a.aborted
	a.timer = time.AfterFunc(min(moment, e.config.StopTimeout), func() {
		if timeout := e.markSlow(a, stopping); timeout != nil {
			select {
			case <-timeout:
				e.markStuck(a)
			case <-a.done:
			}
		}
	})
}

// markSlow stops dependents from waiting for the attempt. For one that is slow
// to stop, it returns a channel that fires when StopTimeout is up.
func (e *Engine) markSlow(a *attempt, stopping bool) <-chan time.Time {
	e.mu.Lock()
	defer e.mu.Unlock()
	if a.node.attempt != a || !stopping && a.published {
		return nil
	}
	a.slow = true
	e.updateSettling(a.node)
	if !stopping {
		return nil
	}
	return e.config.Clock.After(a.abortedAt.Add(e.config.StopTimeout).Sub(e.config.Clock.Now()))
}

func (e *Engine) markStuck(a *attempt) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if a.node.attempt != a {
		return
	}
	a.stuck = true
	e.config.Logger.Errorf("%q manifold worker has not stopped after %v; carrying on without it", a.name, e.config.StopTimeout)
	if e.dying {
		e.stopIfFree(a.node)
	}
}

// shutDown cancels every start, and stops the workers that nothing depends on.
// The rest follow as their dependents are released.
func (e *Engine) shutDown() {
	if e.dying {
		return
	}
	e.dying = true
	e.unreleased = len(e.nodes)
	if e.unreleased == 0 {
		close(e.dead)
	}
	for _, n := range e.nodes {
		n.holders = len(n.dependents)
		n.cancelPending()
		if a := n.attempt; a != nil && !a.published {
			e.abort(a)
		}
	}
	for _, n := range e.nodes {
		e.stopIfFree(n)
	}
}

// stopIfFree takes a node's next step in the shutdown. An idle node too waits
// for its dependents, which may hold something of its inputs through it.
func (e *Engine) stopIfFree(n *node) {
	if n.released || n.holders > 0 {
		return
	}
	if a := n.attempt; a != nil && !a.stuck {
		e.abort(a)
		return
	}
	n.released = true
	if e.unreleased--; e.unreleased == 0 {
		e.abandoned = e.stuckError()
		close(e.dead)
	}
	for input := range n.inputs {
		input.holders--
		e.stopIfFree(input)
	}
}

func (n *node) stuck() bool { return n.leak != nil || n.attempt != nil && n.attempt.stuck }

// stuckError names the workers that are stuck, or returns nil if none is.
func (e *Engine) stuckError() error {
	var names []string
	for name, n := range e.nodes {
		if n.leak != nil {
			names = append(names, fmt.Sprintf("%q (%v)", name, n.leak))
		} else if n.stuck() {
			names = append(names, fmt.Sprintf("%q", name))
		}
	}
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return fmt.Errorf("cannot stop %s: %w", strings.Join(names, ", "), worker.ErrStuck)
}
