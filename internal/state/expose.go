package state

import (
	"context"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/network"
)

// maxExposureSources bounds the CIDRs and spaces that an endpoint is exposed to.
const maxExposureSources = 1000

// editAliveApplication saves what edit makes of an application that is not being removed.
func (m *ModelState) editAliveApplication(ctx context.Context, name string, edit func(modelTxn, *Application) error) error {
	return m.update(ctx, func(t modelTxn) error {
		application, err := t.aliveApplication(name)
		if err != nil {
			return err
		}
		if err := edit(t, &application); err != nil {
			return err
		}
		t.tx.Put(t.keys.application(name), application)
		return nil
	})
}

// Expose replaces the exposure of the given endpoints, and keeps that of the
// rest. No endpoints means all of them, and an empty exposure means to everyone.
func (m *ModelState) Expose(ctx context.Context, name string, endpoints map[string]network.Exposure) error {
	if len(endpoints) == 0 {
		endpoints = map[string]network.Exposure{network.AllEndpoints: {}}
	}
	err := m.editAliveApplication(ctx, name, func(t modelTxn, application *Application) error {
		if err := t.checkEndpoints(*application, slices.Sorted(maps.Keys(endpoints))); err != nil {
			return err
		}
		if application.Exposed == nil {
			application.Exposed = make(map[string]network.Exposure)
		}
		for endpoint, exposure := range endpoints {
			switch sources := len(exposure.CIDRs) + len(exposure.Spaces); {
			case sources == 0:
				exposure.CIDRs = network.Everywhere()
			case sources > maxExposureSources:
				return refuse(errors.QuotaLimitExceeded, "an endpoint may be exposed to at most %d CIDRs and spaces", maxExposureSources)
			}
			if err := t.Networks().checkSpaces(exposure.Spaces...); err != nil {
				return err
			}
			application.Exposed[endpoint] = exposure
		}
		return nil
	})
	return errors.Annotatef(err, "cannot expose %q", name)
}

// checkEndpoints refuses a name that is neither network.AllEndpoints nor one of the charm's.
func (v ModelView) checkEndpoints(application Application, named []string) error {
	named = slices.DeleteFunc(slices.Clone(named), func(name string) bool { return name == network.AllEndpoints })
	return network.CheckEndpoints(named, v.endpointNames(application))
}

// Unexpose drops the exposure of the given endpoints, or all of it if there are
// none. It works on an application that is being removed, which may still be serving.
func (m *ModelState) Unexpose(ctx context.Context, name string, endpoints []string) error {
	err := m.remove(ctx, func(t modelTxn) error {
		application, err := t.Application(name)
		if err != nil {
			return err
		}
		for _, endpoint := range endpoints {
			if _, exposed := application.Exposed[endpoint]; !exposed {
				return errNotExposed(application, endpoint)
			}
		}
		maps.DeleteFunc(application.Exposed, func(endpoint string, _ network.Exposure) bool {
			return len(endpoints) == 0 || slices.Contains(endpoints, endpoint)
		})
		t.tx.Put(t.keys.application(name), application)
		return nil
	})
	return errors.Annotatef(err, "cannot unexpose %q", name)
}

func errNotExposed(application Application, endpoint string) error {
	if _, all := application.Exposed[network.AllEndpoints]; all {
		return refuse(errors.NotFound, "endpoint %q is not exposed by name\n"+
			"Unexpose the whole application, then expose the endpoints that should stay open.", endpoint)
	}
	return refuse(errors.NotFound, "endpoint %q is not exposed", endpoint)
}
