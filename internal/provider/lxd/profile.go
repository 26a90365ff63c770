package lxd

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/cloud"
	"github.com/grigri-dev/grigri/internal/lxdclient"
)

// profileKey lists the part of an instance's config and devices that is its
// charms'. Being in the instance rather than in a profile object, it goes with it.
const profileKey = tagPrefix + "grigri-profile"

type profileNames struct {
	Config  []string `json:"config,omitempty"`
	Devices []string `json:"devices,omitempty"`
}

// reservedKey reports whether a key would change whose an instance is, or how it boots.
func reservedKey(key string) bool {
	return slices.ContainsFunc([]string{tagPrefix + "juju-", tagPrefix + "grigri-", "volatile.", "cloud-init.user-data"},
		func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// overlay replaces the charms' part of an instance's own config and devices.
// Whatever else is set there wins, as it would over any profile.
func overlay(config map[string]string, devices lxdclient.Devices, profile cloud.Profile) error {
	var old, added profileNames
	if text := config[profileKey]; text != "" {
		if err := json.Unmarshal([]byte(text), &old); err != nil {
			return errors.Annotatef(err, "cannot read %s", profileKey)
		}
	}
	maps.DeleteFunc(config, func(key, _ string) bool { return key == profileKey || slices.Contains(old.Config, key) })
	maps.DeleteFunc(devices, func(name string, _ map[string]string) bool { return slices.Contains(old.Devices, name) })
	if profile.IsZero() {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(profile.Config)) {
		if config[key] == "" && !reservedKey(key) {
			config[key], added.Config = profile.Config[key], append(added.Config, key)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(profile.Devices)) {
		if devices[name] == nil {
			devices[name], added.Devices = profile.Devices[name], append(added.Devices, name)
		}
	}
	text, err := json.Marshal(added)
	config[profileKey] = string(text)
	return errors.Trace(err)
}

// SetProfile implements provider.Profiler. It leaves a virtual machine alone.
func (e *environ) SetProfile(ctx context.Context, id string, profile cloud.Profile) error {
	instance, err := e.client.Instance(ctx, id)
	switch {
	case err != nil:
		return err
	case !e.owns(instance):
		return errors.Errorf("LXD's instance %s is not this model's", id)
	case instance.Type != lxdclient.Container:
		return nil
	}
	return e.client.EditInstance(ctx, id, func(config map[string]string, devices lxdclient.Devices) (bool, error) {
		oldConfig, oldDevices := maps.Clone(config), maps.Clone(devices)
		err := overlay(config, devices, profile)
		return !maps.Equal(config, oldConfig) || !reflect.DeepEqual(devices, oldDevices), err
	})
}
