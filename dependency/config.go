package dependency

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/juju/errors"
)

// DefaultStopTimeout applies when EngineConfig.StopTimeout is zero.
const DefaultStopTimeout = 20 * time.Second

// Clock is what an Engine needs of a clock.Clock.
type Clock interface {
	Now() time.Time
	After(time.Duration) <-chan time.Time
}

// Logger is what an Engine needs of a loggo.Logger. It must not call the Engine.
type Logger interface {
	Tracef(format string, args ...any)
	Debugf(format string, args ...any)
	Infof(format string, args ...any)
	Errorf(format string, args ...any)
}

// Metrics counts what an Engine does.
type Metrics interface {
	// RecordStart is called each time a worker has started.
	RecordStart(name string)
}

// DefaultMetrics returns Metrics that record nothing.
func DefaultMetrics() Metrics { return noMetrics{} }

type noMetrics struct{}

func (noMetrics) RecordStart(string) {}

// EngineConfig configures an Engine. IsFatal, WorstError, Clock, Metrics and
// Logger are required. The engine calls IsFatal, WorstError and Metrics one
// at a time.
type EngineConfig struct {
	// IsFatal picks the errors that shut the engine down. It sees each result
	// after the manifold's Filter.
	IsFatal IsFatalFunc
	// WorstError ranks fatal errors.
	WorstError WorstErrorFunc
	// Filter translates the engine's own result.
	Filter FilterFunc

	// ErrorDelay is the wait before a restart after an unexpected error.
	ErrorDelay time.Duration
	// BounceDelay is the wait before a restart after ErrBounce or a change of input.
	BounceDelay time.Duration
	// BackoffFactor multiplies the wait for each further error in a row. It is
	// at least 1, or 0 for no backoff.
	BackoffFactor float64
	// BackoffResetTime is how long a worker must run for its earlier errors
	// to be forgotten.
	BackoffResetTime time.Duration
	// MaxDelay, if positive, caps the wait before 10% of jitter is applied.
	MaxDelay time.Duration
	// StopTimeout is how long a worker may take to stop, or an aborted Start
	// to return, before it counts as stuck. Zero means DefaultStopTimeout.
	StopTimeout time.Duration

	Clock   Clock
	Metrics Metrics
	Logger  Logger
}

// Validate returns an error if an Engine cannot run with the config.
func (config *EngineConfig) Validate() error {
	switch {
	case config.IsFatal == nil:
		return errors.New("IsFatal not specified")
	case config.WorstError == nil:
		return errors.New("WorstError not specified")
	case config.ErrorDelay < 0:
		return errors.New("ErrorDelay is negative")
	case config.BounceDelay < 0:
		return errors.New("BounceDelay is negative")
	case config.BackoffFactor != 0 && config.BackoffFactor < 1, math.IsNaN(config.BackoffFactor):
		return errors.Errorf("BackoffFactor %v must be >= 1", config.BackoffFactor)
	case config.BackoffResetTime < 0:
		return errors.New("BackoffResetTime is negative")
	case config.MaxDelay < 0:
		return errors.New("MaxDelay is negative")
	case config.StopTimeout < 0:
		return errors.New("StopTimeout is negative")
	case config.Clock == nil:
		return errors.NotValidf("missing Clock")
	case config.Metrics == nil:
		return errors.NotValidf("missing Metrics")
	case config.Logger == nil:
		return errors.NotValidf("missing Logger")
	}
	return nil
}

// delay returns how long the node must wait before its next attempt.
func (config *EngineConfig) delay(base time.Duration, n *node) time.Duration {
	if base == 0 {
		return 0
	}
	limit := time.Duration(math.MaxInt64 / 2) // leaves room for the jitter
	if n.manifold.MaxDelay > 0 {
		limit = min(limit, n.manifold.MaxDelay)
	} else if config.MaxDelay > 0 {
		limit = min(limit, config.MaxDelay)
	}
	delay := float64(base)
	if config.BackoffFactor > 0 && n.backoff > 1 {
		delay *= math.Pow(config.BackoffFactor, float64(n.backoff-1))
	}
	jitter := 0.9 + 0.2*rand.Float64()
	return time.Duration(min(delay, float64(limit)) * jitter).Round(time.Millisecond)
}
