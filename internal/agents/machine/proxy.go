package machine

import (
	"cmp"
	"context"
	stderrors "errors"
	"os"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
)

const (
	aptProxyFile   = "etc/apt/apt.conf.d/42-juju-proxy-settings"
	shellProxyFile = ".juju-proxy"
	// loadProxyFile is the line of .profile that user-data adds, and that uninstalling removes.
	loadProxyFile = `[ ! -f "$HOME/.juju-proxy" ] || . "$HOME/.juju-proxy"`
)

// proxyConfigUpdater makes apt, login shells and the agent's own children follow the model's proxies.
func proxyConfigUpdater() dependency.Manifold {
	// A variable that the model does not set has the value that the agent was started with.
	initial := map[string]string{}
	for _, name := range []string{"http_proxy", "https_proxy", "ftp_proxy", "no_proxy"} {
		for _, name := range []string{name, strings.ToUpper(name)} {
			initial[name] = os.Getenv(name)
		}
	}
	return hostManifold(func(ctx context.Context, h host, controller agentapi.HostKeeper) error {
		return controller.WatchProxies().Each(ctx, func(proxies agentapi.Proxies) error {
			for name, value := range initial {
				if err := setVariable(name, cmp.Or(proxies.Environment[name], value)); err != nil {
					return errors.Annotatef(err, "cannot set %s", name)
				}
			}
			return stderrors.Join(
				h.editSystemFile(aptProxyFile, func(string) string { return proxies.Apt.AptConfig() }),
				writeShellProxies(h, proxies.General.Script()),
			)
		})
	})
}

func setVariable(name, value string) error {
	if value == "" {
		return os.Unsetenv(name)
	}
	return os.Setenv(name, value)
}

func writeShellProxies(h host, script string) error {
	if err := h.editHomeFile(shellProxyFile, func(string) string { return script }); err != nil || script == "" {
		return err
	}
	return h.editHomeFile(".profile", func(profile string) string {
		if strings.Contains(profile, loadProxyFile) {
			return profile
		}
		if profile != "" && !strings.HasSuffix(profile, "\n") {
			profile += "\n"
		}
		return profile + loadProxyFile + "\n"
	})
}
