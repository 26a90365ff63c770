// Package storageprovisioner is the loop behind both storage-provisioner
// workers: a machine's, and a model's.
//
// It works on each storage instance apart, so one that is stuck holds up no
// other, and it reports every failure with the time of the next try. It keeps
// nothing of its own, so a restart is always safe.
package storageprovisioner

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/internal/agentapi"
)

const (
	minRetryDelay = 10 * time.Second
	maxRetryDelay = 5 * time.Minute
	// attemptTimeout turns a disk or a cloud that hangs into a problem that status shows.
	attemptTimeout = 5 * time.Minute
)

// Backend makes and destroys storage. Each method can be repeated, and the last
// two are safe if the first never ran.
type Backend interface {
	Attach(context.Context, agentapi.StorageTask) (agentapi.Placed, error)
	Detach(context.Context, agentapi.StorageTask) error
	Destroy(context.Context, agentapi.StorageTask) error
}

// Controller gives the tasks and takes their outcomes.
type Controller interface {
	Watch() agentapi.Watch[[]agentapi.StorageTask]
	Report(context.Context, agentapi.StorageReport) error
}

// Provisioner carries out the controller's tasks with the backend.
type Provisioner struct {
	Controller Controller
	Backend    Backend
	Clock      clock.Clock
	Logger     loggo.Logger
}

// job is the work on one task.
type job struct {
	task   agentapi.StorageTask
	cancel context.CancelFunc
	done   chan struct{}
}

// Run works until ctx ends or the controller fails.
func (p Provisioner) Run(ctx context.Context) error {
	ctx, fail := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	jobs := map[string]*job{}
	fail(p.Controller.Watch().Each(ctx, func(tasks []agentapi.StorageTask) error {
		next := make(map[string]*job, len(tasks))
		for _, task := range tasks {
			previous := jobs[task.ID]
			if next[task.ID] = previous; previous != nil && previous.task == task {
				continue
			}
			ctx, cancel := context.WithCancel(ctx)
			j := &job{task: task, cancel: cancel, done: make(chan struct{})}
			next[task.ID] = j
			running.Go(func() {
				defer close(j.done)
				if previous != nil {
					<-previous.done
				}
				if err := p.pursue(ctx, task); err != nil && ctx.Err() == nil {
					fail(err)
				}
			})
		}
		for id, j := range jobs {
			if next[id] != j {
				j.cancel()
			}
		}
		jobs = next
		return nil
	}))
	return context.Cause(ctx)
}

// pursue tries a task until it succeeds or ctx ends.
func (p Provisioner) pursue(ctx context.Context, task agentapi.StorageTask) error {
	for delay := minRetryDelay; ctx.Err() == nil; delay = min(2*delay, maxRetryDelay) {
		placed, failure := p.attempt(ctx, task)
		if ctx.Err() != nil {
			break
		}
		report := agentapi.StorageReport{Attachment: task.Attachment, Goal: task.Goal, Placed: placed}
		if failure == nil {
			p.Logger.Infof("storage %s: %s done", task.ID, task.Goal)
			return p.Controller.Report(ctx, report)
		}
		report.Retry = p.Clock.Now().Add(delay).UTC()
		report.Problem = fmt.Sprintf("cannot %s: %.1000s (next try at %s)", task.Goal, failure.Error(), report.Retry.Format("15:04:05Z"))
		p.Logger.Warningf("storage %s: %s", task.ID, report.Problem)
		if err := p.Controller.Report(ctx, report); err != nil {
			return errors.Trace(err)
		}
		timer := p.Clock.NewTimer(delay)
		select {
		case <-timer.Chan():
		case <-ctx.Done():
			timer.Stop()
		}
	}
	return nil
}

func (p Provisioner) attempt(ctx context.Context, task agentapi.StorageTask) (agentapi.Placed, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	switch task.Goal {
	case agentapi.AttachStorage:
		return p.Backend.Attach(ctx, task)
	case agentapi.DetachStorage:
		return agentapi.Placed{}, p.Backend.Detach(ctx, task)
	case agentapi.DestroyStorage:
		return agentapi.Placed{}, p.Backend.Destroy(ctx, task)
	}
	return agentapi.Placed{}, errors.New("this agent's version knows no such step")
}
