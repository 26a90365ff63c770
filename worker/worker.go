// Package worker defines the unit of work in an agent: something that runs in
// the background until it fails or is told to stop.
//
// Every goroutine belongs to a worker and every worker has an owner that waits
// for it, so stopping the owner stops everything. A worker does not retry: it
// returns its error, and its owner (a Runner or a dependency engine) starts
// another. The package has the exported names of github.com/juju/worker/v3.
package worker

import "github.com/juju/errors"

// Worker is a task that runs in the background.
type Worker interface {
	// Kill asks the worker to stop and returns at once. It may be called
	// many times, from any goroutine.
	Kill()
	// Wait blocks until the worker has finished, and returns why it did.
	Wait() error
}

// Reporter is a worker that can describe its state. Report may be called at
// any time from any goroutine, and its result must be fit for JSON and YAML.
type Reporter interface {
	Report() map[string]any
}

// Keys of a worker's entry in a Runner's report.
const (
	KeyState     = "state"
	KeyReport    = "report"
	KeyLastStart = "started"
)

// Errors by which a worker asks for something of the whole agent.
const (
	ErrTerminateAgent  = errors.ConstError("agent should be terminated")
	ErrRebootMachine   = errors.ConstError("machine needs to reboot")
	ErrShutdownMachine = errors.ConstError("machine needs to shutdown")
)

// ErrStuck marks the result of a worker that gave up waiting for part of itself,
// which may therefore still be running. A replacement would be its twin, so no
// Runner or engine restarts such a worker, and none of them, nor a catacomb,
// lets another error hide this one. Only a new process is a clean start.
const ErrStuck = errors.ConstError("worker is stuck")

// Stop kills the worker and waits for it.
func Stop(w Worker) error {
	w.Kill()
	return w.Wait()
}

// Dead returns a channel that closes when the worker has finished. Each call
// starts a goroutine that lasts until then.
func Dead(w Worker) <-chan struct{} {
	dead := make(chan struct{})
	go func() {
		defer close(dead)
		_ = w.Wait()
	}()
	return dead
}
