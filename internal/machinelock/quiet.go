package machinelock

import (
	"context"
	"os"
	"syscall"
	"time"

	"github.com/juju/errors"
)

const (
	workPoll = 50 * time.Millisecond
	// workGrace is how long Quiet keeps hooks waiting for work that needs no machine lock.
	workGrace = 2 * time.Second
)

// Working marks a hook or task as unfinished, from before it starts until its
// outcome is saved. Any number may be at once. Take any other lock first.
func (l Lock) Working(ctx context.Context) (done func(), _ error) {
	for {
		if held, err := l.tryWork(ctx, syscall.LOCK_SH); err != nil {
			return nil, err
		} else if held != nil {
			return held.Release, nil
		}
	}
}

// Quiet is Acquire and Announce for one who is to stop the agent: it also waits
// until nothing is Working, and lets nothing start until release is called.
func (l Lock) Quiet(ctx context.Context, name, purpose string, waiting func(Holder) error) (release func(), _ error) {
	for {
		held, err := l.For(name, purpose).Acquire(ctx, waiting)
		if err != nil {
			return nil, err
		}
		// On a full disk, waiters merely go without a name.
		_ = held.Announce(name, purpose)
		work, err := l.tryWork(ctx, syscall.LOCK_EX)
		if work != nil {
			return func() { work.Release(); held.Release() }, nil
		}
		// The work may itself be waiting for the machine lock, through juju-exec.
		held.Release()
		if err == nil {
			err = waiting(Holder{Name: "a task", Purpose: "running beside the hooks"})
		}
		if err != nil {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-l.clock.After(noticeInterval):
		}
	}
}

// tryWork returns nil if the lock on work is not to be had within workGrace.
func (l Lock) tryWork(ctx context.Context, how int) (*Held, error) {
	file, err := os.OpenFile(l.path+"-work", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, errors.Annotate(err, "cannot open the machine lock")
	}
	held := &Held{file: file, clock: l.clock}
	for waited := time.Duration(0); waited < workGrace && ctx.Err() == nil; waited += workPoll {
		if err := held.flock(how | syscall.LOCK_NB); err == nil {
			return held, nil
		} else if !errors.Is(err, syscall.EWOULDBLOCK) {
			held.Release()
			return nil, errors.Annotate(err, "cannot take the machine lock")
		}
		select {
		case <-ctx.Done():
		case <-l.clock.After(workPoll):
		}
	}
	held.Release()
	return nil, ctx.Err()
}
