// Package metering runs a charm's collect-metrics and meter-status-changed hooks beside
// the uniter, and keeps the metrics until they are sent.
//
// It promises that neither hook runs while the charm is being replaced, and that
// the spool is bounded and survives a restart.
package metering

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/procgroup"
	"github.com/grigri-dev/grigri/internal/uniter/hookcontext"
	"github.com/grigri-dev/grigri/internal/uniter/runner"
)

// hookLimit is the longest that either hook may run.
const hookLimit = 5 * time.Minute

const errShut = errors.ConstError("the charm directory is shut")

// Charm is what it takes to run a started charm's hooks.
type Charm struct {
	Unit, Dir   string
	Metrics     charm.Metrics
	Environment map[string]string
	// Logger returns the logger for a hook's output, or for juju-log.
	Logger func(name string) loggo.Logger
}

// CharmDir is a fortress that the uniter keeps open while it has a started charm with
// metrics. It stays as it is when the uniter stops. The zero value is shut.
type CharmDir struct {
	mu      sync.Mutex
	charm   *Charm
	opening int
	changed chan struct{}
	visits  sync.WaitGroup
}

// IsOpen also returns a channel that is closed when the answer changes.
func (d *CharmDir) IsOpen() (bool, <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.charm != nil, d.nextChange()
}

func (d *CharmDir) nextChange() <-chan struct{} {
	if d.changed == nil {
		d.changed = make(chan struct{})
	}
	return d.changed
}

// Open lets hooks run, or updates what they are given.
func (d *CharmDir) Open(ch Charm) { d.set(&ch) }

// Shut ends any hook that is running, and returns once it has gone.
func (d *CharmDir) Shut() {
	d.set(nil)
	d.visits.Wait()
}

func (d *CharmDir) set(ch *Charm) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if (ch == nil) != (d.charm == nil) {
		d.opening++
		if d.changed != nil {
			close(d.changed)
			d.changed = nil
		}
	}
	d.charm = ch
}

// currentOpening differs after the directory has been shut or opened.
func (d *CharmDir) currentOpening() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.opening
}

// visit calls fn with a context that ends when the directory shuts.
func (d *CharmDir) visit(ctx context.Context, fn func(context.Context, Charm) error) error {
	d.mu.Lock()
	ch, shut := d.charm, d.nextChange()
	if ch == nil {
		d.mu.Unlock()
		return errShut
	}
	d.visits.Add(1)
	d.mu.Unlock()
	defer d.visits.Done()

	ctx, evict := context.WithCancelCause(ctx)
	defer evict(nil)
	go func() {
		select {
		case <-shut:
			evict(errShut)
		case <-ctx.Done():
		}
	}()
	return fn(ctx, *ch)
}

// hookRun is one run of a hook.
type hookRun struct {
	name      string
	variables map[string]string
	// metrics are those that the hook may add.
	metrics charm.Metrics
	track   func(procgroup.Group) error
}

// run returns a *runner.Failure if the charm is to blame. A missing hook succeeds.
func (ch Charm) run(ctx context.Context, clock clock.Clock, h hookRun) (*hookcontext.Context, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer clock.AfterFunc(hookLimit, func() { stop(&runner.Failure{Reason: "it ran for over " + hookLimit.String()}) }).Stop()

	environment := map[string]string{}
	maps.Copy(environment, ch.Environment)
	maps.Copy(environment, h.variables)
	environment["JUJU_HOOK_NAME"] = h.name
	tools := hookcontext.New(hookcontext.Config{Unit: ch.Unit, Restricted: true, Metrics: h.metrics, Logger: ch.Logger("juju-log")})
	err := runner.Process{
		CharmDir: ch.Dir, DispatchPath: "hooks/" + h.name, Environment: environment,
		Context: tools, Logger: ch.Logger(h.name), Clock: clock, Track: h.track,
	}.Run(ctx)
	if errors.Is(err, runner.ErrNoEntryPoint) {
		err = nil
	}
	return tools, err
}

// awaitStop is for a worker that finds the directory shut, and so is about to be stopped.
func awaitStop(ctx context.Context, err error) error {
	if errors.Is(err, errShut) {
		<-ctx.Done()
		return ctx.Err()
	}
	return err
}
