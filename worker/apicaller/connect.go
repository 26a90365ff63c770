package apicaller

import (
	"context"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/api/params"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/password"
)

const (
	// ErrConnectImpossible means that the controller, over verified TLS, knew
	// the agent's credentials and said that its entity is dead or removed.
	// Nothing else gives this error: an agent that is merely refused may face a
	// controller restored from an old backup, and must keep trying.
	ErrConnectImpossible = errors.ConstError("connection permanently impossible")

	// ErrChangedPassword means that the agent has replaced the password that it
	// was given, and should connect again.
	ErrChangedPassword = errors.ConstError("insecure password replaced; retry")
)

// OpenFunc dials a controller and logs in.
type OpenFunc func(context.Context, api.Info, api.DialOpts) (*api.Conn, error)

// ConnectFunc makes one attempt to connect as an agent.
type ConnectFunc func(context.Context, agent.Agent, OpenFunc, Logger) (*api.Conn, error)

// OnlyConnect logs in with the agent's password, or else its old one, and
// changes nothing. It is for those who borrow an agent's credentials.
func OnlyConnect(ctx context.Context, a agent.Agent, open OpenFunc, logger Logger) (*api.Conn, error) {
	conn, _, err := login(ctx, a.CurrentConfig(), open, logger)
	return conn, err
}

// ScaryConnect is for the one owner of an agent's credentials. If only the old
// password works, it retires that password and returns ErrChangedPassword.
func ScaryConnect(ctx context.Context, a agent.Agent, open OpenFunc, logger Logger) (*api.Conn, error) {
	conn, usedOld, err := login(ctx, a.CurrentConfig(), open, logger)
	if params.ErrCode(err) == params.CodeDead {
		logger.Infof("%v", err)
		return nil, ErrConnectImpossible
	}
	if err != nil || !usedOld {
		return conn, err
	}
	defer conn.Close()
	if err := rotatePassword(ctx, a, conn); err != nil {
		return nil, errors.Annotate(err, "cannot replace the agent's first password")
	}
	logger.Infof("replaced the agent's first password")
	return nil, ErrChangedPassword
}

// rotatePassword leaves agent.conf holding whichever password the controller
// has, wherever it is cut short. The new one is saved first, beside the old.
// One that an earlier attempt saved is used again, because that attempt's
// request may still land, and would undo any other choice.
func rotatePassword(ctx context.Context, a agent.Agent, conn *api.Conn) error {
	var chosen string
	err := a.ChangeConfig(func(config *agent.Config) error {
		if password.CheckAgent(config.APIPassword) != nil {
			config.APIPassword = password.Random()
		}
		chosen = config.APIPassword
		return nil
	})
	if err != nil {
		return errors.Trace(err)
	}
	return errors.Trace(agentapi.NewAgent(conn).SetPassword(ctx, chosen))
}

func login(ctx context.Context, config agent.Config, open OpenFunc, logger Logger) (conn *api.Conn, usedOld bool, err error) {
	try := func(password string) (*api.Conn, error) {
		conn, err := open(ctx, api.Info{
			Addrs:    config.APIAddresses,
			CACert:   config.CACert,
			ModelTag: config.Model,
			Tag:      config.Tag,
			Password: password,
			Nonce:    config.Nonce,
		}, api.DialOpts{})
		return conn, errors.Annotatef(err, "cannot connect as %s", config.Tag)
	}
	if config.APIPassword != "" {
		conn, err = try(config.APIPassword)
		if config.OldPassword == "" || params.ErrCode(err) != params.CodeUnauthorized {
			return conn, false, err
		}
		logger.Debugf("password refused; trying the old one")
	}
	conn, err = try(config.OldPassword)
	return conn, true, err
}
