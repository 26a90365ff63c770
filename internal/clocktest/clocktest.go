// Package clocktest gives tests a clock that can be set, as a host's can.
package clocktest

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/juju/clock"
)

// Year is near enough for a test.
const Year = 365 * 24 * time.Hour

// Settable is a clock whose date can be wrong. As on a real host, setting it
// moves neither its timers nor the monotonic reading of the times that it gives.
type Settable struct {
	clock.Clock
	offset atomic.Int64
}

// New returns a clock that is ahead of base by offset. The times of base must have a monotonic reading.
func New(base clock.Clock, offset time.Duration) *Settable {
	s := &Settable{Clock: base}
	s.Set(offset)
	return s
}

// Set makes the clock jump, to be ahead of its base by offset.
func (s *Settable) Set(offset time.Duration) { s.offset.Store(int64(offset)) }

// Now implements clock.Clock.
func (s *Settable) Now() time.Time {
	// Package time has no way to move one reading without the other.
	type readings struct {
		_         uint64
		monotonic int64
	}
	now := s.Clock.Now()
	shown := now.Add(time.Duration(s.offset.Load()))
	(*readings)(unsafe.Pointer(&shown)).monotonic = (*readings)(unsafe.Pointer(&now)).monotonic
	return shown
}
