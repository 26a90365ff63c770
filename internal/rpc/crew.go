package rpc

import (
	"runtime"
	"sync"
)

// everyone runs the calls of all connections.
var everyone = crew{maxStarting: runtime.GOMAXPROCS(0)}

// crew runs calls in the order of their coming, and none waits for another to end.
//
// A goroutine for each would do the same, but when one change wakes ten thousand,
// making and growing their stacks costs more than the calls. Here a goroutine
// that finishes one takes the next. While any are queued another is always about
// to start, so one that blocks holds up nobody. An idle crew has no goroutines.
type crew struct {
	maxStarting int

	mu    sync.Mutex
	queue []*call
	// starting counts the goroutines that have yet to look at the queue.
	starting int
}

func (w *crew) take(c *call) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue = append(w.queue, c)
	w.hire()
}

// hire starts a goroutine, unless enough are on their way. The caller holds the lock.
func (w *crew) hire() {
	if w.starting < min(len(w.queue), w.maxStarting) {
		w.starting++
		go w.work()
	}
}

func (w *crew) work() {
	w.mu.Lock()
	w.starting--
	for len(w.queue) > 0 {
		c := w.queue[0]
		w.queue[0], w.queue = nil, w.queue[1:]
		w.hire()
		w.mu.Unlock()
		c.run()
		w.mu.Lock()
	}
	w.queue = nil
	w.mu.Unlock()
}
