package metering

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/atomicfile"
	"github.com/grigri-dev/grigri/internal/machinelock"
	"github.com/grigri-dev/grigri/internal/uniter/runner"
)

const (
	meterHook = "meter-status-changed"

	amberAfter   = 5 * time.Minute
	redAfter     = 15 * time.Minute
	isolatedInfo = "unit agent has been disconnected"
)

// Meter runs meter-status-changed. It outlives its workers, so that their restarts do not prolong the grace periods.
type Meter struct {
	Agent  agent.Agent
	Clock  clock.Clock
	Logger loggo.Logger
	// Undisturbed runs each hook, and may delay a stop until that has ended.
	Undisturbed func(ctx context.Context, work func() error) error

	// isolated is when the controller was lost, or zero.
	isolated time.Time
}

// Follow tells the charm of each status that the controller gives, until ctx ends.
func (m *Meter) Follow(ctx context.Context, dir *CharmDir, watch agentapi.Watch[agentapi.MeterStatus]) error {
	m.isolated = time.Time{}
	return awaitStop(ctx, watch.Each(ctx, func(status agentapi.MeterStatus) error { return m.announce(ctx, dir, status) }))
}

// Isolate is Follow for a unit with no controller: the status turns amber, and then red.
func (m *Meter) Isolate(ctx context.Context, dir *CharmDir) error {
	if m.isolated.IsZero() {
		m.isolated = m.Clock.Now()
		m.Logger.Infof("without the controller, the meter status turns amber in %v and red in %v", amberAfter, redAfter)
	}
	for _, step := range []struct {
		after time.Duration
		code  string
	}{{amberAfter, agentapi.MeterAmber}, {redAfter, agentapi.MeterRed}} {
		if err := sleepUntil(ctx, m.Clock, m.isolated.Add(step.after)); err != nil {
			return err
		}
		// Losing the controller never improves a status.
		if step.code == agentapi.MeterAmber && m.announced().Code == agentapi.MeterRed {
			continue
		}
		if err := m.announce(ctx, dir, agentapi.MeterStatus{Code: step.code, Info: isolatedInfo}); err != nil {
			return awaitStop(ctx, err)
		}
	}
	<-ctx.Done()
	return ctx.Err()
}

func (m *Meter) path() string {
	return filepath.Join(m.Agent.CurrentConfig().Dir(), "state", "meter-status.json")
}

// announced is the status that the charm last heard. If its file is damaged, it is
// none, so that the charm hears the present one again.
func (m *Meter) announced() (status agentapi.MeterStatus) {
	data, err := os.ReadFile(m.path())
	if errors.Is(err, os.ErrNotExist) {
		return agentapi.MeterStatus{Code: agentapi.MeterGreen}
	} else if json.Unmarshal(data, &status) != nil {
		return agentapi.MeterStatus{}
	}
	return status
}

// announce runs the hook under the machine lock, if status is news. A hook that
// is interrupted runs again, and one that fails does not.
func (m *Meter) announce(ctx context.Context, dir *CharmDir, status agentapi.MeterStatus) error {
	if status == m.announced() {
		return nil
	}
	return m.Undisturbed(ctx, func() error {
		return dir.visit(ctx, func(ctx context.Context, ch Charm) error {
			lock := machinelock.New(m.Agent.CurrentConfig().Paths.DataDir, m.Clock)
			held, err := lock.For(ch.Unit, "to run a hook").Acquire(ctx, func(machinelock.Holder) error { return nil })
			if err != nil {
				return causeOr(ctx, err)
			}
			defer held.Release()
			if err := held.Announce(ch.Unit, "running "+meterHook+" hook"); err != nil {
				return errors.Trace(err)
			}
			variables := map[string]string{"JUJU_METER_STATUS": status.Code, "JUJU_METER_INFO": status.Info}
			_, err = ch.run(ctx, m.Clock, hookRun{name: meterHook, variables: variables, track: held.SetProcesses})
			if failure, failed := errors.AsType[*runner.Failure](err); failed {
				m.Logger.Warningf("hook %q failed: %v", meterHook, failure)
			} else if err != nil {
				return err
			}
			m.Logger.Infof("the meter status is %s", status.Code)
			data, err := json.Marshal(status)
			if err == nil {
				err = atomicfile.Write(m.path(), data, 0o600)
			}
			return errors.Annotate(err, "cannot save the meter status")
		})
	})
}

func causeOr(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
