package controller

import (
	"cmp"
	"context"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/apiserver"
	"github.com/grigri-dev/grigri/internal/blobstore"
	"github.com/grigri-dev/grigri/internal/logstore"
	"github.com/grigri-dev/grigri/internal/peers"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/internal/storedir"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/catacomb"
)

// stateConfigWatcher outputs whether the agent has serving info, and bounces when that flips.
func stateConfigWatcher() dependency.Manifold {
	return dependency.Manifold{
		Inputs: []string{common.AgentName},
		Start: func(inputs dependency.Context) (worker.Worker, error) {
			a, err := common.Agent.Get(inputs)
			if err != nil {
				return nil, errors.Trace(err)
			}
			serving := a.CurrentConfig().Serving != nil
			flipped := func(config agent.Config) bool { return (config.Serving != nil) != serving }
			return engine.NewFlagWorker(serving, common.BounceWhen(a, flipped)), nil
		},
		Output: engine.FlagOutput,
	}
}

// backend is everything that a controller keeps.
type backend struct {
	state *state.State
	blobs *blobstore.Store
	logs  *logstore.Store
	store *store.Store
	peers *peers.Group
	// secede restarts the store with this controller as its only member.
	secede func()
}

func blobDir(dataDir string) string { return filepath.Join(dataDir, "blobs") }

// stateManifold outputs the backend for as long as the store runs.
func stateManifold(env common.Env) dependency.Manifold {
	// This is never saved: were it to outlive its moment, it would split a healthy cluster.
	var seceding atomic.Bool
	return dependency.Manifold{
		Inputs:   []string{common.AgentName, stateConfigWatcherName},
		Output:   engine.Output[backend](),
		MaxDelay: maxServeDelay,
		Filter:   goingForward(env),
		Start: func(inputs dependency.Context) (worker.Worker, error) {
			a, err := common.Agent.Get(inputs)
			if err != nil {
				return nil, errors.Trace(err)
			}
			serving, err := isServing.Get(inputs)
			if err != nil {
				return nil, errors.Trace(err)
			}
			if !serving.Check() {
				return nil, errNotController()
			}
			ctx, cancel := engine.StartContext(inputs)
			defer cancel()
			return newStateWorker(ctx, env, a.CurrentConfig(), &seceding)
		},
	}
}

type stateWorker struct {
	catacomb catacomb.Catacomb
	backend  backend
}

func newStateWorker(ctx context.Context, env common.Env, config agent.Config, seceding *atomic.Bool) (_ worker.Worker, err error) {
	w := &stateWorker{}
	if w.backend.blobs, err = blobstore.Open(blobDir(config.Paths.DataDir)); err != nil {
		return nil, errors.Trace(err)
	}
	if w.backend.logs, err = logstore.Open(logstore.Config{Dir: filepath.Join(config.Paths.LogDir, "models")}); err != nil {
		return nil, errors.Trace(err)
	}
	if w.backend.store, err = openStore(ctx, env, config, store.Config{Secede: seceding.Load()}); err != nil {
		return nil, errors.Trace(err)
	}
	seceding.Store(false)
	w.backend.secede = func() {
		seceding.Store(true)
		w.catacomb.Kill(dependency.ErrBounce)
	}
	w.backend.state = state.New(w.backend.store, env.Clock)
	if err := w.backend.takeSeat(ctx, env, config); err != nil {
		_ = w.backend.store.Close()
		return nil, errors.Trace(err)
	}
	sweeper := worker.Go(func(ctx context.Context) error {
		return w.backend.sweepBlobs(ctx, env.Clock, env.Logs.Context.GetLogger("juju.blobstore"))
	})
	err = catacomb.Invoke(catacomb.Plan{
		Site: &w.catacomb,
		Init: []worker.Worker{w.backend.store, sweeper},
		Work: func() error {
			defer w.backend.peers.Close()
			return w.watchOwnMachine(env, config)
		},
	})
	return w, errors.Trace(err)
}

// takeSeat finishes a recovery before anything else can write, and finds the other controllers.
func (b *backend) takeSeat(ctx context.Context, env common.Env, config agent.Config) error {
	if b.store.Alone() {
		if err := finishRecovery(ctx, b.state, config.Tag.Id(), env.Logs.Context.GetLogger("juju.store")); err != nil {
			return errors.Trace(err)
		}
	}
	peerCA, err := parsePeerCA(config)
	if err != nil {
		return errors.Trace(err)
	}
	b.peers, err = apiserver.NewPeers(b.state, config.Tag.Id(), peerCA, env.Clock)
	return errors.Trace(err)
}

// watchOwnMachine ends an agent whose machine is Dead or gone, so that a removed
// controller cannot go on serving. It sits out a loss of quorum, which the API
// server must stay up to report.
func (w *stateWorker) watchOwnMachine(env common.Env, config agent.Config) error {
	ctx := w.catacomb.Context(context.Background())
	for {
		err := w.backend.state.Watch(ctx, func(v state.View) (dead bool, _ error) {
			if _, err := v.Controller(); err != nil {
				return false, errors.Trace(err)
			}
			model, err := v.In(config.Model.Id())
			if err != nil {
				return false, errors.Trace(err)
			}
			stage, err := model.Life(config.Tag)
			if errors.Is(err, errors.NotFound) {
				return true, nil
			}
			return stage == life.Dead, errors.Trace(err)
		})
		switch {
		case ctx.Err() != nil:
			return w.catacomb.ErrDying()
		case err == nil:
			return worker.ErrTerminateAgent
		case errors.Is(err, store.ErrClosed):
			return errors.Trace(cmp.Or(w.backend.store.Wait(), err))
		case !errors.Is(err, store.ErrNoQuorum):
			return errors.Trace(err)
		}
		select {
		case <-ctx.Done():
		case <-env.Clock.After(maxServeDelay):
		}
	}
}

func (w *stateWorker) Kill()                  { w.catacomb.Kill(nil) }
func (w *stateWorker) Wait() error            { return w.catacomb.Wait() }
func (w *stateWorker) Output() backend        { return w.backend }
func (w *stateWorker) Report() map[string]any { return w.backend.store.Report() }

func parsePeerCA(config agent.Config) (*pki.CA, error) {
	if config.Serving == nil {
		return nil, errors.NotValidf("agent.conf without controllerkey")
	}
	peerCA, err := pki.ParseCA(config.Serving.PeerCACert, config.Serving.PeerCAKey)
	return peerCA, errors.Annotate(err, "cannot read peercacert and peercakey in agent.conf")
}

// openStore adds to settings all that follows from the agent's configuration.
func openStore(ctx context.Context, env common.Env, config agent.Config, settings store.Config) (_ *store.Store, err error) {
	if settings.PeerCA, err = parsePeerCA(config); err != nil {
		return nil, err
	}
	own, port := config.Values[agent.BindAddress], strconv.Itoa(config.Serving.StatePort)
	settings.Dir, settings.Name = storedir.Under(config.Paths.DataDir), config.Tag.String()
	settings.PeerAddress = net.JoinHostPort(own, port)
	// The peer-grouper gives a first controller its address when it is to have peers.
	settings.Advertise = cmp.Or(config.Values[agent.StoreAddress], net.JoinHostPort(cmp.Or(own, "127.0.0.1"), port))
	if voters := config.Values[agent.StoreAddresses]; voters != "" && config.Values[agent.StoreAddress] != "" {
		settings.Join = strings.Split(voters, ",")
	}
	settings.Format = env.StoreFormat
	settings.Clock, settings.Logger = env.Clock, env.Logs.Context.GetLogger("juju.store")
	return store.Open(ctx, settings)
}
