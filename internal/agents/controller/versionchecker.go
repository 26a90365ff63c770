package controller

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/net/http/httpproxy"

	"github.com/grigri-dev/grigri/agent/engine"
	"github.com/grigri-dev/grigri/core/proxy"
	"github.com/grigri-dev/grigri/core/version"
	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agents/common"
	"github.com/grigri-dev/grigri/internal/state"
)

const (
	versionCheckerName = "tools-version-checker"

	versionCheckInterval = 6 * time.Hour
	listingTimeout       = time.Minute
	maxListing           = 1 << 20
)

// packageName matches the files that "make dist" lists in SHA256SUMS.
var packageName = regexp.MustCompile(`\bgrigri_([0-9.]+)_linux_`)

// versionChecker records the newest version among the controller's own binaries
// and at agent-metadata-url. It upgrades nothing, and with no URL it calls nobody.
func versionChecker(env common.Env) dependency.Manifold {
	logger := env.Logger("toolsversionchecker")
	return engine.Manifold1(stateKey, func(ctx context.Context, kept backend) error {
		read := func(v state.View) (state.VersionSources, error) { return v.VersionSources(), nil }
		watch := func(ctx context.Context, check func(state.VersionSources) error) error {
			return follow(ctx, kept.state, read, func(a, b state.VersionSources) bool { return a == b }, check)
		}
		return common.Latest(ctx, watch, func(ctx context.Context, sources state.VersionSources) error {
			for newest := sources.Uploaded; ; {
				published, err := newestPublished(ctx, sources.URL, sources.Proxy)
				if err != nil && ctx.Err() == nil {
					logger.Warningf("cannot check agent-metadata-url for a newer version, and will try again in %v: %v", versionCheckInterval, err)
				} else if newest = sources.Uploaded; published.Compare(newest) > 0 {
					newest = published
				}
				if err := kept.state.SetAvailableVersion(ctx, newest); err != nil {
					return errors.Trace(err)
				}
				if err := common.Sleep(ctx, env.Clock, versionCheckInterval); err != nil {
					return err
				}
			}
		})
	})
}

// newestPublished returns the newest version that the SHA256SUMS under base lists. It is zero if base is empty.
func newestPublished(ctx context.Context, base string, proxies proxy.Settings) (newest version.Number, _ error) {
	if base == "" {
		return newest, nil
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(base, "/")+"/SHA256SUMS", nil)
	if err != nil {
		return newest, errors.Trace(err)
	}
	proxyFor := (&httpproxy.Config{HTTPProxy: proxies.Http, HTTPSProxy: proxies.Https, NoProxy: proxies.NoProxy}).ProxyFunc()
	client := http.Client{Timeout: listingTimeout, Transport: &http.Transport{
		Proxy:             func(r *http.Request) (*url.URL, error) { return proxyFor(r.URL) },
		DisableKeepAlives: true,
	}}
	response, err := client.Do(request)
	if err != nil {
		return newest, errors.Trace(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return newest, errors.Errorf("%s answered %s", request.URL.Redacted(), response.Status)
	}
	listing, err := io.ReadAll(io.LimitReader(response.Body, maxListing))
	for _, match := range packageName.FindAllSubmatch(listing, -1) {
		if number, err := version.Parse(string(match[1])); err == nil && number.Compare(newest) > 0 {
			newest = number
		}
	}
	return newest, errors.Trace(err)
}
