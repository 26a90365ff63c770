package remotestate

import (
	"context"
	"sync"
)

// Value holds the latest of a series of values. The zero Value holds none yet.
type Value[T any] struct {
	mu      sync.Mutex
	value   T
	known   bool
	changed chan struct{}
}

// Set replaces the value and wakes those who wait for a change.
func (v *Value[T]) Set(value T) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.value, v.known = value, true
	if v.changed != nil {
		close(v.changed)
		v.changed = nil
	}
}

// Get returns the value, and a channel that the next Set closes.
func (v *Value[T]) Get() (T, <-chan struct{}) {
	value, _, changed := v.get()
	return value, changed
}

// Await returns once there is a value.
func (v *Value[T]) Await(ctx context.Context) error {
	if _, known, changed := v.get(); !known {
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (v *Value[T]) get() (T, bool, <-chan struct{}) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.changed == nil {
		v.changed = make(chan struct{})
	}
	return v.value, v.known, v.changed
}
