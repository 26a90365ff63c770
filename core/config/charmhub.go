package config

import (
	"net/url"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/proxy"
)

// CharmhubURLKey is the key of the address of Charmhub's API.
const CharmhubURLKey = "charmhub-url"

// CharmhubURL is the address of Charmhub's API.
func (m Model) CharmhubURL() string { return get[string](m, CharmhubURLKey) }

// CharmhubProxySettings are the juju- proxies if any is set, and else the plain ones.
func (m Model) CharmhubProxySettings() proxy.Settings {
	if juju := m.proxies("juju-"); juju.HasProxy() {
		return juju
	}
	return m.proxies("")
}

func parseCharmhubURL(text string) (any, error) {
	if parsed, err := url.Parse(text); err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return nil, errors.Errorf("want a URL that starts with https://, got %q", text)
	}
	return text, nil
}
