// Package singular picks, of several controllers, the one that runs a model's
// workers: its flag is set only on the controller that holds the model's lease.
//
// The flag falls before the lease can lapse. The holder counts its time from
// when it sent each claim, renews after half of it, and gives up after three
// quarters even if the renewal is still in flight. That leaves the last quarter
// for the guarded workers to stop. Stopping does not release the lease, so a
// controller that restarts takes up where it left off.
package singular

import (
	"context"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/worker"
)

// ErrRefresh ends a worker whose flag may no longer be the truth.
const ErrRefresh = errors.ConstError("model responsibility unclear, please retry")

// Facade is the lease, as one claimant sees it. Its calls end when ctx does.
type Facade interface {
	// Claim takes or renews the lease for at least the given time.
	Claim(ctx context.Context, duration time.Duration) (granted bool, err error)
	// WaitVacant returns once nobody else holds the lease.
	WaitVacant(ctx context.Context) error
}

// ManifoldConfig configures Manifold.
type ManifoldConfig struct {
	// Inputs names the manifolds that NewFacade needs.
	Inputs    []string
	NewFacade func(dependency.Context) (Facade, error)
	// Duration is the length of each claim.
	Duration time.Duration
	Clock    clock.Clock
}

func (config ManifoldConfig) validate() error {
	switch {
	case config.NewFacade == nil:
		return errors.NotValidf("nil NewFacade")
	case config.Duration <= 0:
		return errors.NotValidf("lease duration %v", config.Duration)
	case config.Clock == nil:
		return errors.NotValidf("nil Clock")
	}
	return nil
}

// Manifold offers an engine.Flag that is set while this claimant holds the lease.
func Manifold(config ManifoldConfig) dependency.Manifold {
	return dependency.Manifold{
		Inputs: config.Inputs,
		Start:  config.start,
		Output: engine.FlagOutput,
		Filter: engine.BounceOn(ErrRefresh),
	}
}

func (config ManifoldConfig) start(start dependency.Context) (worker.Worker, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	facade, err := config.NewFacade(start)
	if err != nil {
		return nil, errors.Trace(err)
	}
	ctx, cancel := engine.StartContext(start)
	defer cancel()
	l := lease{facade, config.Clock, config.Duration}
	sent := l.clock.Now()
	granted, err := l.claim(ctx, l.safeUntil(sent))
	if err != nil {
		return nil, err
	}
	if !granted {
		return engine.NewFlagWorker(false, worker.Go(l.awaitVacancy)), nil
	}
	return engine.NewFlagWorker(true, worker.Go(func(ctx context.Context) error { return l.keep(ctx, sent) })), nil
}

type lease struct {
	facade   Facade
	clock    clock.Clock
	duration time.Duration
}

// safeUntil is when the holder must stop relying on a claim.
func (l lease) safeUntil(sent time.Time) time.Time { return sent.Add(l.duration - l.duration/4) }

func (l lease) timerFor(when time.Time) clock.Timer { return l.clock.NewTimer(when.Sub(l.clock.Now())) }

// keep renews the lease, which was last claimed at the time sent.
func (l lease) keep(ctx context.Context, sent time.Time) error {
	for {
		renew := l.timerFor(sent.Add(l.duration / 2))
		select {
		case <-ctx.Done():
			renew.Stop()
			return nil
		case <-renew.Chan():
		}
		deadline := l.safeUntil(sent)
		sent = l.clock.Now()
		granted, err := l.claim(ctx, deadline)
		if err != nil {
			return err
		}
		if !granted {
			return ErrRefresh
		}
	}
}

// claim returns by the deadline whatever the facade does. A call that it leaves
// behind has been cancelled, and can at worst prolong a lease that nobody uses.
func (l lease) claim(ctx context.Context, deadline time.Time) (bool, error) {
	timeout := l.timerFor(deadline)
	defer timeout.Stop()
	var granted bool
	call := worker.Go(func(ctx context.Context) (err error) {
		granted, err = l.facade.Claim(ctx, l.duration)
		return err
	})
	defer call.Kill()
	select {
	case <-ctx.Done():
		return false, ctx.Err()
	case <-timeout.Chan():
	case <-worker.Dead(call):
		if err := call.Wait(); err != nil {
			return false, errors.Annotate(err, "cannot claim the lease")
		}
		if l.clock.Now().Before(deadline) {
			return granted, nil
		}
	}
	return false, errors.New("cannot claim the lease: no answer in time to rely on it")
}

func (l lease) awaitVacancy(ctx context.Context) error {
	if err := l.facade.WaitVacant(ctx); err != nil {
		return errors.Annotate(err, "cannot wait for the lease")
	}
	return ErrRefresh
}
