package common

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
)

const (
	// FailureReporterName is in the sets of machines, units and models.
	FailureReporterName = "failure-reporter"
	// crashLoop is how many failures in a row are worth an operator's attention.
	crashLoop = 3
	// failurePoll is how often the report is read while any worker is failing.
	failurePoll = time.Second
)

// watchedEngine is an engine's report, with a bell that its workers' failures ring.
type watchedEngine struct {
	dependency.Reporter
	bell chan struct{}
}

func (w watchedEngine) ring() {
	select {
	case w.bell <- struct{}{}:
	default:
	}
}

// onFailure adds to a manifold's filter, and changes none of its answers.
func onFailure(filter dependency.FilterFunc, failed func()) dependency.FilterFunc {
	return func(err error) error {
		if filter != nil {
			err = filter(err)
		}
		if err != nil && !errors.Is(err, dependency.ErrMissing) && !errors.Is(err, dependency.ErrBounce) && !errors.Is(err, dependency.ErrUninstall) && gravity(err) == 0 {
			failed()
		}
		return err
	}
}

// FailureReporter tells the controller, for "grigri why", which workers of a
// machine's or unit's engine keep failing. It sleeps while none fails. self
// must be the one that StartEngine gave.
func FailureReporter(env Env, self dependency.Reporter) dependency.Manifold {
	return failureReporter(env, self, agentapi.NewEngines)
}

// ModelFailureReporter is FailureReporter for a model's engine, on the responsible controller.
func ModelFailureReporter(env Env, self dependency.Reporter) dependency.Manifold {
	return failureReporter(env, self, agentapi.NewModelEngines)
}

func failureReporter(env Env, self dependency.Reporter, newClient func(agentapi.Caller) agentapi.Engines) dependency.Manifold {
	watched, _ := self.(watchedEngine)
	return engine.Manifold1(APICaller, func(ctx context.Context, conn *api.Conn) error {
		return reportFailures(ctx, watched, newClient(conn).SetFailing, env.Clock)
	})
}

func reportFailures(ctx context.Context, self watchedEngine, send func(context.Context, []agentapi.FailingWorker) error, clk clock.Clock) error {
	// What an earlier run left is out of date, and a failure may predate this one.
	if err := send(ctx, nil); err != nil {
		return errors.Annotate(err, "cannot report failing workers")
	}
	var sent []agentapi.FailingWorker
	for {
		var failing []agentapi.FailingWorker
		all := failures(self.Report())
		for _, w := range all {
			if i := slices.IndexFunc(sent, func(old agentapi.FailingWorker) bool { return old.Name == w.Name }); i >= 0 {
				w.Since = sent[i].Since
			}
			if w.Failures >= crashLoop && w.Name != FailureReporterName {
				failing = append(failing, w)
			}
		}
		if !slices.Equal(failing, sent) {
			if err := send(ctx, failing); err != nil {
				return errors.Annotate(err, "cannot report failing workers")
			}
			sent = failing
		}
		if len(all) == 0 {
			select {
			case <-self.bell:
			case <-ctx.Done():
				return nil
			}
		}
		// The bell rings before the engine has counted the failure.
		timer := clk.NewTimer(failurePoll)
		select {
		case <-timer.Chan():
		case <-ctx.Done():
			timer.Stop()
			return nil
		}
	}
}

// failures returns the workers in an engine's report that are down after a failure.
func failures(report map[string]any) []agentapi.FailingWorker {
	manifolds, _ := report[dependency.KeyManifolds].(map[string]any)
	var found []agentapi.FailingWorker
	for _, name := range slices.Sorted(maps.Keys(manifolds)) {
		entry, _ := manifolds[name].(map[string]any)
		count, _ := entry[dependency.KeyFailures].(int)
		if _, heldUp := entry[dependency.KeyWaitingFor]; count == 0 || heldUp {
			continue
		}
		text := func(key string) string {
			value, _ := entry[key].(string)
			return value
		}
		w := agentapi.FailingWorker{Name: name, Failures: count}
		w.Error, _, _ = strings.Cut(text(dependency.KeyLastError), "\n")
		w.Since, _ = time.Parse(time.DateTime, text(dependency.KeyLastErrorTime))
		w.NextAttempt, _ = time.Parse(time.DateTime, text(dependency.KeyNextAttempt))
		found = append(found, w)
	}
	return found
}
