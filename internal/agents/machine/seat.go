package machine

import (
	"context"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/api"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/storedir"
)

const (
	stateConverterName    = "state-converter"
	servingInfoSetterName = "serving-info-setter"
)

// stateConverter gives the agent JobManageModel when its machine is to be a controller.
// When it no longer is, the job and the keys go, which stops the controller's workers.
func stateConverter(env common.Env) dependency.Manifold {
	logger := env.Logger("stateconverter")
	return engine.Manifold2(common.Agent, common.APICaller, func(ctx context.Context, a agent.Agent, conn *api.Conn) error {
		return agentapi.NewSeat(conn).Watch().Each(ctx, func(seat agentapi.SeatSnapshot) error {
			return a.ChangeConfig(func(config *agent.Config) error {
				switch {
				case seat.Controller && !config.IsController():
					logger.Infof("this machine is to be a controller")
					config.Jobs = append(config.Jobs, agent.JobManageModel)
				case !seat.Controller && config.IsController():
					logger.Infof("this machine is no longer a controller")
					// Its member may stop before it hears of that, and must not resume if the machine is let in again.
					if err := storedir.MarkRemoved(storedir.Under(config.Paths.DataDir)); err != nil {
						return err
					}
					config.Jobs = slices.DeleteFunc(config.Jobs, func(job agent.Job) bool { return job == agent.JobManageModel })
					config.Serving = nil
					delete(config.Values, agent.StoreAddress)
					delete(config.Values, agent.StoreAddresses)
				}
				return nil
			})
		})
	})
}

// servingInfoSetter puts in agent.conf what a controller needs to join the store
// and serve, once the store expects it. The keys travel by no other way.
func servingInfoSetter(env common.Env) dependency.Manifold {
	return engine.Manifold2(common.Agent, common.APICaller, func(ctx context.Context, a agent.Agent, conn *api.Conn) error {
		controller := agentapi.NewSeat(conn)
		return controller.Watch().Each(ctx, func(seat agentapi.SeatSnapshot) error {
			if seat.Address == "" {
				return nil
			}
			var serving *agent.ServingInfo
			if config := a.CurrentConfig(); config.Serving == nil && len(seat.Join) > 0 {
				info, err := controller.ServingInfo(ctx)
				if err != nil {
					return errors.Trace(err)
				}
				if serving, err = newServingInfo(env, config.CACert, info); err != nil {
					return errors.Trace(err)
				}
			}
			return a.ChangeConfig(func(config *agent.Config) error {
				if !config.IsController() {
					return errors.Errorf("%s has yet to give the agent %s; will try again", stateConverterName, agent.JobManageModel)
				}
				if config.Serving == nil {
					config.Serving = serving
				}
				if config.Values == nil {
					config.Values = map[string]string{}
				}
				config.Values[agent.StoreAddress] = seat.Address
				if config.Values[agent.StoreAddresses] = strings.Join(seat.Join, ","); len(seat.Join) == 0 {
					delete(config.Values, agent.StoreAddresses)
				}
				return nil
			})
		})
	})
}

func newServingInfo(env common.Env, caCert string, info agentapi.ServingInfo) (*agent.ServingInfo, error) {
	ca, err := pki.ParseCA(caCert, info.CAPrivateKey)
	if err != nil {
		return nil, errors.Trace(err)
	}
	pair, err := ca.IssueServer(env.Clock.Now(), info.Hosts...)
	return &agent.ServingInfo{
		APIPort: info.APIPort, StatePort: info.StatePort, Cert: pair.Cert, PrivateKey: pair.Key,
		CAPrivateKey: info.CAPrivateKey, PeerCACert: info.PeerCACert, PeerCAKey: info.PeerCAKey, SystemIdentity: info.SystemIdentity,
	}, errors.Trace(err)
}
