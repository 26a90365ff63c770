package common

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
)

const (
	// batchInterval lets records gather, so that a chatty hook costs few calls.
	batchInterval = 200 * time.Millisecond
	// flushTimeout is how long a stopping sender tries to deliver what is left.
	flushTimeout = time.Second
)

// Logs is one agent's logging. Agents share a process, so each has its own
// levels, its own file, and its own buffer of records that await the controller.
type Logs struct {
	Context *loggo.Context

	buffer *logBuffer
	ration *logRation
	// configuring makes a change of levels one step.
	configuring sync.Mutex
}

// NewLogs returns Logs that write to file, at level INFO until configured.
func NewLogs(file io.Writer) *Logs {
	logs := &Logs{Context: loggo.NewContext(loggo.INFO), buffer: newLogBuffer(bufferBudget)}
	logs.ration = newLogRation(file, logs.buffer)
	// AddWriter fails only for a name that is empty or taken.
	_ = logs.Context.AddWriter("ration", logs.ration)
	return logs
}

// Configure replaces the levels with those of a logging-config. One that is
// invalid is logged and changes nothing.
func (l *Logs) Configure(spec string) {
	levels, err := loggo.ParseConfigString(spec)
	if err != nil {
		l.Context.GetLogger("juju.worker.logger").Warningf("cannot apply logging-config %q, so the levels stay as they are: %v", spec, err)
		return
	}
	l.configuring.Lock()
	defer l.configuring.Unlock()
	// Resetting first would lose whatever is logged before the new levels apply.
	next := loggo.Config{"": loggo.INFO}
	for module := range l.Context.Config() {
		if module != "" {
			next[module] = loggo.UNSPECIFIED
		}
	}
	for module, level := range levels {
		next[module] = level
	}
	l.Context.ApplyConfig(next)
}

// Send passes buffered records to deliver until ctx ends or deliver fails.
// A record leaves the buffer only once delivered, so after a failure it may be
// delivered twice. Only one Send may run at a time.
func (l *Logs) Send(ctx context.Context, clock clock.Clock, deliver func(context.Context, []agentapi.LogRecord) error) error {
	// A delivery outlasts ctx by a moment, so that an agent's last words arrive, and only once.
	sending, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	go func() {
		select {
		case <-sending.Done():
		case <-ctx.Done():
			timer := clock.NewTimer(flushTimeout)
			defer timer.Stop()
			select {
			case <-sending.Done():
			case <-timer.Chan():
				cancel()
			}
		}
	}()
	l.ration.report()
	var noticeDue <-chan time.Time
	for {
		stopping := ctx.Err() != nil
		for more := true; more; {
			batch := l.buffer.peek()
			if len(batch.records) == 0 {
				break
			}
			if err := deliver(sending, batch.records); err != nil {
				if ctx.Err() != nil {
					return nil
				}
				return errors.Annotate(err, "cannot send logs")
			}
			l.buffer.discard(batch)
			more = batch.more
		}
		if stopping {
			return nil
		}
		select {
		case <-ctx.Done():
			l.ration.report()
			continue
		case <-l.ration.dropping:
			noticeDue = clock.After(noticeInterval)
		case <-noticeDue:
			l.ration.report()
		case <-l.buffer.written:
		}
		select {
		case <-ctx.Done():
		case <-clock.After(batchInterval):
		}
	}
}

// LogSender streams the agent's log to the controller.
func LogSender(env Env) dependency.Manifold {
	return engine.Manifold1(APICaller, func(ctx context.Context, conn *api.Conn) error {
		return env.Logs.Send(ctx, env.Clock, agentapi.NewAgent(conn).Log)
	})
}

// LoggingConfigUpdater applies the model's logging-config to the agent.
func LoggingConfigUpdater(env Env) dependency.Manifold {
	return engine.Manifold2(Agent, SharedCaller, func(ctx context.Context, _ agent.Agent, conn agentapi.Caller) error {
		return agentapi.NewAgent(conn).WatchLoggingConfig().Each(ctx, func(spec string) error {
			env.Logs.Configure(spec)
			return nil
		})
	})
}
