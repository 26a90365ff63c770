package controller

import (
	"context"
	"io"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/agents/model"
	"github.com/grigri-dev/grigri/internal/apiserver/agentfacades"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/worker"
)

// modelWorkerManager runs one engine for each model.
func modelWorkerManager(env common.Env) dependency.Manifold {
	return dependency.Manifold{
		Inputs: []string{stateName},
		Start: func(inputs dependency.Context) (worker.Worker, error) {
			kept, err := stateKey.Get(inputs)
			if err != nil {
				return nil, errors.Trace(err)
			}
			return common.RunEngines(env, env.Logger("modelworkermanager"), modelManager{env, kept}.manage)
		},
	}
}

type modelManager struct {
	env common.Env
	backend
}

func (m modelManager) manage(ctx context.Context, runner *worker.Runner) error {
	return follow(ctx, m.state, modelUUIDs, slices.Equal, func(uuids []string) error {
		return m.start(runner, uuids)
	})
}

func modelUUIDs(v state.View) (uuids []string, _ error) {
	for _, record := range v.Models() {
		uuids = append(uuids, record.UUID)
	}
	return uuids, nil
}

func (m modelManager) start(runner *worker.Runner, uuids []string) error {
	for _, uuid := range uuids {
		err := runner.StartWorker(uuid, func() (worker.Worker, error) {
			return common.Nest(func(ctx context.Context, nest common.Nester) error { return m.runModel(ctx, uuid, nest) }), nil
		})
		if err != nil && !errors.Is(err, errors.AlreadyExists) {
			return errors.Trace(err)
		}
	}
	return nil
}

// runModel runs a model's engine until the model is gone, and then deletes its log.
func (m modelManager) runModel(ctx context.Context, uuid string, nest common.Nester) error {
	nest.Doing("starting")
	err := m.runEngine(ctx, uuid, nest)
	if errors.Is(err, state.ErrModelNotFound) {
		return errors.Annotate(m.logs.Remove(uuid), "cannot delete the log of a removed model")
	}
	return errors.Trace(err)
}

// runEngine runs the engine with logs of its own, which follow the model's
// logging-config and go straight to the model's debug-log.
func (m modelManager) runEngine(ctx context.Context, uuid string, nest common.Nester) error {
	loggingConfig := func(v state.View) (string, error) {
		model, err := v.In(uuid)
		if err != nil {
			return "", errors.Trace(err)
		}
		return model.Config().LoggingConfig(), nil
	}
	levels, err := state.Read(ctx, m.state, loggingConfig)
	if err != nil {
		return errors.Trace(err)
	}
	logs := common.NewLogs(io.Discard)
	logs.Configure(levels)
	engine, err := model.NewEngine(common.Env{Agent: modelAgent{m.env.Agent, names.NewModelTag(uuid)}, Clock: m.env.Clock, Logs: logs, Tally: m.env.Tally})
	if err != nil {
		return errors.Trace(err)
	}

	// The model may have a machine with the controller machine's tag.
	entity := "controller-" + m.env.Agent.CurrentConfig().Tag.Id()
	sender := worker.Go(func(ctx context.Context) error {
		return logs.Send(ctx, m.env.Clock, func(_ context.Context, records []agentapi.LogRecord) error {
			// A full disk must not stop the workers that could free it.
			if err := m.logs.Append(uuid, agentfacades.LogRecords(entity, records)); err != nil {
				m.env.Logger("modelworkermanager").Warningf("%v", err)
			}
			return nil
		})
	})
	defer func() { _ = worker.Stop(sender) }()
	watcher := worker.Go(func(ctx context.Context) error {
		defer engine.Kill()
		return follow(ctx, m.state, loggingConfig, func(a, b string) bool { return a == b }, func(levels string) error {
			logs.Configure(levels)
			return nil
		})
	})
	defer func() { _ = worker.Stop(watcher) }()

	if err := nest.Run(ctx, engine); err != nil {
		return errors.Trace(err)
	}
	if err := worker.Stop(watcher); err != nil {
		return errors.Trace(err)
	}
	if _, err := state.Read(ctx, m.state, loggingConfig); err != nil {
		return errors.Trace(err)
	}
	return errors.New("the model's engine stopped, though the model remains")
}

// follow calls fn with what read gives, at once and whenever that changes.
func follow[T any](ctx context.Context, st *state.State, read func(state.View) (T, error), equal func(a, b T) bool, fn func(T) error) error {
	var last T
	for first := true; ; first = false {
		err := st.Watch(ctx, func(v state.View) (changed bool, _ error) {
			value, err := read(v)
			changed = first || !equal(value, last)
			last = value
			return changed, err
		})
		if err != nil {
			return errors.Trace(err)
		}
		if err := fn(last); err != nil {
			return errors.Trace(err)
		}
	}
}

// modelAgent is the controller's agent as one model's workers see it. They
// borrow its credentials, and may change nothing.
type modelAgent struct {
	agent.Agent
	model names.ModelTag
}

func (a modelAgent) CurrentConfig() agent.Config {
	config := a.Agent.CurrentConfig()
	config.Model, config.OldPassword = a.model, ""
	return config
}

func (modelAgent) ChangeConfig(func(*agent.Config) error) error {
	return errors.NotSupportedf("changing the agent's configuration from a model's engine")
}
