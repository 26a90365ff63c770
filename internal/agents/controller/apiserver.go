package controller

import (
	"net"
	"path/filepath"
	"strconv"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/apiserver"
	"github.com/grigri-dev/grigri/internal/audit"
	"github.com/grigri-dev/grigri/internal/storedir"
	"github.com/grigri-dev/grigri/worker"
)

// apiServer serves the API on the machine's own address, or else on all of them.
func apiServer(env common.Env) dependency.Manifold {
	start := func(inputs dependency.Context) (worker.Worker, error) {
		a, err := common.Agent.Get(inputs)
		if err != nil {
			return nil, errors.Trace(err)
		}
		kept, err := stateKey.Get(inputs)
		if err != nil {
			return nil, errors.Trace(err)
		}
		config := a.CurrentConfig()
		if config.Serving == nil {
			return nil, errNotController()
		}
		certificate := &liveCertificate{env: env}
		if _, err := certificate.get(); err != nil {
			return nil, errors.Trace(err)
		}
		authority, err := lastingAuthority(config)
		if err != nil {
			return nil, errors.Trace(err)
		}
		listener, err := net.Listen("tcp", net.JoinHostPort(config.Values[agent.BindAddress], strconv.Itoa(config.Serving.APIPort)))
		if err != nil {
			return nil, errors.Annotate(err, "cannot serve the API")
		}
		server, err := apiserver.NewServer(apiserver.Config{
			Listener:    listener,
			Certificate: certificate.get,
			CACert:      authority,
			Dirs:        []string{config.Paths.DataDir, storedir.Under(config.Paths.DataDir), config.Paths.LogDir},
			State:       kept.state,
			Blobs:       kept.blobs,
			Logs:        kept.logs,
			Peers:       kept.peers,
			Keys: agentapi.ControllerKeys{
				CAPrivateKey: config.Serving.CAPrivateKey, SystemIdentity: config.Serving.SystemIdentity,
				PeerCACert: config.Serving.PeerCACert, PeerCAKey: config.Serving.PeerCAKey,
			},
			Secede: kept.secede,
			Audit: audit.New(audit.Config{
				Path: filepath.Join(config.Paths.LogDir, "audit.log"), Controller: config.Tag.Id(),
				Clock: env.Clock, Logger: env.Logs.Context.GetLogger("juju.audit"),
			}),
			Clock:  env.Clock,
			Logger: env.Logs.Context.GetLogger("juju.apiserver"),
		})
		if err != nil {
			_ = listener.Close()
			return nil, errors.Trace(err)
		}
		return server, nil
	}
	return dependency.Manifold{Inputs: []string{common.AgentName, stateName}, Start: start, MaxDelay: maxServeDelay}
}
