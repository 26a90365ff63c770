package config

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/proxy"
	"github.com/grigri-dev/grigri/internal/extradata"
	"github.com/grigri-dev/grigri/internal/sshkeys"
)

// The keys that shape a new machine.
const (
	AptMirrorKey               = "apt-mirror"
	AuthorizedKeysKey          = "authorized-keys"
	BootTimeoutKey             = "boot-timeout"
	CloudInitUserDataKey       = "cloudinit-userdata"
	EnableOSRefreshUpdateKey   = "enable-os-refresh-update"
	EnableOSUpgradeKey         = "enable-os-upgrade"
	PreferIPv6Key              = "prefer-ipv6"
	ResourceTagsKey            = "resource-tags"
	SSLHostnameVerificationKey = "ssl-hostname-verification"
)

// AptMirror replaces the distribution's package archive. It may be empty.
func (m Model) AptMirror() string { return get[string](m, AptMirrorKey) }

// AuthorizedKeys has the SSH public keys that machines accept, one on each line.
func (m Model) AuthorizedKeys() string { return get[string](m, AuthorizedKeysKey) }

// BootTimeout is how long a new machine may go without reporting progress.
func (m Model) BootTimeout() time.Duration {
	timeout, err := time.ParseDuration(get[string](m, BootTimeoutKey))
	if err != nil {
		return Model{}.BootTimeout()
	}
	return timeout
}

// CloudInitUserData is the operator's own cloud-config for new machines.
func (m Model) CloudInitUserData() string { return get[string](m, CloudInitUserDataKey) }

// EnableOSRefreshUpdate reports whether new machines refresh their package lists.
func (m Model) EnableOSRefreshUpdate() bool { return get[bool](m, EnableOSRefreshUpdateKey) }

// EnableOSUpgrade reports whether new machines upgrade their packages.
func (m Model) EnableOSUpgrade() bool { return get[bool](m, EnableOSUpgradeKey) }

// PreferIPv6 reports whether new machines try a controller's IPv6 addresses first.
func (m Model) PreferIPv6() bool { return get[bool](m, PreferIPv6Key) }

// SSLHostnameVerification reports whether a new machine's apt checks the names in certificates.
func (m Model) SSLHostnameVerification() bool { return get[bool](m, SSLHostnameVerificationKey) }

// ResourceTags returns the operator's tags for the model's instances.
func (m Model) ResourceTags() map[string]string {
	tags := make(map[string]string)
	for _, tag := range strings.Fields(get[string](m, ResourceTagsKey)) {
		key, value, _ := strings.Cut(tag, "=")
		tags[key] = value
	}
	return tags
}

// ProxySettings are the proxies for everything on a machine.
func (m Model) ProxySettings() proxy.Settings { return m.proxies("") }

// AptProxySettings are the proxies for apt. Each falls back to the juju- one, and then to the plain one.
func (m Model) AptProxySettings() proxy.Settings {
	apt, juju, plain := m.proxies("apt-"), m.proxies("juju-"), m.proxies("")
	if !juju.HasProxy() {
		juju.NoProxy = ""
	}
	return proxy.Settings{
		Http:    cmp.Or(apt.Http, juju.Http, plain.Http),
		Https:   cmp.Or(apt.Https, juju.Https, plain.Https),
		Ftp:     cmp.Or(apt.Ftp, juju.Ftp, plain.Ftp),
		NoProxy: cmp.Or(apt.NoProxy, juju.NoProxy, plain.NoProxy),
	}
}

func (m Model) proxies(prefix string) proxy.Settings {
	value := func(scheme string) string { return get[string](m, prefix+scheme+"-proxy") }
	return proxy.Settings{Http: value("http"), Https: value("https"), Ftp: value("ftp"), NoProxy: value("no")}
}

func parseKeys(text string) (any, error) {
	keys, err := sshkeys.Parse(text)
	return sshkeys.Format(keys), err
}

func parseMirror(text string) (any, error) {
	if parsed, err := url.Parse(text); text != "" && (err != nil || parsed.Scheme == "" || parsed.Opaque != "") {
		return nil, errors.Errorf("want a URL such as http://mirror.example/ubuntu, got %q", text)
	}
	return text, nil
}

func parseBootTimeout(text string) (any, error) {
	if timeout, err := time.ParseDuration(text); err != nil || timeout < time.Second {
		return nil, errors.Errorf("want a duration of at least 1s, such as 20m, got %q", text)
	}
	return text, nil
}

func parseUserData(text string) (any, error) {
	_, err := extradata.Parse(text)
	return text, err
}

func parseTags(text string) (any, error) {
	for _, tag := range strings.Fields(text) {
		if key, _, ok := strings.Cut(tag, "="); !ok || key == "" {
			return nil, errors.Errorf(`want tags such as "team=web stage=test", got %q`, tag)
		} else if strings.HasPrefix(key, "juju-") {
			return nil, errors.Errorf(`tags that start with "juju-" are reserved, got %q`, key)
		}
	}
	return text, nil
}
