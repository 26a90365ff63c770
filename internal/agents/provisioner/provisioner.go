// Package provisioner keeps machines and their instances in step, both for a
// model's cloud and for the containers on one machine.
//
// It keeps nothing of its own, so it may stop at any point. Each machine is worked
// on apart from the others, and whatever holds it up shows in its status.
package provisioner

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/worker"
)

const (
	// Concurrency is how many instances start at once, and how many stop.
	Concurrency = 16

	firstRetry = time.Second
	lastRetry  = 5 * time.Minute
	// Patience is how many attempts may fail before the status is an error,
	// which makes clients that are waiting for the machine give up.
	Patience = 5
)

// Environ is what the workers need of a cloud. A provider.Environ is one.
type Environ interface {
	StartInstance(context.Context, provider.StartParams) (cloud.Instance, error)
	Instances(context.Context) ([]cloud.Instance, error)
	StopInstance(ctx context.Context, id string) error
}

// Config joins some machines to the cloud that has their instances.
type Config struct {
	Agent      agent.Agent
	Controller agentapi.Provisioner
	Environ    Environ
	Clock      clock.Clock
	Logger     loggo.Logger
	// Harvest lets the model's provisioner-harvest-mode destroy instances that have no machine.
	Harvest bool
	// Disown, if set, is told of each instance that is to outlive its machine.
	Disown func(instanceID string) error
}

// New returns a worker that starts an instance for each new machine, and destroys those of dead ones.
func New(config Config) worker.Worker {
	p := &provisioner{Config: config, starting: make(chan struct{}, Concurrency), stopping: make(chan struct{}, Concurrency)}
	p.Worker = worker.Go(p.run)
	return p
}

type provisioner struct {
	worker.Worker
	Config

	// starting and stopping hold a token for each attempt under way.
	starting, stopping chan struct{}
	// doing says, by machine id, what each job is busy with.
	doing sync.Map
	// failing has the ids of the machines whose status shows a failed attempt.
	failing sync.Map
}

// job is the goroutine that works on one machine until its task is done or withdrawn.
type job struct {
	task   agentapi.MachineTask
	ctx    context.Context
	cancel context.CancelFunc
	done   chan struct{}
}

func (p *provisioner) run(ctx context.Context) error {
	if !p.Harvest {
		return p.provision(ctx)
	}
	return together(ctx, p.provision, p.harvest)
}

// together runs two functions until either ends, and returns what that did.
func together(ctx context.Context, a, b func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	ended := make(chan error, 2)
	running.Go(func() { ended <- a(ctx) })
	running.Go(func() { ended <- b(ctx) })
	return <-ended
}

func (p *provisioner) provision(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	jobs := make(map[string]job)
	return p.Controller.WatchTasks().Each(ctx, func(tasks map[string]agentapi.MachineTask) error {
		for id, j := range jobs {
			if _, wanted := tasks[id]; !wanted {
				j.cancel()
				// It stays known until it ends, so that the machine's next job waits for it.
				select {
				case <-j.done:
					delete(jobs, id)
				default:
				}
			}
		}
		for id, task := range tasks {
			previous, known := jobs[id]
			if known && previous.task == task && previous.ctx.Err() == nil {
				continue
			}
			jobCtx, cancel := context.WithCancel(ctx)
			next := job{task: task, ctx: jobCtx, cancel: cancel, done: make(chan struct{})}
			jobs[id] = next
			running.Go(func() {
				defer close(next.done)
				if known {
					previous.cancel()
					<-previous.done
				}
				p.persist(jobCtx, id, task)
			})
		}
		return nil
	})
}

// persist attempts a task until it succeeds or ctx ends, and shows each failure
// in the machine's status.
func (p *provisioner) persist(ctx context.Context, id string, task agentapi.MachineTask) {
	defer p.doing.Delete(id)
	defer p.failing.Delete(id)
	verb, busy, slots, do := "start", status.Allocating, p.starting, p.alone(p.startInstance)
	if task.Remove {
		verb, busy, slots = "stop", status.Running, p.stopping
		do = func(ctx context.Context, id string) error { return p.stopInstance(ctx, id, task.InstanceID) }
		if task.Keep {
			do = p.keepInstance
		}
	} else if task.Reprofile != "" {
		verb, busy = "configure", status.Running
		do = func(ctx context.Context, id string) error { return p.reprofile(ctx, id, task.InstanceID) }
		defer p.clearFailure(ctx, id)
	} else if task.Retries > 0 {
		do = p.alone(p.replaceInstance)
	}
	for failures, delay := 0, firstRetry; ; delay = min(2*delay, lastRetry) {
		if failures == 0 && len(slots) == cap(slots) && task.Reprofile == "" {
			p.show(ctx, id, status.Info{Status: busy, Message: fmt.Sprintf("waiting its turn: %d instances %s at a time", Concurrency, verb)})
		}
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return
		}
		p.doing.Store(id, fmt.Sprintf("attempt %d to %s the instance", failures+1, verb))
		if failures == 0 && busy == status.Allocating {
			p.show(ctx, id, status.Info{Status: busy, Message: "starting the instance"})
		}
		err := p.attempt(ctx, id, do)
		<-slots
		if err == nil || ctx.Err() != nil {
			return
		}
		failures++
		p.failing.Store(id, true)
		info := status.Info{
			Status:  busy,
			Message: fmt.Sprintf("cannot %s the instance: %s (attempt %d; retrying in %v)", verb, provider.Brief(err), failures, delay),
			Data:    map[string]string{status.KeyNextRetry: p.Clock.Now().Add(delay).UTC().Format(time.RFC3339)},
		}
		if failures >= Patience || errors.Is(err, errors.NotValid) || errors.Is(err, errors.NotSupported) {
			info.Status = status.ProvisioningError
		}
		p.Logger.Warningf("machine %s: %s", id, info.Message)
		p.show(ctx, id, info)
		timer := p.Clock.NewTimer(delay)
		select {
		case <-timer.Chan():
		case <-ctx.Done():
			timer.Stop()
			return
		}
	}
}

// attempt runs do as a worker, so that a provider's panic is one machine's error.
func (p *provisioner) attempt(ctx context.Context, id string, do func(context.Context, string) error) error {
	ctx, cancel := context.WithTimeout(ctx, provider.Timeout)
	defer cancel()
	return worker.Go(func(context.Context) error { return do(ctx, id) }).Wait()
}

// show tells the operator about a machine. Failing to must not stop the work on it.
func (p *provisioner) show(ctx context.Context, id string, info status.Info) {
	p.doing.Store(id, info.Message)
	if err := p.Controller.SetInstanceStatus(ctx, id, info); err != nil && ctx.Err() == nil {
		p.Logger.Warningf("%v", err)
	}
}

// showStep tells the operator of a provider's progress, unless that would hide an error.
func (p *provisioner) showStep(ctx context.Context, id, step string) {
	if _, failing := p.failing.Load(id); !failing {
		p.show(ctx, id, status.Info{Status: status.Allocating, Message: step})
	}
}

// Report lists the machines that are being worked on.
func (p *provisioner) Report() map[string]any {
	machines := make(map[string]any)
	p.doing.Range(func(id, doing any) bool {
		machines[id.(string)] = doing
		return true
	})
	if len(machines) == 0 {
		return nil
	}
	return map[string]any{"machines": machines}
}
