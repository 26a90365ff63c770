// Package apicaller holds an agent's one connection to its controller.
//
// The manifold's output is an *api.Conn. Its worker fails when the connection
// breaks, so the engine stops the dependents, connects again and restarts them.
// Each start is a single attempt: retrying is the engine's work, and its report
// says what the last attempt met.
package apicaller

import (
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/worker"
)

// maxRetryDelay bounds how long an agent stays away after its controller returns.
const maxRetryDelay = 2 * time.Second

// Logger is what this package needs of a loggo.Logger.
type Logger interface {
	Debugf(format string, args ...any)
	Infof(format string, args ...any)
}

// ManifoldConfig configures Manifold.
type ManifoldConfig struct {
	// AgentName names the manifold that outputs the agent.Agent.
	AgentName string
	// APIConfigWatcherName, if set, names a manifold that bounces when the
	// connection should be made afresh.
	APIConfigWatcherName string
	// APIOpen defaults to api.Open.
	APIOpen OpenFunc
	// NewConnection is OnlyConnect or ScaryConnect.
	NewConnection ConnectFunc
	// Filter is optional; ConnectFilter suits ScaryConnect.
	Filter dependency.FilterFunc
	Logger Logger
}

// Manifold outputs an *api.Conn for as long as it works.
func Manifold(config ManifoldConfig) dependency.Manifold {
	inputs := []string{config.AgentName}
	if config.APIConfigWatcherName != "" {
		inputs = append(inputs, config.APIConfigWatcherName)
	}
	if config.APIOpen == nil {
		config.APIOpen = api.Open
	}
	return dependency.Manifold{
		Inputs:   inputs,
		Start:    config.start,
		Output:   engine.Output[*api.Conn](),
		Filter:   config.Filter,
		MaxDelay: maxRetryDelay,
	}
}

func (config ManifoldConfig) start(inputs dependency.Context) (worker.Worker, error) {
	if config.NewConnection == nil || config.Logger == nil {
		return nil, errors.NotValidf("api-caller without NewConnection or Logger")
	}
	a, err := engine.Key[agent.Agent](config.AgentName).Get(inputs)
	if err != nil {
		return nil, errors.Trace(err)
	}
	if config.APIConfigWatcherName != "" {
		// Were the watcher not running yet, it could miss a change.
		if err := inputs.Get(config.APIConfigWatcherName, nil); err != nil {
			return nil, errors.Trace(err)
		}
	}
	ctx, cancel := engine.StartContext(inputs)
	defer cancel()
	conn, err := config.NewConnection(ctx, a, config.APIOpen, config.Logger)
	if err != nil {
		return nil, errors.Trace(err)
	}
	config.Logger.Infof("connected to the controller at %s", conn.Addr())
	return connWorker{conn: conn, Worker: worker.Go(func(ctx context.Context) error {
		defer conn.Close()
		select {
		case <-ctx.Done():
			return nil
		case <-conn.Broken():
			return errors.Errorf("lost the connection to the controller at %s", conn.Addr())
		}
	})}, nil
}

type connWorker struct {
	worker.Worker
	conn *api.Conn
}

func (w connWorker) Output() *api.Conn { return w.conn }

func (w connWorker) Report() map[string]any { return map[string]any{"address": w.conn.Addr()} }

// ConnectFilter acts on ScaryConnect's errors. A changed password reconnects at
// once. A dead entity terminates its agent, and lets a machine's uninstall itself.
func ConnectFilter(a agent.Agent) dependency.FilterFunc {
	return func(err error) error {
		switch {
		case errors.Is(err, ErrChangedPassword):
			return dependency.ErrBounce
		case errors.Is(err, ErrConnectImpossible):
			if err := agent.SetCanUninstall(a); err != nil {
				return errors.Trace(err)
			}
			return worker.ErrTerminateAgent
		}
		return err
	}
}
