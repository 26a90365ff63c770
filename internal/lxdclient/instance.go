package lxdclient

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/juju/errors"
)

// The types of instance and image.
const (
	Container      = "container"
	VirtualMachine = "virtual-machine"
)

// The values of Instance.Status that callers tell apart.
const (
	Running = "Running"
	Stopped = "Stopped"
)

// Instance is a container or a virtual machine.
type Instance struct {
	Name         string `json:"name"`
	Type         string `json:"type"`
	Status       string `json:"status"`
	Architecture string `json:"architecture"`
	// Location is the cluster member that has it, or "none".
	Location string `json:"location"`
	// Config is the instance's own. The expanded fields include its profiles'.
	Config          map[string]string `json:"config"`
	ExpandedConfig  map[string]string `json:"expanded_config"`
	ExpandedDevices Devices           `json:"expanded_devices"`
}

// Source names an image: by Fingerprint or else Alias, in the daemon's own store
// or on the simplestreams Server.
type Source struct {
	Fingerprint string
	Alias       string
	Server      string
}

// NewInstance describes an instance to create.
type NewInstance struct {
	Name string `json:"name"`
	// Type is Container if it is empty.
	Type    string            `json:"type,omitempty"`
	Config  map[string]string `json:"config,omitempty"`
	Devices Devices           `json:"devices,omitempty"`
	// Profiles is the default one if it is empty.
	Profiles []string `json:"profiles,omitempty"`
	// InstanceType is a size such as "c2-m4" or "t2.micro".
	InstanceType string `json:"instance_type,omitempty"`
	Source       Source `json:"-"`
	// Target, if set, is the cluster member to create it on.
	Target string `json:"-"`
	// Progress, if set, is told every few seconds how the image's download is going.
	Progress func(string) `json:"-"`
}

// CreateInstance creates an instance, and leaves it stopped.
func (c *Client) CreateInstance(ctx context.Context, spec NewInstance) error {
	source := map[string]string{"type": "image", "fingerprint": spec.Source.Fingerprint, "alias": spec.Source.Alias}
	if spec.Source.Server != "" {
		source["server"], source["protocol"], source["mode"] = spec.Source.Server, "simplestreams", "pull"
	}
	target := path("instances")
	if spec.Target != "" {
		target += "?target=" + url.QueryEscape(spec.Target)
	}
	err := c.change(ctx, http.MethodPost, target, struct {
		NewInstance
		Source map[string]string `json:"source"`
	}{spec, source}, spec.Progress)
	return errors.Annotatef(err, "cannot create LXD instance %q", spec.Name)
}

// Instance reads one instance.
func (c *Client) Instance(ctx context.Context, name string) (Instance, error) {
	return get[Instance](ctx, c, fmt.Sprintf("LXD instance %q", name), path("instances", name))
}

// Instances lists the instances.
func (c *Client) Instances(ctx context.Context) ([]Instance, error) {
	return get[[]Instance](ctx, c, "LXD's instances", path("instances")+"?recursion=1")
}

// UpdateInstance sets some keys of an instance's config and some of its devices, and leaves the rest.
func (c *Client) UpdateInstance(ctx context.Context, name string, config map[string]string, devices Devices) error {
	err := c.Query(ctx, http.MethodPatch, path("instances", name), map[string]any{"config": config, "devices": devices}, nil)
	return errors.Annotatef(err, "cannot configure LXD instance %q", name)
}

// StartInstance starts a stopped instance.
func (c *Client) StartInstance(ctx context.Context, name string) error {
	err := c.change(ctx, http.MethodPut, path("instances", name, "state"), map[string]any{"action": "start"}, nil)
	if err != nil && strings.Contains(err.Error(), "forkstart") {
		// LXD's own message has only a command and its exit status.
		log, _ := c.send(ctx, http.MethodGet, path("instances", name, "logs", "lxc.log"), nil, nil)
		if cause := firstLoggedError.FindSubmatch(log); cause != nil {
			err = errors.Errorf("%s", cause[1])
		}
	}
	return errors.Annotatef(err, "cannot start LXD instance %q", name)
}

// firstLoggedError finds the message in a line such as "lxc NAME TIME ERROR cgfsng - FILE:LINE - MESSAGE".
var firstLoggedError = regexp.MustCompile(` ERROR +\S+ - \S+ - (.+)`)

// StopInstance cuts a running instance's power.
func (c *Client) StopInstance(ctx context.Context, name string) error {
	err := c.change(ctx, http.MethodPut, path("instances", name, "state"), map[string]any{"action": "stop", "force": true}, nil)
	return errors.Annotatef(err, "cannot stop LXD instance %q", name)
}

// DeleteInstance stops and deletes an instance. One that is already gone is no error.
func (c *Client) DeleteInstance(ctx context.Context, name string) error {
	// This fails for one that is stopped. If it matters, the deletion fails too.
	stopErr := c.StopInstance(ctx, name)
	err := c.change(ctx, http.MethodDelete, path("instances", name), nil, nil)
	if err == nil {
		return nil
	}
	instance, readErr := c.Instance(ctx, name)
	if errors.Is(readErr, errors.NotFound) {
		return nil
	} else if instance.Status == Running && stopErr != nil {
		return stopErr
	}
	return errors.Annotatef(err, "cannot delete LXD instance %q", name)
}

// Addresses returns the global addresses of an instance, IPv4 first. It leaves
// out interfaces that the instance made for itself, such as a bridge for Docker.
func (c *Client) Addresses(ctx context.Context, instance Instance) ([]string, error) {
	state, err := get[struct {
		Network map[string]struct {
			HWAddr    string
			Addresses []struct{ Family, Address, Scope string }
		}
	}](ctx, c, fmt.Sprintf("the state of LXD instance %q", instance.Name), path("instances", instance.Name, "state"))
	if err != nil {
		return nil, err
	}
	given := make(map[string]bool)
	for name, device := range instance.ExpandedDevices {
		if device["type"] == "nic" {
			given[strings.ToLower(device["hwaddr"])] = true
			given[instance.Config["volatile."+name+".hwaddr"]] = true
		}
	}
	var addresses []string
	for _, family := range []string{"inet", "inet6"} {
		for _, name := range slices.Sorted(maps.Keys(state.Network)) {
			nic := state.Network[name]
			if !given[nic.HWAddr] && instance.ExpandedDevices[name]["type"] != "nic" {
				continue
			}
			for _, address := range nic.Addresses {
				if address.Family == family && address.Scope == "global" {
					addresses = append(addresses, address.Address)
				}
			}
		}
	}
	return addresses, nil
}
