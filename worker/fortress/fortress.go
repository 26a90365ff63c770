// Package fortress lets one worker shut others out of a resource and know when
// the last of them has left.
//
// A fortress starts locked. While its Guard has it unlocked, any number of
// Guests may visit at once. Lockdown admits no more and waits for those inside,
// without interrupting them.
package fortress

import (
	"sync"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/worker"
)

const (
	// ErrAborted means that the caller's Abort closed first.
	ErrAborted = errors.ConstError("fortress operation aborted")
	// ErrShutdown means that the fortress has been killed.
	ErrShutdown = errors.ConstError("fortress worker shutting down")
)

// Abort ends a wait when it closes.
type Abort <-chan struct{}

// Visit is what a Guest does inside.
type Visit func() error

// Guard controls entry.
type Guard interface {
	// Unlock admits guests.
	Unlock() error
	// Lockdown admits no more guests, and returns when no visit is running.
	// If it is aborted, the fortress stays locked.
	Lockdown(Abort) error
}

// Guest asks for entry.
type Guest interface {
	// Visit waits until the fortress is unlocked, then runs the visit and
	// returns its error. Abort ends only the wait.
	Visit(Visit, Abort) error
}

// Manifold runs a fortress, and outputs it as a Guard or a Guest.
func Manifold() dependency.Manifold {
	return dependency.Manifold{
		Start: func(dependency.Context) (worker.Worker, error) {
			return &fortress{changed: make(chan struct{})}, nil
		},
		Output: func(in worker.Worker, out any) error {
			f, ok := in.(*fortress)
			if !ok {
				return errors.Errorf("cannot output a fortress: the worker is a %T", in)
			}
			switch out := out.(type) {
			case *Guard:
				*out = f
			case *Guest:
				*out = f
			default:
				return errors.Errorf("cannot output a fortress into %T: use a *Guard or a *Guest", out)
			}
			return nil
		},
	}
}

type fortress struct {
	mu       sync.Mutex
	unlocked bool
	dying    bool
	visits   int
	changed  chan struct{} // closed and replaced on each update
}

func (f *fortress) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	close(f.changed)
	f.changed = make(chan struct{})
}

// await calls try, with the lock held, after each update until it is done.
func (f *fortress) await(abort Abort, try func() (done bool, err error)) error {
	for {
		f.mu.Lock()
		done, err := try()
		changed := f.changed
		f.mu.Unlock()
		if done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-abort:
			return ErrAborted
		}
	}
}

func (f *fortress) setUnlocked(unlocked bool) (err error) {
	f.update(func() {
		if f.dying {
			err = ErrShutdown
		} else {
			f.unlocked = unlocked
		}
	})
	return err
}

func (f *fortress) Unlock() error { return f.setUnlocked(true) }

func (f *fortress) Lockdown(abort Abort) error {
	if err := f.setUnlocked(false); err != nil {
		return err
	}
	return f.await(abort, func() (bool, error) {
		if f.unlocked {
			return false, errors.New("cannot lock down the fortress: it was unlocked meanwhile")
		}
		return f.visits == 0, nil
	})
}

func (f *fortress) Visit(visit Visit, abort Abort) error {
	err := f.await(abort, func() (bool, error) {
		if f.dying {
			return false, ErrShutdown
		}
		if f.unlocked {
			f.visits++
		}
		return f.unlocked, nil
	})
	if err != nil {
		return err
	}
	defer f.update(func() { f.visits-- })
	return visit()
}

func (f *fortress) Kill() { f.update(func() { f.dying = true }) }

func (f *fortress) Wait() error {
	return f.await(nil, func() (bool, error) { return f.dying && f.visits == 0, nil })
}

func (f *fortress) Report() map[string]any {
	f.mu.Lock()
	defer f.mu.Unlock()
	return map[string]any{"locked": !f.unlocked, "visits": f.visits}
}
