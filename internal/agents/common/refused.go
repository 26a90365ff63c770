package common

import (
	"context"
	"io/fs"
	"os"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/password"
	"github.com/grigri-dev/grigri/internal/reissue"
	"github.com/grigri-dev/grigri/worker/apicaller"
)

// connect is connectRedirected, except that an agent which is refused looks for new credentials.
func (env Env) connect(ctx context.Context, a agent.Agent, open apicaller.OpenFunc, logger apicaller.Logger) (*api.Conn, error) {
	conn, refusal := connectRedirected(ctx, a, open, logger)
	if params.ErrCode(refusal) != params.CodeUnauthorized {
		return conn, refusal
	}
	var err error
	if env.Vouch != nil {
		err = env.askMachine(ctx, a)
	} else if err = takeOffer(ctx, a, open, logger); errors.Is(err, fs.ErrNotExist) {
		return nil, refusal
	}
	if err != nil {
		return nil, errors.Annotatef(refusal, "cannot get new credentials (%v)", err)
	}
	logger.Infof("the agent's credentials were refused; it has new ones")
	return connectRedirected(ctx, a, open, logger)
}

// askMachine starts a unit again from a first password. One that has not been
// used is offered again, so that a refusal with some other cause writes nothing.
func (env Env) askMachine(ctx context.Context, a agent.Agent) error {
	err := a.ChangeConfig(func(config *agent.Config) error {
		if config.APIPassword != "" || password.CheckAgent(config.OldPassword) != nil {
			config.APIPassword, config.OldPassword = "", password.Random()
		}
		return nil
	})
	if err != nil {
		return errors.Trace(err)
	}
	return env.Vouch(ctx, a.CurrentConfig().OldPassword)
}

// takeOffer makes reissued credentials the agent's first ones, if the controller knows them.
func takeOffer(ctx context.Context, a agent.Agent, open apicaller.OpenFunc, logger apicaller.Logger) error {
	trial := a.CurrentConfig()
	offer, err := reissue.Read(trial.Dir())
	if err != nil {
		return err
	}
	adopt := func(config *agent.Config) error {
		config.APIPassword, config.OldPassword, config.Nonce = "", offer.Password, offer.Nonce
		return nil
	}
	_ = adopt(&trial)
	conn, err := apicaller.OnlyConnect(ctx, agent.New(trial), open, logger)
	if err == nil {
		conn.Close()
	} else if params.ErrCode(err) != params.CodeDead {
		return errors.Annotatef(err, "cannot use %s", reissue.Path(trial.Dir()))
	}
	if err := a.ChangeConfig(adopt); err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(os.Remove(reissue.Path(trial.Dir())))
}
