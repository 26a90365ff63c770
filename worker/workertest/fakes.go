package workertest

import (
	"sync"

	"github.com/grigri-dev/grigri/worker"
)

// NewErrorWorker returns a worker that runs until it is killed, and then ends with err.
func NewErrorWorker(err error) worker.Worker {
	return &fake{err: err, done: make(chan struct{})}
}

// NewDeadWorker returns a worker that has already ended with err.
func NewDeadWorker(err error) worker.Worker {
	w := NewErrorWorker(err)
	w.Kill()
	return w
}

type fake struct {
	err  error
	once sync.Once
	done chan struct{}
}

func (w *fake) Kill() { w.once.Do(func() { close(w.done) }) }

func (w *fake) Wait() error {
	<-w.done
	return w.err
}

// ForeverWorker is a worker that ignores Kill.
type ForeverWorker struct{ inner worker.Worker }

// NewForeverWorker returns a worker that runs until ReallyKill, and then ends with err.
func NewForeverWorker(err error) *ForeverWorker { return &ForeverWorker{NewErrorWorker(err)} }

// Kill does nothing.
func (w *ForeverWorker) Kill() {}

// Wait blocks until ReallyKill.
func (w *ForeverWorker) Wait() error { return w.inner.Wait() }

// ReallyKill ends the worker.
func (w *ForeverWorker) ReallyKill() { w.inner.Kill() }

// NotAWatcher is a notify watcher whose events come from the test.
type NotAWatcher struct {
	worker.Worker
	changes chan struct{}
}

// NewFakeWatcher returns a watcher with room for size events, preload of which
// are already waiting.
func NewFakeWatcher(size, preload int) NotAWatcher {
	w := NotAWatcher{Worker: NewErrorWorker(nil), changes: make(chan struct{}, max(size, preload))}
	for range preload {
		w.Ping()
	}
	return w
}

// Changes returns the events.
func (w NotAWatcher) Changes() <-chan struct{} { return w.changes }

// Ping sends an event, waiting for room if there is none.
func (w NotAWatcher) Ping() { w.changes <- struct{}{} }

// Close closes the channel of events, as a broken watcher would.
func (w NotAWatcher) Close() { close(w.changes) }

// Stop kills the watcher and waits for it.
func (w NotAWatcher) Stop() error { return worker.Stop(w) }
