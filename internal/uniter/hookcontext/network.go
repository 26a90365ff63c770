package hookcontext

import (
	"context"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/network"
)

// networkState is what a hook has learnt of the network, and the changes to ports that it buffered.
type networkState struct {
	ports    *network.UnitPorts
	changes  []network.PortChange
	bindings map[string]agentapi.NetworkInfo
}

func (c *Context) loadPorts(ctx context.Context) error {
	if c.network.ports != nil {
		return nil
	}
	ports, err := c.client.Ports(ctx)
	if err != nil {
		return errors.Annotate(err, "cannot read the open ports")
	}
	c.network.ports = &ports
	return nil
}

// OpenPorts returns the unit's ports as they will be if the hook succeeds.
func (c *Context) OpenPorts(ctx context.Context) (network.Ports, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.loadPorts(ctx); err != nil {
		return nil, err
	}
	return c.network.ports.Open, nil
}

// ChangePorts buffers the opening or closing of a range.
func (c *Context) ChangePorts(ctx context.Context, change network.PortChange) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.loadPorts(ctx); err != nil {
		return err
	}
	open, err := c.network.ports.Apply(change)
	if err == nil && !maps.EqualFunc(open, c.network.ports.Open, slices.Equal) {
		c.network.ports.Open = open
		c.network.changes = append(c.network.changes, change)
	}
	return err
}

// NetworkInfo returns the unit's addresses for a binding.
func (c *Context) NetworkInfo(ctx context.Context, binding string) (agentapi.NetworkInfo, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if info, known := c.network.bindings[binding]; known {
		return info, nil
	}
	info, err := c.client.NetworkInfo(ctx, binding)
	if err != nil {
		return agentapi.NetworkInfo{}, errors.Trace(err)
	}
	if c.network.bindings == nil {
		c.network.bindings = map[string]agentapi.NetworkInfo{}
	}
	c.network.bindings[binding] = info
	return info, nil
}
