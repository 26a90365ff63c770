package unit

import (
	"context"
	"sync"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/uniter/remotestate"
	"github.com/grigri-dev/grigri/worker"
)

const leadershipKey engine.Key[*tracker] = leadershipTrackerName

const (
	leaseDuration = time.Minute
	// promise is how long a true is-leader holds. ops caches the answer that long.
	promise = 30 * time.Second
	// renewAfter leaves slack, so that is-leader seldom has to ask the controller.
	renewAfter = 25 * time.Second
	// refusalPause spaces the claims of a unit that cannot have even a vacant lease.
	refusalPause = time.Second
)

// leadershipTracker claims the leadership of the unit's application whenever it is vacant, and keeps it.
func leadershipTracker(env common.Env) dependency.Manifold {
	return dependency.Manifold{
		Inputs: []string{common.AgentName, common.APICallerName},
		Output: engine.Output[*tracker](),
		Filter: remotestate.TerminateIfGone,
		Start: func(inputs dependency.Context) (worker.Worker, error) {
			conn, err := common.APICaller.Get(inputs)
			if err != nil {
				return nil, err
			}
			return newTracker(agentapi.NewLeadership(conn), env.Clock, env.Logger("leadership")), nil
		},
	}
}

type lease interface {
	Claim(context.Context, time.Duration) (granted bool, err error)
	WaitVacant(context.Context) error
	Release(context.Context) error
}

// tracker keeps its lease when it stops, so that a restart does not move leadership.
type tracker struct {
	worker.Worker
	lease  lease
	clock  clock.Clock
	logger loggo.Logger
	role   remotestate.Value[bool]
	// resigned ends the wait for a renewal, so that the unit can be given the lease back at once.
	resigned chan struct{}

	mu sync.Mutex
	// asked is when the latest claim that was answered was sent. The lease is counted from then.
	asked  time.Time
	leader bool
}

func newTracker(lease lease, clk clock.Clock, logger loggo.Logger) *tracker {
	t := &tracker{lease: lease, clock: clk, logger: logger, resigned: make(chan struct{}, 1)}
	t.Worker = worker.Go(t.run)
	return t
}

func (t *tracker) run(ctx context.Context) error {
	for wasVacant := false; ; {
		if err := t.claim(ctx); err != nil {
			return err
		}
		leader, asked := t.latest()
		var pause time.Duration
		if leader {
			pause = asked.Add(renewAfter).Sub(t.clock.Now())
		} else if wasVacant {
			pause = refusalPause
		}
		if pause > 0 {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-t.clock.After(pause):
			case <-t.resigned:
			}
		}
		if wasVacant = !leader; wasVacant {
			if err := t.lease.WaitVacant(ctx); err != nil {
				return errors.Annotate(err, "cannot wait for leadership")
			}
		}
	}
}

func (t *tracker) claim(ctx context.Context) error {
	asked := t.clock.Now()
	granted, err := t.lease.Claim(ctx, leaseDuration)
	if err != nil {
		return errors.Annotate(err, "cannot claim leadership")
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if asked.Before(t.asked) {
		return nil
	}
	if granted != t.leader || t.asked.IsZero() {
		t.logger.Infof("this unit is the leader: %t", granted)
		t.role.Set(granted)
	}
	t.leader, t.asked = granted, asked
	return nil
}

func (t *tracker) latest() (leader bool, asked time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.leader, t.asked
}

// Role is true while the unit holds the lease.
func (t *tracker) Role() *remotestate.Value[bool] { return &t.role }

// IsLeader says yes only with the promised time left on the lease, which it renews if need be.
func (t *tracker) IsLeader(ctx context.Context) (bool, error) {
	for {
		leader, asked := t.latest()
		if !leader || t.since(asked) <= leaseDuration-promise {
			return leader, nil
		}
		if err := t.claim(ctx); err != nil {
			return false, err
		}
	}
}

// since is the longer of the time that has elapsed and that by the date. The
// first stands still while a host is suspended, and the second can be set back.
func (t *tracker) since(then time.Time) time.Duration {
	now := t.clock.Now()
	return max(now.Sub(then), now.Round(0).Sub(then))
}

// Resign hands the lease over. No hook may be running, since one may have been promised it.
func (t *tracker) Resign(ctx context.Context) error {
	t.stepDown()
	t.logger.Infof("handing over leadership")
	err := t.lease.Release(ctx)
	// A renewal sent meanwhile may be granted just ahead of the release, and must not count.
	t.stepDown()
	select {
	case t.resigned <- struct{}{}:
	default:
	}
	return errors.Annotate(err, "cannot hand over leadership")
}

func (t *tracker) stepDown() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.leader, t.asked = false, t.clock.Now()
	t.role.Set(false)
}

// Report says whether the unit leads, and until when at least.
func (t *tracker) Report() map[string]any {
	leader, asked := t.latest()
	if !leader {
		return map[string]any{"leader": false}
	}
	return map[string]any{"leader": true, "held-until": asked.Add(leaseDuration).UTC().Format(time.RFC3339)}
}
