package containers

import (
	"context"
	"net/http"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/core/config"
	"github.com/grigri-dev/grigri/internal/lxdclient"
)

const (
	defaultProfile = "default"
	defaultPool    = "default"
	defaultBridge  = "lxdbr0"
)

func initialised(ctx context.Context, client *lxdclient.Client) (bool, error) {
	profile, err := client.Profile(ctx, defaultProfile)
	return profile.Devices.RootDisk() != "" && profile.Devices.FirstNIC() != "", errors.Trace(err)
}

// initialise gives the default profile a root disk and a network, if it lacks
// them, and keeps whatever the operator has set up. The profile is written last,
// so an attempt that is cut short is made again.
func initialise(ctx context.Context, client *lxdclient.Client, settings config.Model) error {
	profile, err := client.Profile(ctx, defaultProfile)
	if err != nil {
		return errors.Trace(err)
	}
	added := lxdclient.Devices{}
	if profile.Devices.RootDisk() == "" {
		pool, err := ensurePool(ctx, client)
		if err != nil {
			return errors.Annotate(err, "cannot make a storage pool")
		}
		added["root"] = map[string]string{"type": "disk", "path": "/", "pool": pool}
	}
	if profile.Devices.FirstNIC() == "" {
		bridge, err := ensureBridge(ctx, client)
		if err != nil {
			return errors.Annotate(err, "cannot make a bridge")
		}
		added["eth0"] = map[string]string{"type": "nic", "name": "eth0", "network": bridge}
	}
	if len(added) == 0 {
		return nil
	}
	if proxies := settings.ProxySettings(); proxies.HasProxy() {
		// The daemon downloads images itself.
		values := map[string]string{"core.proxy_http": proxies.Http, "core.proxy_https": proxies.Https, "core.proxy_ignore_hosts": proxies.NoProxy}
		if err := client.Query(ctx, http.MethodPatch, "/1.0", map[string]any{"config": values}, nil); err != nil {
			return errors.Annotate(err, "cannot set its proxy")
		}
	}
	err = client.Query(ctx, http.MethodPatch, "/1.0/profiles/"+defaultProfile, map[string]any{"devices": added}, nil)
	return errors.Annotate(err, "cannot change the default profile")
}

func ensurePool(ctx context.Context, client *lxdclient.Client) (string, error) {
	const pools = "/1.0/storage-pools"
	var existing []struct{ Name string }
	if err := client.Query(ctx, http.MethodGet, pools+"?recursion=1", nil, &existing); err != nil {
		return "", err
	}
	if len(existing) > 0 {
		return existing[0].Name, nil
	}
	return defaultPool, client.Query(ctx, http.MethodPost, pools, map[string]string{"name": defaultPool, "driver": "dir"}, nil)
}

func ensureBridge(ctx context.Context, client *lxdclient.Client) (string, error) {
	networks, err := client.Networks(ctx)
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(networks, func(n lxdclient.Network) bool { return n.Managed && n.Type == "bridge" }); i >= 0 {
		return networks[i].Name, nil
	}
	return defaultBridge, client.Query(ctx, http.MethodPost, "/1.0/networks", map[string]any{
		"name": defaultBridge, "type": "bridge",
		"config": map[string]string{"ipv4.address": "auto", "ipv4.nat": "true", "ipv6.address": "none"},
	}, nil)
}
