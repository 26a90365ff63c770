package uniter

import (
	"math/rand/v2"
	"time"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/uniter/resolver"
)

// schedule says when the hooks that time causes are due. A zero time is never.
type schedule struct {
	updateStatus, retry time.Time

	// What each was planned from.
	interval time.Duration
	strategy agentapi.RetryStrategy
}

// plan sets the times that are missing, or whose settings have changed.
func (s *schedule) plan(now time.Time, interval time.Duration, strategy agentapi.RetryStrategy, pending *resolver.Pending) {
	if interval > 0 && (s.updateStatus.IsZero() || interval != s.interval) {
		s.updateStatus, s.interval = now.Add(jitter(interval)), interval
	}
	if pending == nil || !pending.Failed || pending.Cancelled || !strategy.Enabled {
		s.retry = time.Time{}
	} else if s.retry.IsZero() || strategy != s.strategy {
		delay := strategy.Min
		for n := 1; n < pending.Failures && delay < strategy.Max; n++ {
			delay *= 2
		}
		s.retry, s.strategy = now.Add(min(jitter(delay), strategy.Max)), strategy
	}
}

// hookRan has any hook absorb the retry, and an update-status that is already due.
func (s *schedule) hookRan(now time.Time) {
	s.retry = time.Time{}
	if due(s.updateStatus, now) {
		s.updateStatus = time.Time{}
	}
}

func due(at, now time.Time) bool { return !at.IsZero() && !at.After(now) }

// jitter moves d by up to a fifth either way, to keep a fleet out of step.
func jitter(d time.Duration) time.Duration {
	return time.Duration(float64(d) * (0.8 + 0.4*rand.Float64()))
}
