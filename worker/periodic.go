package worker

import (
	"time"

	"github.com/juju/errors"
)

// ErrKilled is how a PeriodicWorkerCall says that it was cut short by stop.
// The worker then ends with nil.
const ErrKilled = errors.ConstError("worker killed")

// PeriodicWorkerCall is one round of a periodic worker. It should return soon
// after stop closes.
type PeriodicWorkerCall func(stop <-chan struct{}) error

// PeriodicTimer paces a periodic worker.
type PeriodicTimer interface {
	// Reset makes the timer fire after d, and reports whether it was running.
	Reset(d time.Duration) bool
	// CountDown returns the channel on which the timer fires.
	CountDown() <-chan time.Time
}

// NewTimerFunc makes a timer that first fires after the given time.
type NewTimerFunc func(time.Duration) PeriodicTimer

// NewTimer is the NewTimerFunc for real time.
func NewTimer(d time.Duration) PeriodicTimer { return wallTimer{time.NewTimer(d)} }

type wallTimer struct{ *time.Timer }

func (t wallTimer) CountDown() <-chan time.Time { return t.C }

// NewPeriodicWorker returns a worker that makes the call at once, and again
// one period after each call returns, until one fails.
func NewPeriodicWorker(call PeriodicWorkerCall, period time.Duration, newTimer NewTimerFunc) Worker {
	return NewSimpleWorker(func(stop <-chan struct{}) error {
		timer := newTimer(0)
		for {
			select {
			case <-stop:
				return nil
			case <-timer.CountDown():
			}
			if err := call(stop); errors.Is(err, ErrKilled) {
				return nil
			} else if err != nil {
				return err
			}
			timer.Reset(period)
		}
	})
}
