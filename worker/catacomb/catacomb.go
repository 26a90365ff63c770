// Package catacomb ties the life of a worker to the lives of the workers that
// it owns.
//
// A worker embeds a Catacomb, starts its loop with Invoke, and hands each
// child to Add. If a child fails, so does the parent; when the parent stops,
// so do the children; and Wait returns only after all of them have finished.
package catacomb

import (
	"context"
	"fmt"
	"sync"

	"github.com/juju/errors"
	"gopkg.in/tomb.v2"

	"github.com/grigri-dev/grigri/worker"
)

// Plan says what to run in a Catacomb.
type Plan struct {
	// Site is the Catacomb, which must not have been used before.
	Site *Catacomb
	// Work is the worker's loop. When it returns, the Catacomb is killed with
	// its error. A panic counts as an error.
	Work func() error
	// Init holds children to adopt before Work runs.
	Init []worker.Worker
}

// Validate returns an errors.NotValid if the plan has a nil in it.
func (plan Plan) Validate() error {
	if plan.Site == nil {
		return errors.NotValidf("nil Site")
	}
	if plan.Work == nil {
		return errors.NotValidf("nil Work")
	}
	for i, w := range plan.Init {
		if w == nil {
			return errors.NotValidf("nil Init item %d", i)
		}
	}
	return nil
}

// Invoke runs the plan. It takes over the Init workers whatever happens, so if
// it returns an error they have been stopped.
func Invoke(plan Plan) error {
	err := plan.Validate()
	if err == nil {
		err = plan.Site.start(plan)
	}
	if err != nil {
		for _, w := range plan.Init {
			if w != nil {
				_ = worker.Stop(w) // The bad plan is the error that matters.
			}
		}
	}
	return errors.Trace(err)
}

// Catacomb tracks a worker's loop and its children. The zero value is ready
// for Invoke, and must not be copied afterwards.
type Catacomb struct {
	tomb     tomb.Tomb
	children sync.WaitGroup

	mu     sync.Mutex
	used   bool
	closed bool  // no more children may be adopted
	stuck  error // the first worker.ErrStuck
}

func (c *Catacomb) start(plan Plan) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.used {
		return errors.Errorf("catacomb %p has already been used", c)
	}
	c.used = true
	for _, w := range plan.Init {
		c.adopt(w)
	}
	c.tomb.Go(func() error {
		c.Kill(worker.Go(func(context.Context) error { return plan.Work() }).Wait())
		c.mu.Lock()
		c.closed = true
		c.mu.Unlock()
		c.children.Wait()
		return nil
	})
	return nil
}

// Add adopts a child. If the Catacomb is already dying, Add stops the child
// and returns its error, or else ErrDying.
func (c *Catacomb) Add(w worker.Worker) error {
	c.mu.Lock()
	alive := !c.closed && c.tomb.Alive()
	if alive {
		c.adopt(w)
	}
	c.mu.Unlock()
	if alive {
		return nil
	}
	if err := worker.Stop(w); err != nil {
		return errors.Trace(err)
	}
	return c.ErrDying()
}

func (c *Catacomb) adopt(w worker.Worker) {
	finished := make(chan struct{})
	c.children.Go(func() {
		defer close(finished)
		if err := w.Wait(); err != nil {
			c.Kill(err)
		}
	})
	c.children.Go(func() {
		select {
		case <-c.Dying():
			w.Kill()
		case <-finished:
		}
	})
}

// Kill starts the Catacomb's death. The first error that is not nil becomes
// its result; its own ErrDying leaves the result as it is.
func (c *Catacomb) Kill(err error) {
	var dying dyingError
	switch {
	case errors.As(err, &dying) && dying.site == c:
		err = nil
	case dying.site != nil:
		err = errors.New("bad catacomb Kill: other catacomb's ErrDying")
	case errors.Is(err, tomb.ErrDying):
		err = errors.New("bad catacomb Kill: tomb.ErrDying")
	case errors.Is(err, tomb.ErrStillAlive):
		err = errors.New("bad catacomb Kill: tomb.ErrStillAlive")
	case errors.Is(err, worker.ErrStuck):
		c.mu.Lock()
		if c.stuck == nil {
			c.stuck = err
		}
		c.mu.Unlock()
	}
	c.tomb.Kill(err)
}

// Wait blocks until Work and every child have finished, and returns the first
// error. If a later one was a worker.ErrStuck, the result is that as well.
func (c *Catacomb) Wait() error {
	err := c.tomb.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stuck != nil && !errors.Is(err, worker.ErrStuck) {
		return fmt.Errorf("%w; %w", err, c.stuck)
	}
	return err
}

// Dying returns a channel that closes when the Catacomb is killed.
func (c *Catacomb) Dying() <-chan struct{} { return c.tomb.Dying() }

// Dead returns a channel that closes when Wait would return.
func (c *Catacomb) Dead() <-chan struct{} { return c.tomb.Dead() }

// Err returns why the Catacomb was killed, or tomb.ErrStillAlive.
func (c *Catacomb) Err() error { return c.tomb.Err() }

// Context returns a child of parent that ends when the Catacomb is killed.
func (c *Catacomb) Context(parent context.Context) context.Context { return c.tomb.Context(parent) }

// ErrDying is what Work returns when it has seen Dying close.
func (c *Catacomb) ErrDying() error {
	if c.tomb.Alive() {
		return errors.New("bad catacomb ErrDying: still alive")
	}
	return dyingError{c}
}

type dyingError struct{ site *Catacomb }

func (e dyingError) Error() string { return fmt.Sprintf("catacomb %p is dying", e.site) }
