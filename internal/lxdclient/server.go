package lxdclient

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/juju/errors"
)

// Server describes a daemon and its host.
type Server struct {
	// Architectures has the host's own first, under LXD's name: see Arch.
	Architectures []string `json:"architectures"`
	// Driver is such as "lxc | qemu". Without qemu there are no virtual machines.
	Driver    string `json:"driver"`
	Name      string `json:"server_name"`
	Version   string `json:"server_version"`
	Clustered bool   `json:"server_clustered"`
}

// Server describes the daemon.
func (c *Client) Server(ctx context.Context) (Server, error) {
	var answer struct {
		Environment Server `json:"environment"`
	}
	if err := c.Query(ctx, http.MethodGet, path(), nil, &answer); err != nil {
		return Server{}, errors.Annotate(err, "cannot reach LXD")
	}
	if len(answer.Environment.Architectures) == 0 {
		return Server{}, errors.Errorf("cannot use LXD: the daemon at %s does not trust this user", c.socket)
	}
	return answer.Environment, nil
}

// OnlineMembers names the members of a cluster that can take an instance.
func (c *Client) OnlineMembers(ctx context.Context) ([]string, error) {
	members, err := get[[]struct {
		Name   string `json:"server_name"`
		Status string `json:"status"`
	}](ctx, c, "LXD's cluster", path("cluster", "members")+"?recursion=1")
	var online []string
	for _, member := range members {
		if member.Status == "Online" {
			online = append(online, member.Name)
		}
	}
	return online, err
}

// Devices holds each device's settings by its name.
type Devices map[string]map[string]string

// FirstNIC returns the name of the first network device, or "".
func (d Devices) FirstNIC() string {
	for _, name := range slices.Sorted(maps.Keys(d)) {
		if d[name]["type"] == "nic" {
			return name
		}
	}
	return ""
}

// RootDisk returns the name of the root disk, or "".
func (d Devices) RootDisk() string {
	for name, device := range d {
		if device["type"] == "disk" && device["path"] == "/" {
			return name
		}
	}
	return ""
}

// Profile is settings that instances share.
type Profile struct {
	Config  map[string]string `json:"config"`
	Devices Devices           `json:"devices"`
}

// Profile reads a profile.
func (c *Client) Profile(ctx context.Context, name string) (Profile, error) {
	return get[Profile](ctx, c, fmt.Sprintf("LXD profile %q", name), path("profiles", name))
}

// Network is a network of LXD's own, or an interface of its host.
type Network struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Managed bool   `json:"managed"`
	// Config has "ipv4.address" and "ipv6.address", as "10.0.0.1/24" or "none".
	Config map[string]string `json:"config"`
}

// Networks lists the networks.
func (c *Client) Networks(ctx context.Context) ([]Network, error) {
	return get[[]Network](ctx, c, "LXD's networks", path("networks")+"?recursion=1")
}

// Image is an image in the daemon's own store.
type Image struct {
	Fingerprint  string `json:"fingerprint"`
	Architecture string `json:"architecture"`
	// Type is Container or VirtualMachine.
	Type string `json:"type"`
	// Properties usually has "os" and "release".
	Properties map[string]string `json:"properties"`
}

// Image finds an image by alias or, failing that, by fingerprint.
func (c *Client) Image(ctx context.Context, name string) (Image, error) {
	what := fmt.Sprintf("LXD image %q", name)
	alias, err := get[struct{ Target string }](ctx, c, what, path("images", "aliases", name))
	if errors.Is(err, errors.NotFound) {
		alias.Target = name
	} else if err != nil {
		return Image{}, err
	}
	return get[Image](ctx, c, what, path("images", alias.Target))
}
