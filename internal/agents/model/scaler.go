package model

import (
	"context"
	stderrors "errors"
	"strings"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
)

// rollCall is how often the scaler looks for units whose agents are away.
const rollCall = 10 * time.Second

// applicationScaler adds units to applications that are below their minimum. It
// times each absence itself, so that agents get the whole timeout to find a
// controller that has just returned or taken over.
func applicationScaler(logger loggo.Logger) dependency.Manifold {
	return engine.Manifold2(common.APICaller, clockKey, func(ctx context.Context, conn *api.Conn, clock clock.Clock) error {
		s := scaler{controller: agentapi.NewScaler(conn), clock: clock, logger: logger}
		return common.EachAndEvery(ctx, clock, rollCall, s.controller.Watch(), func(minimums agentapi.Minimums) error {
			return s.scale(ctx, minimums)
		})
	})
}

type scaler struct {
	controller  agentapi.Scaler
	clock       clock.Clock
	logger      loggo.Logger
	absentSince map[string]time.Time
}

func (s *scaler) scale(ctx context.Context, minimums agentapi.Minimums) error {
	var absent map[string][]string
	if len(minimums.Applications) > 0 && minimums.LostAfter > 0 {
		var err error
		if absent, err = s.controller.Absent(ctx); err != nil {
			return errors.Annotate(err, "cannot tell which units are lost")
		}
	}
	lost := s.overdue(absent, minimums.LostAfter)
	var failures []error
	for name, minimum := range minimums.Applications {
		if minimum.Alive-len(lost[name]) >= minimum.Wanted {
			continue
		}
		added, err := s.controller.Scale(ctx, agentapi.ScaleArgs{Application: name, Lost: lost[name]})
		if len(added) > 0 {
			s.logger.Infof("added %s to keep the minimum of %d; lost units: %d", strings.Join(added, ", "), minimum.Wanted, len(lost[name]))
		}
		failures = append(failures, err)
	}
	return stderrors.Join(failures...)
}

// overdue notes which units are absent now, and returns those that have been at every roll call for the timeout.
func (s *scaler) overdue(absent map[string][]string, timeout time.Duration) map[string][]string {
	now, since, lost := s.clock.Now(), map[string]time.Time{}, map[string][]string{}
	for application, units := range absent {
		for _, unit := range units {
			first, known := s.absentSince[unit]
			if !known {
				first = now
			}
			if since[unit] = first; now.Sub(first) >= timeout {
				lost[application] = append(lost[application], unit)
			}
		}
	}
	s.absentSince = since
	return lost
}
