package machine

import (
	"cmp"
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/dependency"
	"github.com/grigri-dev/grigri/internal/agentapi"
	"github.com/grigri-dev/grigri/internal/agents/common"
)

const diskInterval = 30 * time.Second

// diskManager reports the machine's block devices when it starts, and whenever they differ.
func diskManager(env common.Env) dependency.Manifold {
	return hostManifold(func(ctx context.Context, h host, controller agentapi.HostKeeper) error {
		var reported []agentapi.BlockDevice
		for first := true; ; first = false {
			devices, err := listBlockDevices(ctx, h)
			if ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				return errors.Annotate(err, "cannot list the block devices")
			}
			if first || !slices.Equal(devices, reported) {
				if err := controller.SetBlockDevices(ctx, devices); err != nil {
					return errors.Trace(err)
				}
				reported = devices
			}
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-env.Clock.After(diskInterval):
			}
		}
	})
}

func listBlockDevices(ctx context.Context, h host) ([]agentapi.BlockDevice, error) {
	if _, err := os.Stat(h.path("sys/block")); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	// A failing disk can hold lsblk for ever.
	ctx, cancel := context.WithTimeout(ctx, 2*diskInterval)
	defer cancel()
	cmd := exec.CommandContext(ctx, "lsblk", "--json", "--list", "--bytes", "--output", "KNAME,TYPE,SIZE,SERIAL,WWN,FSTYPE,LABEL,UUID,MOUNTPOINT")
	if !h.isReal() {
		cmd.Args = append(cmd.Args, "--sysroot", string(h))
	}
	var complaint strings.Builder
	cmd.Stderr, cmd.WaitDelay = &complaint, time.Second
	output, err := cmd.Output()
	if err != nil {
		return nil, errors.Errorf("lsblk: %s", cmp.Or(strings.TrimPrefix(strings.TrimSpace(complaint.String()), "lsblk: "), err.Error()))
	}
	var listing struct {
		BlockDevices []struct {
			agentapi.BlockDevice
			KName string
		}
	}
	// With no devices, some releases print nothing.
	if err := json.Unmarshal(output, &listing); err != nil && len(output) > 0 {
		return nil, errors.Annotate(err, "lsblk's output")
	}
	var devices []agentapi.BlockDevice
	for _, row := range listing.BlockDevices {
		row.Name = row.KName
		// A container sees its host's devices in /sys, but has nodes only for its own.
		_, err := os.Stat(h.path("dev/" + row.Name))
		if err == nil && row.Size > 0 && row.Filesystem != "squashfs" {
			devices = append(devices, row.BlockDevice)
		}
	}
	// A device with several parents is listed once for each.
	slices.SortFunc(devices, func(a, b agentapi.BlockDevice) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(devices), nil
}
