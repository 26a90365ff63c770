package metering

import (
	"context"
	"time"

	"github.com/google/uuid"
	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/charm"
	"github.com/grigri-dev/grigri/internal/procgroup"
	"github.com/grigri-dev/grigri/internal/uniter/runner"
)

const (
	collectHook     = "collect-metrics"
	collectInterval = 5 * time.Minute
)

// Collector runs collect-metrics. It outlives its workers, so that a restart does not bring the next run forward.
type Collector struct {
	Clock  clock.Clock
	Logger loggo.Logger

	// The last run ended at ran, in this opening of the charm directory.
	ran     time.Time
	opening int
}

// Run collects whenever dir opens and then at each interval, until ctx ends.
func (c *Collector) Run(ctx context.Context, dir *CharmDir, spool *Spool) error {
	for {
		opening := dir.currentOpening()
		if opening == c.opening {
			if err := sleepUntil(ctx, c.Clock, c.ran.Add(collectInterval)); err != nil {
				return err
			}
		}
		metrics, err := c.collect(ctx, dir)
		if failure, failed := errors.AsType[*runner.Failure](err); failed {
			c.Logger.Warningf("hook %q failed: %v", collectHook, failure)
		} else if err != nil {
			return awaitStop(ctx, err)
		}
		c.ran, c.opening = c.Clock.Now(), opening
		if len(metrics) == 0 {
			continue
		}
		if err := spool.Add(agentapi.MetricBatch{UUID: uuid.NewString(), Created: c.ran.UTC(), Metrics: metrics}); err != nil {
			return err
		}
	}
}

func (c *Collector) collect(ctx context.Context, dir *CharmDir) (metrics []agentapi.Metric, _ error) {
	err := dir.visit(ctx, func(ctx context.Context, ch Charm) error {
		tools, err := ch.run(ctx, c.Clock, hookRun{name: collectHook, metrics: ch.Metrics, track: func(procgroup.Group) error { return nil }})
		if err != nil {
			return err
		}
		if ch.Metrics[charm.MetricUnits] != "" {
			if err := tools.AddMetrics(agentapi.Metric{Key: charm.MetricUnits, Value: "1"}); err != nil {
				c.Logger.Warningf("leaving out %s: %v", charm.MetricUnits, err)
			}
		}
		metrics = tools.Metrics()
		return nil
	})
	return metrics, err
}

func sleepUntil(ctx context.Context, clock clock.Clock, t time.Time) error {
	timer := clock.NewAlarm(t)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-timer.Chan():
		return nil
	}
}
