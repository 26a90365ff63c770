package jujud

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/juju/clock"
	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/agents/controller"
	"github.com/grigri-dev/grigri/internal/agents/machine"
	"github.com/grigri-dev/grigri/internal/agents/unit"
	"github.com/grigri-dev/grigri/internal/introspect"
	"github.com/grigri-dev/grigri/internal/logfile"
	"github.com/grigri-dev/grigri/internal/store"
	"github.com/grigri-dev/grigri/internal/trial"
	"github.com/grigri-dev/grigri/internal/vitals"
	"github.com/grigri-dev/grigri/names"
	"github.com/grigri-dev/grigri/worker"
)

// process is what the commands that act as an agent have in common.
type process struct {
	release        Release
	onTrial        bool
	dataDir        string
	debug, showLog bool
	stderr         io.Writer
}

// run claims tag's agent, opens its configuration and log, and calls act.
// SIGTERM and SIGINT end act's context.
func (p process) run(tag names.Tag, act func(context.Context, common.Env) error) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer stop()

	who := "the agent of " + names.ReadableString(tag)
	if _, err := os.Stat(agent.ConfigPath(p.dataDir, tag)); errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(agent.UninstallMarkerPath(p.dataDir)); err == nil {
			fmt.Fprintf(p.stderr, "%s has been removed; there is nothing to run\n", who)
			return nil
		}
		// With its directory there, the agent may have a copy to restore.
		if _, err := os.Stat(agent.Dir(p.dataDir, tag)); err != nil {
			return errors.Errorf("cannot run %s: %s does not exist\nCheck the agent's name and --data-dir.", who, agent.ConfigPath(p.dataDir, tag))
		}
	}
	unlock, err := common.Lock(p.dataDir, tag)
	if errors.Is(err, common.ErrRunning) && tag.Kind() == names.UnitTagKind {
		return errors.Errorf("cannot run %s: %v\nA machine's agent runs its units: stop that first.", who, err)
	} else if err != nil {
		return errors.Annotatef(err, "cannot run %s", who)
	}
	defer unlock()
	releaseStartupPages()

	// Only the configuration can say where its own warnings go.
	var warnings []string
	a, err := agent.Open(p.dataDir, tag, func(format string, args ...any) {
		warnings = append(warnings, fmt.Sprintf(format, args...))
	})
	if err != nil {
		return errors.Trace(err)
	}
	file := logfile.New(agent.LogPath(a.CurrentConfig().Paths.LogDir, tag))
	defer file.Close()
	var log io.Writer = file
	if p.showLog {
		log = io.MultiWriter(p.stderr, file)
	}
	env := common.Env{Agent: a, Clock: clock.WallClock, Logs: common.NewLogs(log), Tally: new(vitals.Tally)}
	env.StoreFormat = store.FirstFormat + len(p.release.Migrations)
	if p.debug {
		env.Logs.Configure("<root>=DEBUG")
	}

	logger := env.Logs.Context.GetLogger("juju.cmd.jujud")
	logger.Infof("running jujud %s as process %d", version.CurrentBinary(), os.Getpid())
	for _, warning := range warnings {
		logger.Warningf("%s", warning)
	}
	if err := act(ctx, env); errors.Is(err, trial.ErrRestart) {
		logger.Infof("%v", err)
		return exitStatus(1)
	} else if err != nil {
		logger.Errorf("%v", err)
		return errors.Trace(err)
	}
	logger.Infof("stopped")
	return nil
}

// installedMachine returns the machine that has an agent. A new controller's is 0, but a restored one's may be any.
func installedMachine(dataDir string) names.MachineTag {
	entries, _ := os.ReadDir(agent.BaseDir(dataDir))
	for _, entry := range entries {
		if tag, err := names.ParseMachineTag(entry.Name()); err == nil {
			return tag
		}
	}
	return names.NewMachineTag("0")
}

func (p process) bootstrapState(ctx context.Context, env common.Env) error {
	return controller.Bootstrap(ctx, env, p.release.Migrations...)
}

func (p process) runMachine(ctx context.Context, env common.Env, candidate *trial.Candidate) error {
	abort := make(chan os.Signal, 1)
	signal.Notify(abort, syscall.SIGABRT)
	defer signal.Stop(abort)

	restart := func() error { return reboot(env.Agent.CurrentConfig()) }
	config := machine.Config{Env: env, Abort: abort, Reboot: restart, UpgradeSteps: p.release.Steps, Candidate: candidate}
	engine, err := machine.NewEngine(config, controller.Manifolds(env, p.release.Migrations...))
	if err != nil {
		return errors.Trace(err)
	}
	terminated, err := wait(ctx, env, engine)
	if errors.Is(err, worker.ErrRebootMachine) {
		// The next boot starts the agent again.
		return nil
	}
	if terminated && agent.CanUninstall(env.Agent) {
		return uninstall(env.Agent.CurrentConfig())
	}
	return errors.Trace(err)
}

func runUnit(ctx context.Context, env common.Env) error {
	engine, err := unit.NewEngine(env)
	if err != nil {
		return errors.Trace(err)
	}
	_, err = wait(ctx, env, engine)
	return errors.Trace(err)
}

// wait runs engine until it ends or ctx does. Being told to end for good is no error.
func wait(ctx context.Context, env common.Env, engine *dependency.Engine) (terminated bool, err error) {
	if stop, err := introspect.Serve(env.Agent.CurrentConfig().Dir(), engine, env.Clock); err != nil {
		env.Logger("introspection").Warningf("%v", err)
	} else {
		defer stop()
	}
	defer context.AfterFunc(ctx, engine.Kill)()
	if err := engine.Wait(); !errors.Is(err, worker.ErrTerminateAgent) {
		return false, errors.Trace(err)
	}
	return true, nil
}
