package hoststorage

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/grigri-dev/grigri/internal/agentapi"
)

const unfinishedSuffix = ".new"

func output(ctx context.Context, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	var complaint strings.Builder
	cmd.Stderr, cmd.WaitDelay = &complaint, time.Second
	text, err := cmd.Output()
	if err != nil {
		return "", errors.New(cmp.Or(strings.Join(strings.Fields(complaint.String()), " "), name+": "+err.Error()))
	}
	return strings.TrimSpace(string(text)), nil
}

func run(ctx context.Context, name string, args ...string) error {
	_, err := output(ctx, name, args...)
	return err
}

// isMounted asks the kernel, since a bind mount has the device of its parent.
func isMounted(path string) (bool, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false, ignoreAbsent(err)
	}
	table, err := os.ReadFile("/proc/self/mounts")
	escaped := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace(path)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Split(line, " "); len(fields) > 1 && fields[1] == escaped {
			return true, nil
		}
	}
	return false, err
}

func unmount(ctx context.Context, path string) error {
	if mounted, err := isMounted(path); !mounted {
		return err
	}
	return run(ctx, "umount", path)
}

// makeImage makes a sparse file. It gets its name only once it is formatted, so
// an image that may have data is never formatted again.
func makeImage(ctx context.Context, image string, task agentapi.StorageTask) error {
	if _, err := os.Stat(image); !os.IsNotExist(err) {
		return err
	}
	unfinished := image + unfinishedSuffix
	if err := os.WriteFile(unfinished, nil, 0o600); err != nil {
		return err
	}
	if err := run(ctx, "truncate", "--size", strconv.FormatUint(task.Size, 10)+"M", unfinished); err != nil {
		return err
	}
	if task.Kind == agentapi.FilesystemStorage {
		if err := run(ctx, "mkfs.ext4", "-q", "-F", unfinished); err != nil {
			return err
		}
	}
	return os.Rename(unfinished, image)
}

// loopDevices lists the devices that an image backs.
func loopDevices(ctx context.Context, image string) ([]string, error) {
	if _, err := os.Stat(image); err != nil {
		return nil, ignoreAbsent(err)
	}
	devices, err := output(ctx, "losetup", "--noheadings", "--output", "NAME", "--associated", image)
	return strings.Fields(devices), err
}

func attachDevice(ctx context.Context, image string, task agentapi.StorageTask) (string, error) {
	if err := makeImage(ctx, image, task); err != nil {
		return "", err
	}
	if devices, err := loopDevices(ctx, image); err != nil {
		return "", err
	} else if len(devices) > 0 {
		return devices[0], nil
	}
	args := []string{"--find", "--show", image}
	if task.ReadOnly {
		args = append(args, "--read-only")
	}
	return output(ctx, "losetup", args...)
}

func detachDevice(ctx context.Context, image string) error {
	devices, err := loopDevices(ctx, image)
	if len(devices) == 0 {
		return err
	}
	if err := run(ctx, "losetup", append([]string{"--detach"}, devices...)...); err != nil {
		return err
	}
	// The kernel puts off the detaching of a device that is open.
	if devices, err = loopDevices(ctx, image); len(devices) > 0 {
		return errors.Errorf("%s is in use", devices[0])
	}
	return err
}
