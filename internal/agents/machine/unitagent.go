package machine

import (
	"context"
	"io/fs"
	"os"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/agents/unit"
	"github.com/grigri-dev/grigri/internal/logfile"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/names"
)

// lockRetry is how often the deployer looks whether "jujud unit" has let go of a unit.
const lockRetry = time.Second

// deployedUnit is one unit's agent, from installation to recall.
type deployedUnit struct {
	machine common.Env
	logger  loggo.Logger
	tag     names.UnitTag
	dataDir string
	logFile *logfile.File
	logs    *common.Logs

	// dead ends when the unit is Dead or gone.
	dead    context.Context
	setDead context.CancelFunc
	// reported says that the controller has heard of a failure since the agent last started.
	reported bool
}

func newDeployedUnit(machine common.Env, tag names.UnitTag) *deployedUnit {
	paths := machine.Agent.CurrentConfig().Paths
	u := &deployedUnit{
		machine: machine,
		logger:  machine.Logger("deployer"),
		tag:     tag,
		dataDir: paths.DataDir,
		logFile: logfile.New(agent.LogPath(paths.LogDir, tag)),
	}
	u.logs = common.NewLogs(u.logFile)
	u.dead, u.setDead = context.WithCancel(context.Background())
	return u
}

// run returns nil only once the unit has been recalled.
func (u *deployedUnit) run(ctx context.Context, controller agentapi.Deployer, nest common.Nester) error {
	defer u.logFile.Close()
	unlock, err := u.lock(ctx, nest)
	if err != nil {
		return errors.Annotatef(err, "cannot claim the agent of %s", u.tag.Id())
	}
	defer unlock()

	// A Dying unit is deployed like any other: only its agent can make it Dead.
	if u.dead.Err() == nil {
		if err := u.runUntilDead(ctx, controller, nest); err != nil {
			return errors.Trace(err)
		}
	}
	nest.Doing("recalling")
	return errors.Annotatef(u.recall(ctx, controller), "cannot recall %s", u.tag.Id())
}

// reportFailure speaks for an agent that cannot. It does so once, as the retries are a second apart.
func (u *deployedUnit) reportFailure(ctx context.Context, controller agentapi.Deployer, failure error) {
	if !u.reported && ctx.Err() == nil {
		u.reported = controller.SetFailing(ctx, u.tag.Id(), failure.Error()) == nil
	}
}

// lock waits while the unit's agent runs as a process of its own.
func (u *deployedUnit) lock(ctx context.Context, nest common.Nester) (unlock func(), err error) {
	if err := os.MkdirAll(agent.Dir(u.dataDir, u.tag), 0o755); err != nil {
		return nil, errors.Trace(err)
	}
	for attempt := 0; ; attempt++ {
		unlock, err := common.Lock(u.dataDir, u.tag)
		if !errors.Is(err, common.ErrRunning) {
			return unlock, errors.Trace(err)
		}
		if attempt == 0 {
			nest.Doing("waiting for another process that runs this agent to end")
			u.logger.Infof("another process runs the agent of %s; waiting for it to end", u.tag.Id())
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-u.machine.Clock.After(lockRetry):
		}
	}
}

func (u *deployedUnit) runUntilDead(ctx context.Context, controller agentapi.Deployer, nest common.Nester) error {
	nest.Doing("installing")
	a, err := u.install(ctx, controller)
	if err != nil {
		return errors.Annotatef(err, "cannot deploy %s", u.tag.Id())
	}
	vouch := func(ctx context.Context, secret string) error { return controller.SetPassword(ctx, u.tag.Id(), secret) }
	engine, err := unit.NewEngine(common.Env{Agent: a, Clock: u.machine.Clock, Logs: u.logs, Tally: u.machine.Tally, Vouch: vouch})
	if err != nil {
		return errors.Annotatef(err, "cannot start the agent of %s", u.tag.Id())
	}
	u.reported = false
	defer context.AfterFunc(u.dead, engine.Kill)()
	if err := nest.Run(ctx, engine); err != nil {
		return errors.Annotatef(err, "agent of %s", u.tag.Id())
	}
	nest.Doing("waiting for the controller to list the unit as dead")
	select {
	case <-ctx.Done():
	case <-u.dead.Done():
	}
	return ctx.Err()
}

// install makes sure that the unit has an agent.conf with which it can log in.
// The password is on disk before the controller hears of it, and is offered
// again until the agent has chosen its own, so no crash can lock the unit out.
func (u *deployedUnit) install(ctx context.Context, controller agentapi.Deployer) (agent.Agent, error) {
	machine := u.machine.Agent.CurrentConfig()
	a, err := agent.Open(u.dataDir, u.tag, u.logger.Warningf)
	switch {
	case errors.Is(err, errors.NotValid):
		u.logger.Warningf("%v; writing a new one", err)
		fallthrough
	case errors.Is(err, fs.ErrNotExist):
		u.logger.Infof("deploying %s", u.tag.Id())
		config := agent.Config{
			Tag:               u.tag,
			Paths:             machine.Paths,
			UpgradedToVersion: version.Current(),
			CACert:            machine.CACert,
			Controller:        machine.Controller,
			Model:             machine.Model,
			APIAddresses:      machine.APIAddresses,
			OldPassword:       password.Random(),
			Values:            machine.Values,
		}
		a, err = agent.New(config), config.Write()
	case err == nil:
		// The machine's addresses are known to work; the unit may have missed a move.
		err = a.ChangeConfig(func(config *agent.Config) error {
			config.Controller, config.APIAddresses, config.CACert = machine.Controller, machine.APIAddresses, machine.CACert
			return nil
		})
	}
	if err != nil {
		return nil, errors.Trace(err)
	}
	if config := a.CurrentConfig(); config.APIPassword == "" {
		if err := controller.SetPassword(ctx, u.tag.Id(), config.OldPassword); err != nil {
			return nil, errors.Trace(err)
		}
	}
	return a, nil
}

// recall removes the unit's files and then its record. The agent's directory
// goes last of the files, as it is what shows a restarted deployer the job.
func (u *deployedUnit) recall(ctx context.Context, controller agentapi.Deployer) error {
	if err := u.logFile.Remove(); err != nil {
		return errors.Trace(err)
	}
	for _, dir := range []string{agent.ToolsDir(u.dataDir, u.tag), agent.Dir(u.dataDir, u.tag)} {
		if err := common.RemoveTree(dir); err != nil {
			return errors.Trace(err)
		}
	}
	u.logger.Infof("recalled %s", u.tag.Id())
	return errors.Trace(controller.Remove(ctx, u.tag.Id()))
}
