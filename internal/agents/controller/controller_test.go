package controller

import (
	"context"
	"encoding/json"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/juju/clock"
	"github.com/juju/errors"
	jc "github.com/juju/testing/checkers"
	"go.uber.org/goleak"
	gc "gopkg.in/check.v1"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/core/constraints"
	"github.com/grigri-dev/grigri/core/life"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/agenttest"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/agents/machine"
	"github.com/grigri-dev/grigri/internal/bootstrapparams"
	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/logstore"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/state"
	"github.com/grigri-dev/grigri/internal/state/statetest"
	"github.com/grigri-dev/grigri/internal/status"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/worker"
	"github.com/grigri-dev/grigri/worker/workertest"
)

func Test(t *testing.T) { gc.TestingT(t) }

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// suite has a controller's agent.conf and bootstrap parameters, and nothing running.
type suite struct {
	ctx    context.Context
	conf   agent.Config
	params bootstrapparams.Params
	env    common.Env
	engine *dependency.Engine
	// backends delivers the output of each state worker.
	backends chan backend
}

var _ = gc.Suite(&suite{})

func (s *suite) SetUpTest(c *gc.C) {
	// Outgoing connections come from 127.0.0.1, so none can take a port found free here.
	const host = "127.0.0.2"
	var ports [2]int
	for i := range ports {
		listener, err := net.Listen("tcp", host+":0")
		c.Assert(err, jc.ErrorIsNil)
		defer listener.Close()
		ports[i] = listener.Addr().(*net.TCPAddr).Port
	}
	ca, err := pki.NewCA("test", time.Now())
	c.Assert(err, jc.ErrorIsNil)
	server, err := ca.IssueServer(time.Now(), host)
	c.Assert(err, jc.ErrorIsNil)

	*s = suite{ctx: context.Background(), backends: make(chan backend, 100)}
	s.conf = agenttest.Config(c, api.Info{
		Addrs:    []string{net.JoinHostPort(host, strconv.Itoa(ports[0]))},
		CACert:   ca.PEM().Cert,
		ModelTag: names.NewModelTag(statetest.ControllerModelUUID),
		Tag:      names.NewMachineTag("0"),
		Password: statetest.ControllerPassword,
		Nonce:    statetest.Nonce,
	})
	s.conf.Jobs = []agent.Job{agent.JobManageModel}
	s.conf.Values = map[string]string{agent.BindAddress: host}
	s.conf.Serving = &agent.ServingInfo{
		APIPort: ports[0], StatePort: ports[1], Cert: server.Cert, PrivateKey: server.Key,
		CAPrivateKey: ca.PEM().Key, PeerCACert: ca.PEM().Cert, PeerCAKey: ca.PEM().Key,
	}
	s.params = bootstrapparams.Params{
		ControllerName:   "test",
		Cloud:            cloud.Cloud{Name: "local", Type: "local", Endpoint: filepath.Join(c.MkDir(), "local", "test")},
		AdminPassword:    statetest.AdminPassword,
		Instance:         statetest.Instance("0"),
		APIAddresses:     s.conf.APIAddresses,
		ModelConstraints: constraints.Value{Mem: new(uint64(1024))},
		HostedModelName:  statetest.ModelName,
		HostedModelUUID:  statetest.ModelUUID,
	}
	c.Assert(s.params.ModelConfig.UnmarshalJSON([]byte(`{"automatically-retry-hooks": "no"}`)), jc.ErrorIsNil)
	s.env = agenttest.Env(c, s.conf)
}

func (s *suite) TearDownTest(c *gc.C) {
	if s.engine != nil {
		agenttest.Stop(c, s.engine)
	}
}

func (s *suite) paramsPath() string { return filepath.Join(s.conf.Paths.DataDir, bootstrapparams.File) }

func (s *suite) bootstrap(c *gc.C, migrations ...store.Migration) error {
	data, err := json.Marshal(s.params)
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(os.WriteFile(s.paramsPath(), data, 0o600), jc.ErrorIsNil)
	return Bootstrap(s.ctx, s.env, migrations...)
}

// initialize makes the store for agents of the wanted version, and leaves it open.
func (s *suite) initialize(c *gc.C, wanted version.Number) *store.Store {
	args := initializeArgs(s.conf, s.params)
	args.AgentVersion = wanted
	opened, err := openStore(s.ctx, s.env, s.conf, store.Config{Create: true})
	c.Assert(err, jc.ErrorIsNil)
	c.Check(state.New(opened, s.env.Clock).Initialize(s.ctx, args), jc.ErrorIsNil)
	return opened
}

func (s *suite) start(c *gc.C) {
	manifolds := Manifolds(s.env)
	manifolds["probe"] = engine.Manifold1(stateKey, func(_ context.Context, kept backend) error {
		s.backends <- kept
		return nil
	})
	var err error
	s.engine, err = machine.NewEngine(machine.Config{Env: s.env}, manifolds)
	c.Assert(err, jc.ErrorIsNil)
}

func (s *suite) backend(c *gc.C) backend {
	agenttest.Await(c, "the store", func() bool { return len(s.backends) > 0 })
	return <-s.backends
}

func (s *suite) awaitStarted(c *gc.C, st *state.State) {
	agenttest.AwaitModel(c, st, statetest.ControllerModelUUID, "machine 0 to start", func(v state.ModelView) bool {
		return v.MachineStatus("0").Agent.Status == status.Started
	})
}

// awaitModels waits until exactly these models have an engine, each past its gates.
func (s *suite) awaitModels(c *gc.C, uuids ...string) {
	slices.Sort(uuids)
	agenttest.Await(c, "the models' engines", func() bool {
		workers, _ := agenttest.Lookup(s.engine.Report(), "manifolds", modelWorkerManagerName, "report", "workers").(map[string]any)
		return slices.Equal(slices.Sorted(maps.Keys(workers)), uuids) && !slices.ContainsFunc(uuids, func(uuid string) bool {
			return agenttest.Lookup(workers, uuid, "report", "manifolds", "state-cleaner", "state") != "started"
		})
	})
}

func (s *suite) TestSet(c *gc.C) {
	const upgraded = " upgrade-check-flag upgrade-steps-flag"
	manifolds := Manifolds(s.env)
	c.Check(agenttest.Graph(manifolds), jc.DeepEquals, map[string]string{
		"state-config-watcher": "agent",
		"state":                "agent state-config-watcher",
		"api-server":           "agent state",
		"model-worker-manager": "state" + upgraded,
		"certificate-updater":  "agent state" + upgraded,
		"blob-replicator":      "state",
		"log-pruner":           "state",
		"transaction-pruner":   "state",

		"is-primary-controller-flag": "state" + upgraded,
		"peer-grouper":               "is-primary-controller-flag state",
		"restore-watcher":            "agent state" + upgraded,
		"txn-resumer":                "agent api-caller is-primary-controller-flag",
		"upgrade-conductor":          "api-caller is-primary-controller-flag state",
		"tools-version-checker":      "is-primary-controller-flag state",
	})
	maps.Copy(manifolds, machine.Manifolds(machine.Config{Env: s.env}, nil))
	c.Check(dependency.CheckInputs(manifolds), jc.ErrorIsNil)
}

func (s *suite) TestBootstrappedControllerServesAndRunsEachModel(c *gc.C) {
	c.Assert(s.bootstrap(c), jc.ErrorIsNil)
	c.Check(s.paramsPath(), jc.DoesNotExist)
	s.start(c)
	kept := s.backend(c)
	s.awaitStarted(c, kept.state)
	s.awaitModels(c, statetest.ControllerModelUUID, statetest.ModelUUID)

	hosted := kept.state.Model(statetest.ModelUUID)
	c.Check(statetest.Read(c, hosted, state.ModelView.Config).AutomaticallyRetryHooks(), jc.IsFalse)
	c.Check(statetest.Read(c, hosted, state.ModelView.Model).Constraints.String(), gc.Equals, "mem=1024M")
	conn, err := api.Open(s.ctx, api.Info{
		Addrs: s.conf.APIAddresses, CACert: s.conf.CACert, Tag: names.NewUserTag("admin"), Password: statetest.AdminPassword,
	}, api.DialOpts{Timeout: agenttest.Patience})
	c.Assert(err, jc.ErrorIsNil)
	conn.Close()

	verbose, err := config.New(map[string]string{"logging-config": "<root>=DEBUG"})
	c.Assert(err, jc.ErrorIsNil)
	added, err := kept.state.AddModel(s.ctx, state.ModelArgs{Name: "extra", Owner: "admin", Config: verbose})
	c.Assert(err, jc.ErrorIsNil)
	s.awaitModels(c, statetest.ControllerModelUUID, statetest.ModelUUID, added.UUID)
	agenttest.Await(c, "the model's workers to log at its level", func() (found bool) {
		query := logstore.Query{Replay: true, IncludeEntity: []string{"controller-0"}}
		_ = kept.logs.Read(s.ctx, added.UUID, query, func(record logstore.Record) error {
			found = found || record.Level.String() == "DEBUG"
			return nil
		})
		return found
	})

	c.Assert(kept.state.Model(added.UUID).Destroy(s.ctx, state.Removal{}), jc.ErrorIsNil)
	s.awaitModels(c, statetest.ControllerModelUUID, statetest.ModelUUID)
	logged, err := kept.logs.Models()
	c.Check(err, jc.ErrorIsNil)
	c.Check(slices.Contains(logged, added.UUID), jc.IsFalse)
	workertest.CleanKill(c, s.engine)
}

func (s *suite) TestBootstrapWithBadConfigMakesNoStore(c *gc.C) {
	c.Assert(s.params.ModelConfig.UnmarshalJSON([]byte(`{"automatically-retry-hooks": "perhaps"}`)), jc.ErrorIsNil)
	c.Check(s.bootstrap(c), gc.ErrorMatches, "(?s)cannot use the model config: .*perhaps.*")
	c.Check(filepath.Join(s.conf.Paths.DataDir, "db"), jc.DoesNotExist)
}

func (s *suite) TestMissingStoreIsReportedAndNotReplaced(c *gc.C) {
	s.start(c)
	agenttest.AwaitEntry(c, s.engine, stateName, dependency.KeyError, "store")
	agenttest.AwaitEntry(c, s.engine, apiServerName, dependency.KeyRootCause, stateName)
}

func (s *suite) TestServingInfoStartsTheStoreAndATakenPortIsRetried(c *gc.C) {
	c.Assert(s.bootstrap(c), jc.ErrorIsNil)
	squatter, err := net.Listen("tcp", s.conf.APIAddresses[0])
	c.Assert(err, jc.ErrorIsNil)
	defer squatter.Close()
	serve := func(serving *agent.ServingInfo) {
		c.Assert(s.env.Agent.ChangeConfig(func(config *agent.Config) error {
			config.Serving, config.Jobs = serving, nil
			return nil
		}), jc.ErrorIsNil)
	}
	serve(nil)
	s.start(c)
	agenttest.AwaitEntry(c, s.engine, stateName, dependency.KeyError, "not a controller")

	serve(s.conf.Serving)
	agenttest.AwaitEntry(c, s.engine, apiServerName, dependency.KeyError, "address already in use")
	c.Assert(squatter.Close(), jc.ErrorIsNil)
	s.awaitStarted(c, s.backend(c).state)
}

// fuse is a clock that blows once it has been read so often, as each transaction does once.
type fuse struct {
	clock.Clock
	left int
	blow func()
}

func (f *fuse) Now() time.Time {
	if f.left--; f.left == 0 {
		f.blow()
	}
	return f.Clock.Now()
}

func (s *suite) TestWorkLeftByACrashIsFinished(c *gc.C) {
	const removedModel = "0dd00dd0-0000-4000-8000-000000000003"
	logDir := filepath.Join(s.conf.Paths.LogDir, "models")
	logs, err := logstore.Open(logstore.Config{Dir: logDir})
	c.Assert(err, jc.ErrorIsNil)
	c.Assert(logs.Append(removedModel, []logstore.Record{{Message: "last words"}}), jc.ErrorIsNil)
	opened := s.initialize(c, version.Current())
	// The request's first transaction stores the job, and its second never happens.
	ctx, crash := context.WithCancel(s.ctx)
	defer crash()
	st := state.New(opened, &fuse{Clock: s.env.Clock, left: 2, blow: crash})
	c.Check(st.DestroyController(ctx, true, state.Removal{}), gc.NotNil)
	c.Check(statetest.Read(c, st.Model(statetest.ModelUUID), state.ModelView.Jobs), gc.HasLen, 1)
	c.Assert(opened.Close(), jc.ErrorIsNil)

	s.start(c)
	agenttest.AwaitModel(c, s.backend(c).state, statetest.ControllerModelUUID, "the job to finish", func(v state.ModelView) bool {
		return len(v.Jobs()) == 0 && len(v.Models()) == 1 && v.Model().Life == life.Dead
	})
	agenttest.Await(c, "the removed models' logs to go", func() bool {
		logged, _ := logs.Models()
		return slices.Equal(logged, []string{statetest.ControllerModelUUID})
	})
}

func (s *suite) TestOutOfDateAgentServesButRunsNoGatedWorker(c *gc.C) {
	c.Assert(s.initialize(c, version.MustParse("3.7.0")).Close(), jc.ErrorIsNil)
	s.start(c)
	agenttest.AwaitEntry(c, s.engine, common.UpgraderName, dependency.KeyError, "is wanted")
	agenttest.AwaitEntry(c, s.engine, apiServerName, dependency.KeyState, "started")
	for _, name := range []string{modelWorkerManagerName, isPrimaryFlagName, "machiner"} {
		agenttest.AwaitEntry(c, s.engine, name, dependency.KeyWaitingFor, "upgrade-check-flag")
	}
}

func (s *suite) TestControllerWhoseMachineIsGoneTerminates(c *gc.C) {
	c.Assert(s.bootstrap(c), jc.ErrorIsNil)
	s.conf.Tag = names.NewMachineTag("7")
	s.env = agenttest.Env(c, s.conf)
	s.start(c)
	c.Check(errors.Is(workertest.CheckKilled(c, s.engine), worker.ErrTerminateAgent), jc.IsTrue)
	c.Check(agent.CanUninstall(s.env.Agent), jc.IsFalse)
}

func (s *suite) TestModelsCannotChangeTheAgent(c *gc.C) {
	view := modelAgent{s.env.Agent, names.NewModelTag(statetest.ModelUUID)}
	c.Check(view.CurrentConfig().Model.Id(), gc.Equals, statetest.ModelUUID)
	c.Check(view.CurrentConfig().OldPassword, gc.Equals, "")
	c.Check(errors.Is(view.ChangeConfig(func(*agent.Config) error { return nil }), errors.NotSupported), jc.IsTrue)
}
