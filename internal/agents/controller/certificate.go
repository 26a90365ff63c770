package controller

import (
	"context"
	"crypto/tls"
	"slices"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/agent"
	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/pki"
	"github.com/grigri-dev/grigri/internal/state"
)

// certificateUpdater keeps the API's certificate in agent.conf valid for just
// the addresses that the machine has, and gives new machines a CA with no end.
func certificateUpdater(env common.Env) dependency.Manifold {
	logger := env.Logger("certupdater")
	return engine.Manifold2(common.Agent, stateKey, func(ctx context.Context, a agent.Agent, kept backend) error {
		if err := recordAuthority(ctx, kept.state, a.CurrentConfig()); err != nil {
			return errors.Trace(err)
		}
		for {
			config := a.CurrentConfig()
			if config.Serving == nil {
				return errNotController()
			}
			hosts, err := awaitOtherHosts(ctx, kept.state, config)
			if err != nil {
				return errors.Trace(err)
			}
			pair, err := issueServer(config, env.Clock.Now(), hosts)
			if err != nil {
				return errors.Trace(err)
			}
			if err := a.ChangeConfig(func(next *agent.Config) error {
				if next.Serving == nil {
					return errNotController()
				}
				next.Serving.Cert, next.Serving.PrivateKey = pair.Cert, pair.Key
				return nil
			}); err != nil {
				return errors.Annotate(err, "cannot save the new certificate")
			}
			logger.Infof("the API's certificate is now for %q", hosts)
		}
	})
}

// awaitOtherHosts returns the machine's addresses once they are not those of its certificate.
func awaitOtherHosts(ctx context.Context, st *state.State, config agent.Config) (hosts []string, _ error) {
	current, err := servingPair(config).TLS()
	if err != nil {
		return nil, errors.Trace(err)
	}
	err = st.Watch(ctx, func(v state.View) (bool, error) {
		model, err := v.In(config.Model.Id())
		if err != nil {
			return false, errors.Trace(err)
		}
		machine, err := model.Machine(config.Tag.Id())
		hosts = nil
		for _, address := range machine.Addresses() {
			hosts = append(hosts, address.Value)
		}
		return err == nil && !slices.Equal(pki.Hosts(current.Leaf), pki.ServerHosts(hosts...)), errors.Trace(err)
	})
	return hosts, errors.Trace(err)
}

func servingPair(config agent.Config) pki.KeyPair {
	if config.Serving == nil {
		return pki.KeyPair{}
	}
	return pki.KeyPair{Cert: config.Serving.Cert, Key: config.Serving.PrivateKey}
}

func parseCA(config agent.Config) (*pki.CA, error) {
	if config.Serving == nil {
		return nil, errNotController()
	}
	ca, err := pki.ParseCA(config.CACert, config.Serving.CAPrivateKey)
	return ca, errors.Annotate(err, "cannot read cacert and caprivatekey in agent.conf")
}

func issueServer(config agent.Config, now time.Time, hosts []string) (pki.KeyPair, error) {
	ca, err := parseCA(config)
	if err != nil {
		return pki.KeyPair{}, err
	}
	return ca.IssueServer(now, hosts...)
}

// lastingAuthority is the copy of the CA's certificate to hand out.
func lastingAuthority(config agent.Config) (string, error) {
	if cert, err := pki.Parse(config.CACert); err != nil || !pki.Dated(cert) {
		return config.CACert, errors.Annotate(err, "cannot read cacert in agent.conf")
	}
	ca, err := parseCA(config)
	if err != nil {
		return "", err
	}
	return ca.Lasting()
}

func recordAuthority(ctx context.Context, st *state.State, config agent.Config) error {
	lasting, err := lastingAuthority(config)
	if err != nil || lasting == config.CACert {
		return err
	}
	return st.SetCACert(ctx, lasting)
}

// liveCertificate gives each new connection the certificate that the agent has
// then, renewed if it is due. No worker could be left to do that: it would wait
// for a connection that an expired certificate rules out.
type liveCertificate struct {
	env common.Env

	mu sync.Mutex
	// pair is the last that was seen in agent.conf. parsed is that, or its renewal.
	pair   pki.KeyPair
	parsed *tls.Certificate
}

func (l *liveCertificate) get() (*tls.Certificate, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	config := l.env.Agent.CurrentConfig()
	if pair := servingPair(config); l.parsed == nil || pair != l.pair {
		parsed, err := pair.TLS()
		if err != nil {
			return nil, errors.Annotate(err, "cannot read controllercert and controllerkey in agent.conf")
		}
		l.pair, l.parsed = pair, &parsed
	}
	if now := l.env.Clock.Now(); pki.Due(l.parsed.Leaf, now) {
		if err := l.renew(config, now); err != nil {
			l.env.Logger("certupdater").Warningf("cannot renew the API's certificate: %v", err)
		}
	}
	return l.parsed, nil
}

// renew serves the new certificate even if the disk is too full to save it.
func (l *liveCertificate) renew(config agent.Config, now time.Time) error {
	pair, err := issueServer(config, now, pki.Hosts(l.parsed.Leaf))
	if err != nil {
		return errors.Trace(err)
	}
	parsed, err := pair.TLS()
	if err != nil {
		return errors.Trace(err)
	}
	l.parsed = &parsed
	l.env.Logger("certupdater").Infof("the API's certificate is renewed until %s", parsed.Leaf.NotAfter.Format(time.DateOnly))
	return errors.Annotate(l.env.Agent.ChangeConfig(func(next *agent.Config) error {
		if next.Serving != nil && servingPair(*next) == l.pair {
			next.Serving.Cert, next.Serving.PrivateKey = pair.Cert, pair.Key
		}
		return nil
	}), "it is in use, but not saved")
}
