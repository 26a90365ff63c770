package dependency

import (
	"runtime"
	"time"

	"github.com/grigri-dev/grigri/worker"
)

// progress is where an installed node stands. It has a pending start, or an
// attempt, or neither, but never both: that is why a name never has two workers.
type progress struct {
	pending *pending
	attempt *attempt
	// offer is what dependents can Get. It is nil unless the worker is running
	// and has not been asked to restart.
	offer *offer
	// settling says that the node is expected to start within moments.
	settling bool
	// released says that shutdown no longer waits for the node.
	released bool
	// leak is the worker.ErrStuck of a worker that ended but left part of
	// itself running. The node never starts again.
	leak error

	backoff    int // the exponent of the next delay, plus one
	startCount int
	startedAt  time.Time
	downSince  time.Time

	err         error         // how the last attempt ended, or how this one misbehaved
	missing     *missingError // the input to blame, if err is ErrMissing
	failures    int           // unexpected errors in a row
	lastFailure error
	failedAt    time.Time
}

type offer struct {
	worker worker.Worker
	output OutputFunc
}

// trigger is why a start was scheduled.
type trigger int

const (
	firstStart trigger = iota
	inputChanged
	askedToBounce
	failed
)

// pending is a start that has been scheduled.
type pending struct {
	node      *node
	trigger   trigger
	at        time.Time
	prompt    bool // not delayed by any error
	held      bool // due, but waiting for inputs to settle
	cancelled chan struct{}
}

func (e *Engine) schedule(n *node, why trigger) {
	var delay time.Duration
	switch why {
	case inputChanged, askedToBounce:
		delay = e.config.delay(e.config.BounceDelay, n)
	case failed:
		delay = e.config.delay(e.config.ErrorDelay, n)
	}
	p := &pending{
		node:    n,
		trigger: why,
		at:      e.config.Clock.Now().Add(delay),
		prompt:  why == firstStart || why == inputChanged && n.backoff <= 1,
	}
	n.pending = p
	e.updateSettling(n)
	if delay == 0 {
		e.enqueue(p)
		return
	}
	p.cancelled = make(chan struct{})
	due := e.config.Clock.After(delay)
	go func() {
		select {
		case <-due:
			e.mu.Lock()
			defer e.mu.Unlock()
			e.enqueue(p)
		case <-p.cancelled:
		}
	}()
}

func (n *node) cancelPending() {
	if p := n.pending; p != nil && p.cancelled != nil {
		close(p.cancelled)
	}
	n.pending = nil
}

// enqueue hands over a start that is due.
func (e *Engine) enqueue(p *pending) {
	e.due = append(e.due, p)
	if !e.dispatching {
		e.dispatching = true
		go e.dispatch()
	}
}

// dispatchBatch is how many starts are let loose at a time. Thousands at once
// would spend most of their time queueing for the engine's lock.
const dispatchBatch = 16

// dispatch begins the starts that are due, in order, until there are none.
func (e *Engine) dispatch() {
	for more := true; more; runtime.Gosched() {
		e.mu.Lock()
		count := min(len(e.due), dispatchBatch)
		for _, p := range e.due[:count] {
			e.begin(p)
		}
		if e.due = e.due[count:]; len(e.due) == 0 {
			e.due, e.dispatching, more = nil, false, false
		}
		e.mu.Unlock()
	}
}

// begin makes the attempt that p scheduled, if that is still wanted.
func (e *Engine) begin(p *pending) {
	switch n := p.node; {
	case n.pending != p:
	case p.trigger == inputChanged && n.settlingInputs > 0:
		p.held = true
	default:
		a := &attempt{
			engine: e, node: n, name: n.name, manifold: n.manifold,
			abort: make(chan struct{}), done: make(chan struct{}),
		}
		n.pending, n.attempt = nil, a
		e.watch(a)
		go a.run()
	}
}

// updateSettling must follow every change to a node's pending start or attempt.
//
// A restart waits for inputs that are about to start, since each would only
// restart it again. Without that, a change at the head of a chain of n workers
// could cost n² starts.
func (e *Engine) updateSettling(n *node) {
	a := n.attempt
	settling := n.pending != nil && n.pending.prompt || a != nil && !a.slow && n.offer == nil
	if settling == n.settling {
		return
	}
	n.settling = settling
	for dependent := range n.dependents {
		if settling {
			dependent.settlingInputs++
			continue
		}
		dependent.settlingInputs--
		if p := dependent.pending; p != nil && p.held && dependent.settlingInputs == 0 {
			p.held = false
			e.enqueue(p)
		}
	}
}

// setOffer publishes or withdraws a node's output, and restarts its dependents.
func (e *Engine) setOffer(n *node, next *offer) {
	previous := n.offer
	if previous == next {
		return
	}
	n.offer = next
	if next == nil {
		n.downSince = e.config.Clock.Now()
	}
	for dependent := range n.dependents {
		if a := dependent.attempt; a != nil {
			a.remember(n, previous)
		}
		if !e.dying {
			e.bounce(dependent)
		}
	}
}

// bounce restarts a node because one of its inputs has changed.
func (e *Engine) bounce(n *node) {
	switch {
	case n.leak != nil:
	case n.attempt != nil:
		e.abort(n.attempt)
		// Dependents hear of it now, not when the worker has stopped: it may
		// be waiting for them, as a fortress does for its occupants.
		e.setOffer(n, nil)
		e.updateSettling(n)
	case n.pending == nil:
		e.schedule(n, inputChanged)
	case !n.pending.prompt:
		n.cancelPending()
		n.backoff = 1
		e.schedule(n, inputChanged)
	}
}
