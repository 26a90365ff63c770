package provisioner

import (
	"context"
	"maps"
	"sync/atomic"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/provider"
	"github.com/grigri-dev/grigri/worker"
)

const (
	// The wait between polls doubles from shortPoll while some instance is unsettled.
	shortPoll = time.Second
	longPoll  = 15 * time.Minute
	// pollBatch is how long after a poll changes are gathered for the next.
	pollBatch = 3 * time.Second
	// pollTimeout keeps a provider that hangs from ending all polling.
	pollTimeout = 5 * time.Minute
)

// NewPoller returns a worker that copies instances' addresses and status to their
// machines. One call to the provider covers them all, and with no machines it makes none.
func NewPoller(config Config) worker.Worker {
	p := &poller{Config: config}
	p.Worker = worker.Go(p.run)
	return p
}

type polled = map[string]agentapi.PolledMachine

type poller struct {
	worker.Worker
	Config
	report atomic.Pointer[map[string]any]
}

func (p *poller) run(ctx context.Context) error {
	changes := make(chan polled)
	watch := func(ctx context.Context) error {
		return p.Controller.WatchInstances().Each(ctx, func(machines polled) error {
			select {
			case changes <- machines:
			case <-ctx.Done():
			}
			return nil
		})
	}
	return together(ctx, watch, func(ctx context.Context) error { return p.loop(ctx, changes) })
}

func (p *poller) loop(ctx context.Context, changes <-chan polled) error {
	var (
		machines polled
		plan     pollPlan
		failure  error
	)
	timer := p.Clock.NewTimer(longPoll)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case machines = <-changes:
			plan.changed(p.Clock.Now())
		case <-timer.Chan():
			var settled bool
			settled, failure = p.poll(ctx, machines)
			plan.polled(p.Clock.Now(), settled)
		}
		timer.Reset(plan.next.Sub(p.Clock.Now()))
		report := map[string]any{}
		if len(machines) > 0 {
			report["instances"], report["next-poll"] = len(machines), plan.next.UTC().Format(time.RFC3339)
		}
		if failure != nil {
			report["last-error"] = provider.Brief(failure)
		}
		p.report.Store(&report)
	}
}

func (p *poller) poll(ctx context.Context, machines polled) (settled bool, err error) {
	if len(machines) == 0 {
		return true, nil
	}
	attempt, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	instances, err := p.Environ.Instances(attempt)
	if err == nil {
		settled, err = p.Controller.RecordSightings(attempt, sightings(machines, instances))
	}
	if err != nil && ctx.Err() == nil {
		p.Logger.Warningf("cannot poll instances: %s", provider.Brief(err))
	}
	return settled, errors.Trace(err)
}

func sightings(machines polled, instances []cloud.Instance) []agentapi.Sighting {
	byID := make(map[string]cloud.Instance, len(instances))
	for _, instance := range instances {
		byID[instance.ID] = instance
	}
	var seen []agentapi.Sighting
	for id, machine := range machines {
		instance, listed := byID[machine.InstanceID]
		instance.ID, instance.MachineID = machine.InstanceID, id
		seen = append(seen, agentapi.Sighting{Instance: instance, Missing: !listed})
	}
	return seen
}

// Report says when the next poll is, and why the last one failed.
func (p *poller) Report() map[string]any {
	if report := p.report.Load(); report != nil {
		return maps.Clone(*report)
	}
	return nil
}

// pollPlan decides when to poll.
type pollPlan struct {
	last, next time.Time
	wait       time.Duration
}

// changed brings the next poll forward. It never puts it off, however many changes come.
func (p *pollPlan) changed(now time.Time) {
	p.wait = shortPoll
	soon := now.Add(max(shortPoll, pollBatch-min(now.Sub(p.last), pollBatch)))
	if p.next.IsZero() || soon.Before(p.next) {
		p.next = soon
	}
}

func (p *pollPlan) polled(now time.Time, settled bool) {
	if p.wait = min(2*max(p.wait, shortPoll), longPoll); settled {
		p.wait = longPoll
	}
	p.last, p.next = now, now.Add(p.wait)
}
