// Package workertest checks how workers stop, and supplies fake ones. No check
// waits for ever, so a worker that hangs fails its test rather than the run.
package workertest

import (
	"reflect"
	"time"

	"github.com/grigri-dev/grigri/worker"
)

const (
	// aliveWindow is how long a worker must last to count as alive.
	aliveWindow = 10 * time.Millisecond
	// killTimeout is generous because only a failing test waits it out.
	killTimeout = time.Minute
)

// T is the test handle: gocheck's *C, or a testing.TB.
type T interface {
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

// CheckAlive fails the test if the worker has finished or is just about to.
func CheckAlive(c T, w worker.Worker) {
	select {
	case <-worker.Dead(w):
		c.Errorf("worker should be alive, but it finished with: %v", w.Wait())
	case <-time.After(aliveWindow):
	}
}

// CheckKilled waits for the worker to finish and returns its error.
func CheckKilled(c T, w worker.Worker) error {
	result := make(chan error, 1)
	go func() { result <- w.Wait() }()
	select {
	case err := <-result:
		return err
	case <-time.After(killTimeout):
		c.Fatalf("worker is still running after %v", killTimeout)
		return nil
	}
}

// CheckKill kills the worker, waits for it and returns its error.
func CheckKill(c T, w worker.Worker) error {
	w.Kill()
	return CheckKilled(c, w)
}

// CleanKill stops the worker, and fails the test unless it ends with nil.
func CleanKill(c T, w worker.Worker) {
	if err := CheckKill(c, w); err != nil {
		c.Errorf("worker should stop cleanly, but it finished with: %v", err)
	}
}

// DirtyKill stops the worker, and only logs its error.
func DirtyKill(c T, w worker.Worker) {
	if err := CheckKill(c, w); err != nil {
		c.Logf("worker finished with: %v", err)
	}
}

// CheckNilOrKill fails the test unless w is nil, and then stops it. It suits
// the result of a constructor that should have failed.
func CheckNilOrKill(c T, w worker.Worker) {
	if isNil(w) {
		return
	}
	c.Errorf("worker should be nil, but it is a %T", w)
	DirtyKill(c, w)
}

// isNil also sees the nil pointer of a constructor that returns a concrete type.
func isNil(w worker.Worker) bool {
	value := reflect.ValueOf(w)
	return w == nil || value.Kind() == reflect.Pointer && value.IsNil()
}
